#include "operators/analytic/orbit.h"

#include "operators/geometry/vec3.h"

#include <string.h>

#define MAX_WOBBLE 0.03 /* of the radius */
#define MAX_ROLL RD_RADIANS(15)
#define USE_A_SOLVER "use an iterative method, such as method=cgls or method=sirt"

/* Sums for the least-squares fit of value = a x + b y + c. */
typedef struct {
    double n, x, y, value, xx, xy, yy, x_value, y_value;
} plane_fit;

static void fit_add(plane_fit *f, double x, double y, double value) {
    f->n += 1;
    f->x += x;
    f->y += y;
    f->value += value;
    f->xx += x * x;
    f->xy += x * y;
    f->yy += y * y;
    f->x_value += x * value;
    f->y_value += y * value;
}

/* Gives a and b; 0 when the points lie on a line. */
static void fit_solve(const plane_fit *f, double slopes[2]) {
    const double xx = f->xx - f->x * f->x / f->n;
    const double xy = f->xy - f->x * f->y / f->n;
    const double yy = f->yy - f->y * f->y / f->n;
    const double xv = f->x_value - f->x * f->value / f->n;
    const double yv = f->y_value - f->y * f->value / f->n;
    const double determinant = xx * yy - xy * xy;
    const bool solvable = determinant > 1e-12 * (f->xx + f->yy) * (f->xx + f->yy);
    slopes[0] = solvable ? (xv * yy - yv * xy) / determinant : 0;
    slopes[1] = solvable ? (yv * xx - xv * xy) / determinant : 0;
}

static void subtract(const double a[3], const double b[3], double out[3]) {
    for (int i = 0; i < 3; i++)
        out[i] = a[i] - b[i];
}

/* Gives the length that the vector had. */
static double normalize(double a[3]) {
    const double length = rd_length3(a);
    for (int i = 0; i < 3 && length > 0; i++)
        a[i] /= length;
    return length;
}

/* The normal of the plane that the sources, or the rays' directions, lie in. */
static void fit_axis(const rd_geometry *g, double axis[3]) {
    double mean[3] = {0, 0, 0};
    for (size_t i = 0; i < g->views; i++)
        rd_advance3(mean, 1 / (double)g->views, g->view[i].source);
    double scatter[3][3] = {{0}};
    for (size_t i = 0; i < g->views; i++) {
        double offset[3];
        subtract(g->view[i].source, mean, offset);
        for (int k = 0; k < 3; k++)
            rd_advance3(scatter[k], offset[k], offset);
    }
    /* The scatter matrix's rows lie in the plane. Collinear points leave the columns' direction. */
    const double spread = scatter[0][0] + scatter[1][1] + scatter[2][2];
    double best = fmax(1e-9 * spread * spread, pow(1e-12 * rd_dot3(mean, mean), 2));
    memcpy(axis, g->view[0].v, sizeof g->view[0].v);
    for (int k = 0; k < 3; k++) {
        double normal[3];
        rd_cross3(scatter[k], scatter[(k + 1) % 3], normal);
        if (rd_length3(normal) > best) {
            best = rd_length3(normal);
            memcpy(axis, normal, sizeof normal);
        }
    }
    normalize(axis);
}

static void span_plane(rd_orbit *orbit) {
    const bool near_y = fabs(orbit->axis[1]) > 0.9;
    rd_cross3((const double[3]){0, !near_y, near_y}, orbit->axis, orbit->plane[0]);
    normalize(orbit->plane[0]);
    rd_cross3(orbit->axis, orbit->plane[0], orbit->plane[1]);
}

