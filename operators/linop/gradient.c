#include "operators/linop/algebra.h"
#include "operators/linop/difference.h"

#include <string.h>

typedef struct {
    rd_op base;
    double spacing[RD_MAX_RANK];
} gradient;

rd_difference_axis rd_difference_along(const rd_space *space, int axis) {
    const size_t stride = rd_sweep_along(space, axis).length;
    const size_t lines = axis == space->rank - 1 ? 0 : stride / space->dim[space->rank - 1];
    return (rd_difference_axis){stride, axis < 0 ? 1 : space->dim[axis], lines};
}

rd_sweep rd_difference_sweep(const rd_space *space, int group_axis) {
    rd_sweep sweep = rd_sweep_along(space, group_axis);
    sweep.line_stride = space->dim[space->rank - 1];
    sweep.lines = sweep.length / sweep.line_stride;
    sweep.length = sweep.line_stride;
    sweep.reach = space->rank > 2 ? rd_sweep_along(space, 0).length : sweep.length;
    return sweep;
}

static rd_status apply(const rd_op *op, rd_direction direction, double alpha, const rd_array *in,
                       double beta, rd_array *out, rd_error *err) {
    const rd_space *domain = &op->domain;
    const int axes = (int)op->range.dim[0];
    for (int i = 0; i < axes; i++) {
        const rd_difference_axis axis = rd_difference_along(domain, domain->rank - axes + i);
        const double scale = alpha / ((const gradient *)op)->spacing[i];
        const double kept = direction == RD_ADJOINT && i > 0 ? 1 : beta;
        RD_CHECK(rd_sweep_run(
            &(rd_sweep_call){.source = "kernels/linop/gradient.cl",
                             .kernel = direction == RD_FORWARD ? "gradient" : "gradient_adjoint",
                             .over = out,
                             .sweep = rd_difference_sweep(domain, RD_ONE_GROUP),
                             RD_ARGS(RD_BITS(axis), RD_U64(i * rd_space_count(domain)),
                                     RD_REAL(domain->dtype, scale), rd_array_arg(in),
                                     RD_REAL(domain->dtype, kept), rd_array_arg(out))},
            err));
    }
    return RD_OK;
}

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply(op, RD_FORWARD, alpha, in, beta, out, err);
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply(op, RD_ADJOINT, alpha, in, beta, out, err);
}

static void destroy(rd_op *op) {
    free(op);
}

rd_status rd_op_gradient(rd_queue *queue, const rd_space *domain, int axes, const double *spacing,
                         rd_op **out, rd_error *err) {
    static const rd_op_vtable vtable = {.forward = forward, .adjoint = adjoint, .destroy = destroy};
    if (axes < 1 || axes > domain->rank || domain->rank == RD_MAX_RANK)
        return rd_fail(err, RD_EINVALID, NULL, "an array of %s has no gradient along %d axes",
                       rd_space_text(domain).text, axes);
    rd_space range = {domain->dtype, domain->rank + 1, {(size_t)axes}};
    memcpy(range.dim + 1, domain->dim, (size_t)domain->rank * sizeof *range.dim);
    RD_CHECK(rd_space_check(&range, err));
    gradient *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    self->base = (rd_op){&vtable, "the gradient", queue, *domain, range, 1};
    memcpy(self->spacing, spacing, (size_t)axes * sizeof *spacing);
    *out = &self->base;
    return RD_OK;
}
