/* The backend for geometries that are not planar. */
#include "operators/projectors/spatial/views.h"

typedef struct {
    const rd_projection *projection;
    rd_view_table table;
} spatial;

static rd_status open_spatial(const rd_projection *projection, void **state, rd_error *err) {
    spatial *self;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *state = self;
    self->projection = projection;
    return rd_view_table_make(projection, false, &self->table, err);
}

static rd_status apply_spatial(void *state, rd_direction direction, double alpha,
                               const rd_array *in, double beta, rd_array *out, rd_error *err) {
    const spatial *self = state;
    const rd_dtype dtype = self->projection->dtype;
    const rd_space shape = rd_space_as_frames(&out->space);
    const rd_call call = {.source = "kernels/spatial/plain.cl",
                          .dtype = dtype,
                          .kernel = direction == RD_FORWARD ? "plain_forward" : "plain_adjoint",
                          .global = {shape.dim[2], shape.dim[1], shape.dim[0]},
                          RD_ARGS(RD_BITS(self->table.scan), RD_BUF(self->table.views),
                                  RD_REAL(dtype, alpha), RD_BUF(in->buffer), RD_REAL(dtype, beta),
                                  RD_BUF(out->buffer))};
    return rd_launch(self->projection->queue, &call, err);
}

static void close_spatial(void *state) {
    spatial *self = state;
    rd_buffer_release(self->table.views);
    free(self);
}

const rd_backend *rd_spatial_backend(const rd_projection *projection) {
    static const rd_backend backend = {open_spatial, apply_spatial, close_spatial};
    (void)projection;
    return &backend;
}