/* The middle of the sources' circle, or the point that the detector keeps its distance from. */
static void fit_center(const rd_geometry *g, rd_orbit *orbit) {
    plane_fit fit = {0};
    double height = 0;
    for (size_t i = 0; i < g->views; i++) {
        const rd_view *view = &g->view[i];
        double point[3];
        subtract(g->divergent ? view->source : view->origin, orbit->aim, point);
        if (g->divergent) {
            const double x = rd_dot3(point, orbit->plane[0]);
            const double y = rd_dot3(point, orbit->plane[1]);
            fit_add(&fit, x, y, (x * x + y * y) / 2);
            height += rd_dot3(point, orbit->axis) / (double)g->views;
        } else {
            const rd_station at = rd_orbit_station(orbit, g, i);
            rd_advance3(point, at.row, view->v);
            fit_add(&fit, cos(at.angle), sin(at.angle), rd_dot3(point, at.along));
        }
    }
    double offset[2];
    fit_solve(&fit, offset);
    for (int k = 0; k < 2; k++)
        rd_advance3(orbit->aim, offset[k], orbit->plane[k]);
    memcpy(orbit->center, orbit->aim, sizeof orbit->aim);
    rd_advance3(orbit->center, height, orbit->axis);
}

rd_orbit rd_orbit_fit(const rd_geometry *geometry) {
    rd_orbit orbit = {.axis = {0, 0, 1}};
    rd_advance3(orbit.aim, -1, geometry->volume_center);
    memcpy(orbit.center, orbit.aim, sizeof orbit.aim);
    if (!geometry->angles && !geometry->planar)
        fit_axis(geometry, orbit.axis);
    span_plane(&orbit);
    if (!geometry->angles)
        fit_center(geometry, &orbit);
    return orbit;
}

rd_station rd_orbit_station(const rd_orbit *orbit, const rd_geometry *geometry, size_t view) {
    const rd_view *v = &geometry->view[view];
    rd_station at = {0};
    if (geometry->divergent)
        subtract(orbit->aim, v->source, at.ray);
    else
        memcpy(at.ray, v->source, sizeof at.ray);
    rd_cross3(at.ray, orbit->axis, at.along);
    at.radius = normalize(at.along);
    normalize(at.ray);
    rd_cross3(orbit->axis, at.along, at.toward);
    at.angle = geometry->angles
                   ? geometry->angles[view]
                   : atan2(rd_dot3(at.along, orbit->plane[1]), rd_dot3(at.along, orbit->plane[0]));
    if (geometry->planar)
        return at;
    double across_rows[3];
    double offset[3];
    rd_cross3(v->u, at.ray, across_rows);
    normalize(across_rows);
    subtract(orbit->aim, v->origin, offset);
    at.row = rd_dot3(offset, across_rows) / rd_dot3(v->v, across_rows);
    at.roll = asin(fmin(fabs(rd_dot3(at.along, across_rows)), 1));
    return at;
}

rd_status rd_orbit_check(const rd_orbit *orbit, const rd_geometry *geometry, rd_error *err) {
    if (geometry->pitch != 0)
        return rd_fail(err, RD_EINVALID, "method",
                       "filtered backprojection cannot invert a helical scan; " USE_A_SOLVER);
    double radius[2] = {INFINITY, 0};
    double height[2] = {INFINITY, -INFINITY};
    double roll = 0;
    for (size_t i = 0; i < geometry->views; i++) {
        const rd_station at = rd_orbit_station(orbit, geometry, i);
        const double level = rd_dot3(geometry->view[i].source, orbit->axis);
        radius[0] = fmin(radius[0], at.radius);
        radius[1] = fmax(radius[1], at.radius);
        height[0] = fmin(height[0], level);
        height[1] = fmax(height[1], level);
        roll = isfinite(at.row) ? fmax(roll, at.roll) : M_PI / 2;
    }
    if (!(fmax(radius[1] - radius[0], height[1] - height[0]) < MAX_WOBBLE * radius[0]))
        return rd_fail(err, RD_EINVALID, "method",
                       "filtered backprojection needs views that turn on one circle, and these "
                       "vectors do not; " USE_A_SOLVER);
    if (roll > MAX_ROLL)
        return rd_fail(err, RD_EINVALID, "method",
                       "filtered backprojection needs detector rows that run across the rotation "
                       "axis, and these are %.3g degrees off; " USE_A_SOLVER,
                       RD_DEGREES(roll));
    return RD_OK;
}
