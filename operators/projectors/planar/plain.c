/* The reference for the other variants, and their last resort: it takes any geometry. */
#include "operators/projectors/planar/planar.h"
#include "operators/runtime/launch.h"

enum { NUMBERS_PER_VIEW = 6 };

typedef struct {
    const rd_projection *projection;
    rd_buffer *views;
} plain;

static void put(void *table, rd_dtype dtype, size_t index, double value) {
    if (dtype == RD_FLOAT64)
        ((double *)table)[index] = value;
    else
        ((float *)table)[index] = (float)value;
}

rd_status rd_planar_upload_views(const rd_projection *projection, rd_buffer **views,
                                 rd_error *err) {
    const rd_dtype coordinates =
        rd_queue_info(projection->queue)->has_float64 ? RD_FLOAT64 : RD_FLOAT32;
    const size_t count = projection->geometry->views * NUMBERS_PER_VIEW;
    double *table = NULL;
    RD_CHECK(RD_ALLOC(table, count, err));
    for (size_t i = 0; i < projection->geometry->views; i++) {
        const rd_planar_view view = rd_planar_view_of(projection->geometry, i);
        for (size_t k = 0; k < 3; k++) {
            put(table, coordinates, i * NUMBERS_PER_VIEW + k, view.bin[k]);
            put(table, coordinates, i * NUMBERS_PER_VIEW + 3 + k, view.depth[k]);
        }
    }
    const rd_status st = rd_buffer_new_table(
        projection->queue, table, count * rd_dtype_size(coordinates), "views", views, err);
    free(table);
    return st;
}

rd_status rd_planar_run_plain(const rd_projection *projection, rd_buffer *views,
                              rd_direction direction, double alpha, const rd_array *in, double beta,
                              rd_array *out, rd_error *err) {
    const rd_geometry *g = projection->geometry;
    const rd_dtype dtype = projection->dtype;
    const rd_call call = {
        .source = "kernels/planar/plain.cl",
        .dtype = dtype,
        .options =
            rd_queue_info(projection->queue)->has_float64 ? "-DCOORD=double" : "-DCOORD=float",
        .kernel = direction == RD_FORWARD ? "planar_forward" : "planar_adjoint",
        .global = {rd_space_count(&out->space)},
        .work = rd_geometry_updates(g),
        RD_ARGS(RD_BUF(in->buffer), RD_BUF(out->buffer), RD_BUF(views), RD_U64(g->views),
                RD_U64(g->bins), RD_U64(g->depth), RD_U64(g->height), RD_U64(g->width),
                RD_I32(projection->weights), RD_REAL(dtype, alpha * rd_planar_unit(projection)),
                RD_REAL(dtype, beta))};
    return rd_launch(projection->queue, &call, err);
}

static rd_status open_plain(const rd_projection *projection, void **state, rd_error *err) {
    plain *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *state = self;
    self->projection = projection;
    return rd_planar_upload_views(projection, &self->views, err);
}

static rd_status apply_plain(void *state, rd_direction direction, double alpha, const rd_array *in,
                             double beta, rd_array *out, rd_error *err) {
    const plain *self = state;
    return rd_planar_run_plain(self->projection, self->views, direction, alpha, in, beta, out, err);
}

static void close_plain(void *state) {
    plain *self = state;
    rd_buffer_release(self->views);
    free(self);
}

const rd_backend rd_planar_plain = {open_plain, apply_plain, close_plain};
