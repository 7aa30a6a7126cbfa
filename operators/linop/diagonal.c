/* Diagonal operators; the identity is the one without weights. */
#include "operators/array/vector.h"
#include "operators/linop/algebra.h"

typedef struct {
    rd_op base;
    rd_array *weights;
} diagonal;

static rd_status apply(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                       rd_error *err) {
    return rd_array_weighted_axpby(alpha, in, ((diagonal *)op)->weights, beta, out, err);
}

static void destroy(rd_op *op) {
    rd_array_free(((diagonal *)op)->weights);
    free(op);
}

rd_status rd_op_identity(rd_queue *queue, const rd_space *space, rd_op **out, rd_error *err) {
    static const rd_op_vtable vtable = {.forward = apply, .adjoint = apply, .destroy = destroy};
    diagonal *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    self->base = (rd_op){&vtable, "the identity", queue, *space, *space, 1};
    *out = &self->base;
    return RD_OK;
}

rd_status rd_op_diagonal(const rd_array *weights, rd_op **out, rd_error *err) {
    rd_array *shared = NULL;
    RD_CHECK(rd_array_over(weights->queue, weights->buffer, &weights->space, &shared, err));
    const rd_status st = rd_op_identity(weights->queue, &weights->space, out, err);
    if (st != RD_OK) {
        rd_array_free(shared);
        return st;
    }
    (*out)->name = "a diagonal";
    ((diagonal *)*out)->weights = shared;
    return RD_OK;
}
