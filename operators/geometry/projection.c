/* Where voxels land on the detector. */
#include "operators/geometry/draft.h"
#include "operators/geometry/vec3.h"

#include <string.h>

/* The row of the matrix for the function x -> direction . (x - point) / scale. */
static void set_line(const rd_geometry *g, const double direction[3], const double point[3],
                     double scale, double line[4]) {
    const double size = g->pixel_size;
    const double step[3] = {size, -size, g->planar ? 0 : g->slice_thickness};
    const size_t counts[3] = {g->width, g->height, g->depth};
    line[3] = -rd_dot3(direction, point) / scale;
    for (int k = 0; k < 3; k++) {
        line[k] = direction[k] * step[k] / scale;
        line[3] -= line[k] * rd_middle(counts[k]);
    }
}

void rd_geometry_projection(const rd_geometry *geometry, size_t view, double matrix[3][4]) {
    const rd_view *at = &geometry->view[view];
    const double *from = geometry->divergent ? at->source : at->origin;
    double ray[3] = {0, 0, 0};
    rd_advance3(ray, geometry->divergent ? -1 : 1, at->source);
    rd_advance3(ray, geometry->divergent ? 1 : 0, at->origin);
    /* Cramer's rule for x - from = a u + b v + c ray. */
    double duals[3][3];
    rd_cross3(at->v, ray, duals[0]);
    rd_cross3(ray, at->u, duals[1]);
    rd_cross3(at->u, at->v, duals[2]);
    const double determinant = rd_dot3(duals[2], ray);
    for (int i = 0; i < 3; i++)
        set_line(geometry, duals[i], from, determinant, matrix[i]);
    if (geometry->planar)
        memset(matrix[1], 0, sizeof matrix[1]);
    if (!geometry->divergent)
        memcpy(matrix[2], (const double[4]){0, 0, 0, 1}, sizeof matrix[2]);
}

double rd_geometry_radius(const rd_geometry *g) {
    return hypot(fabs(g->volume_center[0]) + (double)g->width * g->pixel_size / 2,
                 fabs(g->volume_center[1]) + (double)g->height * g->pixel_size / 2);
}

void rd_geometry_shadow(const rd_geometry *g, double first, double last, double bins[2],
                        double rows[2]) {
    double *const ranges[2] = {bins, rows};
    bins[0] = rows[0] = INFINITY;
    bins[1] = rows[1] = -INFINITY;
    for (size_t view = 0; view < g->views; view++) {
        double matrix[3][4];
        rd_geometry_projection(g, view, matrix);
        for (int corner = 0; corner < 8; corner++) {
            const double at[3] = {(corner & 1 ? (double)g->width : 0) - 0.5,
                                  (corner & 2 ? (double)g->height : 0) - 0.5,
                                  corner & 4 ? last : first};
            const double w = fmax(rd_dot3(matrix[2], at) + matrix[2][3], 1e-12);
            for (int axis = 0; axis < 2; axis++) {
                const double position = (rd_dot3(matrix[axis], at) + matrix[axis][3]) / w;
                ranges[axis][0] = fmin(ranges[axis][0], position);
                ranges[axis][1] = fmax(ranges[axis][1], position);
            }
        }
    }
}

static bool sees_slice(const rd_geometry *g, size_t slice) {
    const double radius = rd_middle(RD_MIN(g->height, g->width));
    for (size_t view = 0; view < g->views; view += rd_ceil_div(g->views, 16)) {
        double matrix[3][4];
        rd_geometry_projection(g, view, matrix);
        for (int k = 0; k < 16; k++) {
            const double at[3] = {rd_middle(g->width) + radius * cos(k * M_PI / 8),
                                  rd_middle(g->height) + radius * sin(k * M_PI / 8), (double)slice};
            const double row =
                (rd_dot3(matrix[1], at) + matrix[1][3]) / (rd_dot3(matrix[2], at) + matrix[2][3]);
            if (row < -0.5 || row > (double)g->rows - 0.5)
                return false;
        }
    }
    return true;
}

void rd_geometry_measured_slices(const rd_geometry *geometry, size_t *first, size_t *end) {
    *first = 0;
    *end = geometry->depth;
    while (*first < *end && !sees_slice(geometry, *first))
        ++*first;
    while (*first < *end && !sees_slice(geometry, *end - 1))
        --*end;
}

double rd_geometry_bins_per_pixel(const rd_geometry *g) {
    if (g->angles)
        return g->pixel_size / g->detector_spacing *
               (g->divergent ? g->source_detector / g->source_origin : 1);
    double matrix[3][4];
    rd_geometry_projection(g, 0, matrix);
    const double w =
        matrix[2][3] + matrix[2][0] * rd_middle(g->width) + matrix[2][1] * rd_middle(g->height) +
        matrix[2][2] * (rd_middle(g->depth) - g->volume_center[2] / g->slice_thickness);
    return g->pixel_size / fabs(w * rd_length3(g->view->u));
}
