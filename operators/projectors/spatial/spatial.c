/* The backend for geometries that are not planar. */
#include "operators/projectors/spatial/plan.h"
#include "operators/projectors/spatial/views.h"

#include <string.h>

typedef struct {
    const rd_projection *projection;
    rd_view_table table;
    rd_spatial_plan plans[2];
} spatial;

static rd_status open_spatial(const rd_projection *projection, void **state, rd_error *err) {
    spatial *self;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *state = self;
    self->projection = projection;
    RD_CHECK(rd_view_table_make(projection, &self->table, err));
    rd_plan_spatial(projection, self->plans);
    return RD_OK;
}

static rd_status pack(const spatial *self, rd_direction direction, const rd_array *in,
                      rd_buffer **packed, rd_error *err) {
    const rd_spatial_plan *plan = &self->plans[direction];
    RD_CHECK(rd_buffer_new(self->projection->queue, plan->packed_bytes, "packed", packed, err));
    rd_call call = {.source = plan->source,
                    .dtype = self->projection->dtype,
                    .options = plan->options,
                    .kernel = direction == RD_FORWARD ? "pack_volume" : "pack_data",
                    RD_ARGS(RD_BITS(self->table.scan), RD_BUF(self->table.views),
                            RD_BUF(in->buffer), RD_BUF(*packed))};
    memcpy(call.global, plan->pack_global, sizeof plan->pack_global);
    return rd_launch(self->projection->queue, &call, err);
}

static rd_status apply_spatial(void *state, rd_direction direction, double alpha,
                               const rd_array *in, double beta, rd_array *out, rd_error *err) {
    const spatial *self = state;
    const rd_spatial_plan *plan = &self->plans[direction];
    const rd_dtype dtype = self->projection->dtype;
    rd_status st = RD_OK;
    rd_buffer *packed = NULL;
    if (plan->packed_bytes)
        st = pack(self, direction, in, &packed, err);
    rd_call call = {.source = plan->source,
                    .dtype = dtype,
                    .options = plan->options,
                    .kernel = direction == RD_FORWARD ? "forward" : "adjoint",
                    .work = rd_geometry_updates(self->projection->geometry),
                    RD_ARGS(RD_BITS(self->table.scan), RD_BUF(self->table.views),
                            RD_REAL(dtype, alpha), RD_BUF(in->buffer), RD_BUF(packed),
                            RD_REAL(dtype, beta), RD_BUF(out->buffer), RD_LOCAL(plan->local_bytes),
                            RD_BITS(plan->block))};
    call.arg_count -= (plan->local_bytes == 0) + (plan->block[0] == 0);
    memcpy(call.global, plan->global, sizeof plan->global);
    memcpy(call.local, plan->local, sizeof plan->local);
    if (st == RD_OK)
        st = rd_launch(self->projection->queue, &call, err);
    rd_buffer_release(packed);
    return st;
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
