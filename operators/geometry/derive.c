/* Geometries made from another: subsets of views, detector windows and slabs. */
#include "operators/geometry/draft.h"
#include "operators/geometry/vec3.h"

void rd_geometry_free(rd_geometry *geometry) {
    if (!geometry)
        return;
    free(geometry->view);
    free(geometry->angles);
    free(geometry);
}

/* Views first, first + step, ..., or those that `listed` names. */
static rd_status take_views(const rd_geometry *from, const size_t *listed, size_t first,
                            size_t step, size_t count, rd_geometry **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_geometry *g = NULL;
    RD_CHECK(RD_ALLOC(g, 1, err));
    *g = *from;
    g->views = count;
    g->angles = NULL;
    RD_TRY(RD_ALLOC(g->view, g->views, err));
    if (from->angles)
        RD_TRY(RD_ALLOC(g->angles, g->views, err));
    for (size_t i = 0; i < g->views; i++) {
        const size_t view = listed ? listed[i] : first + i * step;
        g->view[i] = from->view[view];
        if (from->angles)
            g->angles[i] = from->angles[view];
    }
    *out = g;
    g = NULL;
done:
    rd_geometry_free(g);
    return st;
}

rd_status rd_geometry_subset(const rd_geometry *from, size_t index, size_t count, rd_geometry **out,
                             rd_error *err) {
    if (index >= count || index >= from->views)
        return rd_fail(err, RD_EINVALID, NULL, "%zu views have no subset %zu of %zu", from->views,
                       index, count);
    return take_views(from, NULL, index, count, rd_ceil_div(from->views - index, count), out, err);
}

rd_status rd_geometry_pick(const rd_geometry *from, const size_t *views, size_t count,
                           rd_geometry **out, rd_error *err) {
    return take_views(from, views, 0, 1, count, out, err);
}

rd_status rd_geometry_views(const rd_geometry *from, size_t first, size_t count, rd_geometry **out,
                            rd_error *err) {
    return take_views(from, NULL, first, 1, count, out, err);
}

rd_status rd_geometry_copy(const rd_geometry *from, rd_geometry **out, rd_error *err) {
    return rd_geometry_subset(from, 0, 1, out, err);
}

void rd_geometry_move_origin(rd_geometry *g, double bin, double row) {
    row = g->planar ? 0 : row;
    for (size_t i = 0; i < g->views; i++) {
        rd_advance3(g->view[i].origin, bin, g->view[i].u);
        rd_advance3(g->view[i].origin, row, g->view[i].v);
    }
    g->center -= bin;
    g->center_row -= row;
}

rd_status rd_geometry_recenter(const rd_geometry *from, double center, rd_geometry **out,
                               rd_error *err) {
    RD_CHECK(rd_geometry_copy(from, out, err));
    rd_geometry_move_origin(*out, from->center - center, 0);
    (*out)->center = center;
    return RD_OK;
}

rd_status rd_geometry_window(const rd_geometry *from, const rd_detector_window *window,
                             rd_geometry **out, rd_error *err) {
    RD_CHECK(rd_geometry_copy(from, out, err));
    rd_geometry *g = *out;
    const double across = (double)window->binning;
    const double up = (double)window->row_binning;
    rd_geometry_move_origin(g, (double)window->first_bin + rd_middle(window->binning),
                            (double)window->first_row + rd_middle(window->row_binning));
    for (size_t i = 0; i < g->views; i++)
        for (int k = 0; k < 3; k++) {
            g->view[i].u[k] *= across;
            g->view[i].v[k] *= up;
        }
    g->bins = window->bins / window->binning;
    g->rows = window->rows / window->row_binning;
    g->center /= across;
    g->center_row /= up;
    g->detector_spacing *= across;
    g->row_spacing *= up;
    if (g->planar)
        g->depth = g->rows;
    return RD_OK;
}

static void move_volume(rd_geometry *g, const double move[3]) {
    rd_advance3(g->volume_center, 1, move);
    for (rd_view *view = g->view; view < g->view + g->views; view++) {
        rd_advance3(view->origin, -1, move);
        rd_advance3(view->source, g->divergent ? -1 : 0, move);
    }
}

rd_status rd_geometry_regrid(const rd_geometry *from, const double corner[2], const size_t size[2],
                             double factor, rd_geometry **out, rd_error *err) {
    RD_CHECK(rd_geometry_copy(from, out, err));
    rd_geometry *g = *out;
    const double down = corner[0] + ((double)size[0] * factor - (double)g->height) / 2,
                 right = corner[1] + ((double)size[1] * factor - (double)g->width) / 2;
    move_volume(g, (double[]){right * g->pixel_size, -down * g->pixel_size, 0});
    g->height = size[0];
    g->width = size[1];
    g->pixel_size *= factor;
    return RD_OK;
}

rd_status rd_geometry_slab(const rd_geometry *from, size_t first_slice, size_t slices,
                           size_t *first_row, rd_geometry **out, rd_error *err) {
    RD_CHECK(rd_geometry_copy(from, out, err));
    rd_geometry *g = *out;
    g->depth = slices;
    if (g->planar) {
        g->rows = slices;
        *first_row = first_slice;
        return RD_OK;
    }
    /* Interpolation reaches one voxel, and then one row, past a voxel's centre. */
    double bins[2];
    double rows[2];
    rd_geometry_shadow(from, (double)first_slice - 1.5, (double)(first_slice + slices) + 0.5, bins,
                       rows);
    const double top = (double)from->rows - 1;
    *first_row = (size_t)fmin(fmax(floor(rows[0]) - 1, 0), top);
    g->rows = (size_t)fmin(fmax(ceil(rows[1]) + 1, 0), top) + 1 - *first_row;
    rd_geometry_move_origin(g, 0, (double)*first_row);

    const double rise =
        ((double)first_slice + rd_middle(slices) - rd_middle(from->depth)) * g->slice_thickness;
    move_volume(g, (double[]){0, 0, rise});
    return RD_OK;
}
