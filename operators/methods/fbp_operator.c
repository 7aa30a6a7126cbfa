#include "operators/methods/fbp_operator.h"

#include "operators/analytic/analytic.h"
#include "operators/array/vector.h"

typedef struct {
    rd_op op;
    rd_geometry *geometry;
    rd_settings settings;
} fbp_transpose;

static rd_status apply(fbp_transpose *self, rd_direction direction, double alpha,
                       const rd_array *in, double beta, rd_array *out, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *result = NULL;
    RD_CHECK(rd_array_like(out, &result, err));
    RD_TRY(direction == RD_FORWARD
               ? rd_fbp_transposed(self->geometry, &self->settings, in, result, err)
               : rd_fbp.run(self->geometry, &self->settings, in, result, NULL, err));
    RD_TRY(rd_array_axpby(alpha, result, beta, out, err));
done:
    rd_array_free(result);
    return st;
}

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply((fbp_transpose *)op, RD_FORWARD, alpha, in, beta, out, err);
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply((fbp_transpose *)op, RD_ADJOINT, alpha, in, beta, out, err);
}

static void destroy(rd_op *op) {
    fbp_transpose *self = (fbp_transpose *)op;
    rd_geometry_free(self->geometry);
    rd_settings_free(&self->settings);
    free(self);
}

rd_status rd_fbp_transpose_new(rd_queue *queue, const rd_geometry *geometry,
                               const rd_settings *settings, rd_dtype dtype, rd_op **out,
                               rd_error *err) {
    static const rd_op_vtable vtable = {forward, adjoint, NULL, destroy};
    rd_status st = RD_OK;
    fbp_transpose *self = NULL;
    if (!geometry->planar)
        return rd_fail(err, RD_EINVALID, "operator",
                       "fbp is an operator in parallel and fan beam only");
    RD_CHECK(RD_ALLOC(self, 1, err));
    self->op = (rd_op){&vtable,
                       "fbp",
                       queue,
                       rd_geometry_volume(geometry, dtype),
                       rd_geometry_projections(geometry, dtype),
                       1};
    RD_TRY(rd_geometry_copy(geometry, &self->geometry, err));
    RD_TRY(rd_settings_set(&self->settings, "pad", "false", err));
    RD_TRY(rd_settings_fill(&self->settings, settings, err));
    *out = &self->op;
done:
    if (st != RD_OK)
        destroy(&self->op);
    return st;
}
