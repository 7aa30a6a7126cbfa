#include "operators/projectors/spatial/survey.h"

#include "operators/projectors/spatial/views.h"

#include <math.h>

#define LEAST_DEPTH 0.1
/* Past this ratio of voxel to sample, either way, the fast kernels' loops would grow too long. */
#define LARGEST_STEP 256

static double direction(const rd_voxel_view *view, int axis, double bin, double row) {
    return view->heading[axis] + view->spread * (bin * view->u[axis] + row * view->v[axis]);
}

/* The least, over the bins, of the larger horizontal component of a ray's direction. It is at an
 * end of the detector, or where the two components are equal. */
static double least_lead(const rd_voxel_view *view, double last_bin) {
    const double *h = view->heading, *u = view->u;
    const double bins[] = {0, last_bin, (h[1] - h[0]) / (u[0] - u[1]),
                           -(h[1] + h[0]) / (u[0] + u[1])};
    double least = INFINITY;
    for (size_t i = 0; i < RD_COUNT(bins); i++) {
        const double bin = fmin(fmax(bins[i], 0), last_bin);
        least =
            fmin(least, fmax(fabs(direction(view, 0, bin, 0)), fabs(direction(view, 1, bin, 0))));
    }
    return least;
}

static double greatest_rise(const rd_geometry *g, const rd_voxel_view *view) {
    double rise = 0;
    for (int corner = 0; corner < 4; corner++)
        rise = fmax(rise, fabs(direction(view, 2, corner & 1 ? g->bins - 1.0 : 0,
                                         corner & 2 ? g->rows - 1.0 : 0)));
    return rise;
}

/* A bin's neighbours must also run the same way along its leading axis. */
static bool rays_lie_flat(const rd_geometry *g, const rd_voxel_view *view) {
    const double lead = least_lead(view, g->bins - 1.0);
    return greatest_rise(g, view) <= lead &&
           2 * view->spread * hypot(view->u[0], view->u[1]) < lead;
}

/* Then z leads no ray, and a column's rays keep close to one vertical plane. */
static bool leans_little(const rd_geometry *g, const rd_voxel_view *view) {
    const double aside = hypot(view->v[0], view->v[1]),
                 turn = view->spread * aside * (double)g->rows,
                 lead = least_lead(view, g->bins - 1.0);
    return aside < 0.1 * view->v[2] && turn < 0.2 * lead && greatest_rise(g, view) < lead - turn;
}

/* Raises the largest changes of an index, times the depth, for a step along both x and y, and for
 * one along z. */
static void add_drift(const double to_index[4], const double to_depth[4], const double point[3],
                      double most[2]) {
    const double index = rd_affine(to_index, point) / rd_affine(to_depth, point);
    double drift[3];
    for (int axis = 0; axis < 3; axis++)
        drift[axis] = fabs(to_index[axis] - index * to_depth[axis]);
    most[0] = fmax(most[0], drift[0] + drift[1]);
    most[1] = fmax(most[1], drift[2]);
}

/* Depth and drift both reach their extremes at corners of the volume. */
static bool add_bounds(const rd_voxel_view *view, const double far_corner[3], rd_survey *survey) {
    double nearest = INFINITY, bins[2] = {0}, rows[2] = {0};
    for (int corner = 0; corner < 8; corner++) {
        double point[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = corner >> axis & 1 ? far_corner[axis] : -1;
        nearest = fmin(nearest, rd_affine(view->to_depth, point));
        add_drift(view->to_bin, view->to_depth, point, bins);
        add_drift(view->to_row, view->to_depth, point, rows);
    }
    survey->bins_per_xy = fmax(survey->bins_per_xy, bins[0] / nearest);
    survey->rows_per_xy = fmax(survey->rows_per_xy, rows[0] / nearest);
    survey->bins_per_z = fmax(survey->bins_per_z, bins[1] / nearest);
    survey->rows_per_z = fmax(survey->rows_per_z, rows[1] / nearest);
    return nearest >= LEAST_DEPTH;
}

rd_survey rd_survey_scan(const rd_projection *projection, size_t extra_slices) {
    const rd_geometry *g = projection->geometry;
    const double far_corner[3] = {g->width, g->height, g->depth + extra_slices};
    rd_survey survey = {.clear = true, .upright = true, .nearly_upright = true, .level = true};
    const double rounding = projection->dtype == RD_FLOAT64 ? 1e-15 : 1e-8;
    for (size_t index = 0; index < g->views && survey.clear; index++) {
        const rd_voxel_view view = rd_voxel_view_of(projection, index);
        survey.clear = add_bounds(&view, far_corner, &survey);
        survey.level = survey.level && fabs(view.to_depth[2]) * far_corner[2] < rounding;
        survey.nearly_upright = survey.nearly_upright && survey.clear && leans_little(g, &view);
        survey.upright =
            survey.upright && survey.clear && hypot(view.v[0], view.v[1]) < rounding * view.v[2] &&
            rays_lie_flat(g, &view) && view.v[2] < LARGEST_STEP && view.v[2] > 1.0 / LARGEST_STEP;
    }
    return survey;
}
