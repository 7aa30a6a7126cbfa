#include "operators/projectors/spatial/views.h"

#include <math.h>

#define VIEW_NUMBERS (sizeof(rd_voxel_view) / sizeof(double))

static void step_in_voxels(const rd_geometry *g, const double step[3], double out[4]) {
    out[0] = step[0] / g->pixel_size;
    out[1] = -step[1] / g->pixel_size;
    out[2] = step[2] / g->slice_thickness;
}

static double triple_product(const double *a, const double *b, const double *c) {
    return a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) +
           a[2] * (b[0] * c[1] - b[1] * c[0]);
}

static void place_divergent(rd_voxel_view *view, const double source[3], const double middle[3],
                            double depth) {
    for (int axis = 0; axis < 3; axis++) {
        view->heading[axis] = (view->origin[axis] - source[axis]) * depth;
        view->origin[axis] = middle[axis] + source[axis] + view->heading[axis];
        view->u[axis] *= depth;
        view->v[axis] *= depth;
    }
    view->spread = 1;
}

static void place_parallel(rd_voxel_view *view, const double direction[3], const double middle[3]) {
    const double beyond = triple_product(view->u, view->v, view->origin) /
                          triple_product(view->u, view->v, direction);
    for (int axis = 0; axis < 3; axis++) {
        view->heading[axis] = direction[axis];
        view->origin[axis] += middle[axis] - beyond * direction[axis];
    }
}

static void flip_rows(rd_voxel_view *view, double last_row) {
    for (int i = 0; i < 4; i++) {
        view->to_row[i] = last_row * view->to_depth[i] - view->to_row[i];
        view->origin[i] += last_row * view->v[i];
        view->heading[i] += last_row * view->v[i] * view->spread;
        view->v[i] = -view->v[i];
    }
    view->flipped = 1;
}

static double gain_of(const rd_projection *projection, const rd_voxel_view *view, double depth) {
    const double pixel_size = projection->geometry->pixel_size;
    if (projection->weights == RD_WEIGHTS_JOSEPH)
        return pixel_size;
    if (projection->weights == RD_WEIGHTS_FBP)
        return 1 / (depth * depth);
    /* A voxel's content is spread over the cross-section of one sample's beam. */
    return pixel_size / fabs(triple_product(view->u, view->v, view->heading));
}

rd_voxel_view rd_voxel_view_of(const rd_projection *projection, size_t index) {
    const rd_geometry *g = projection->geometry;
    const double middle[3] = {(g->width - 1) / 2.0, (g->height - 1) / 2.0, (g->depth - 1) / 2.0};
    double matrix[3][4], source[4];
    rd_geometry_projection(g, index, matrix);
    const double depth = rd_affine(matrix[2], middle);

    rd_voxel_view view = {.height = g->slice_thickness / g->pixel_size};
    for (int i = 0; i < 4; i++) {
        view.to_bin[i] = matrix[0][i] / depth;
        view.to_row[i] = matrix[1][i] / depth;
        view.to_depth[i] = matrix[2][i] / depth;
    }
    step_in_voxels(g, g->view[index].source, source);
    step_in_voxels(g, g->view[index].origin, view.origin);
    step_in_voxels(g, g->view[index].u, view.u);
    step_in_voxels(g, g->view[index].v, view.v);
    if (g->divergent)
        place_divergent(&view, source, middle, depth);
    else
        place_parallel(&view, source, middle);
    if (view.v[2] < 0)
        flip_rows(&view, g->rows - 1.0);
    view.gain = gain_of(projection, &view, depth);
    return view;
}

static rd_status describe_scan(const rd_projection *projection, rd_spatial_sizes *scan,
                               rd_error *err) {
    const rd_geometry *g = projection->geometry;
    /* Kernels hold positions as reals, which must tell neighbouring samples apart. */
    const size_t limit = (size_t)1 << (projection->dtype == RD_FLOAT64 ? 30 : 22);
    const size_t longest =
        RD_MAX(RD_MAX(RD_MAX(g->width, g->height), g->depth), RD_MAX(g->bins, g->rows));
    if (longest > limit)
        return rd_fail(err, RD_ETOOBIG, "dtype",
                       "%s cannot resolve positions along an axis of %zu samples; the most is %zu",
                       rd_dtype_name(projection->dtype), longest, limit);
    if (g->views > INT32_MAX / 2)
        return rd_fail(err, RD_ETOOBIG, "angles", "%zu views are too many; the most is %d",
                       g->views, INT32_MAX / 2);
    *scan = (rd_spatial_sizes){g->width, g->height, g->depth, g->bins, g->rows, g->views};
    return RD_OK;
}

rd_status rd_view_table_make(const rd_projection *projection, rd_view_table *table, rd_error *err) {
    RD_CHECK(describe_scan(projection, &table->scan, err));
    const size_t views = projection->geometry->views;
    const size_t bytes = views * VIEW_NUMBERS * rd_dtype_size(projection->dtype);
    void *host = malloc(bytes);
    if (!host)
        return rd_fail_memory(err);
    for (size_t index = 0; index < views; index++) {
        const union {
            rd_voxel_view view;
            double number[VIEW_NUMBERS];
        } entry = {rd_voxel_view_of(projection, index)};
        for (size_t i = 0; i < VIEW_NUMBERS; i++)
            if (projection->dtype == RD_FLOAT64)
                ((double *)host)[index * VIEW_NUMBERS + i] = entry.number[i];
            else
                ((float *)host)[index * VIEW_NUMBERS + i] = (float)entry.number[i];
    }
    const rd_status st =
        rd_buffer_new_table(projection->queue, host, bytes, "views", &table->views, err);
    free(host);
    return st;
}
