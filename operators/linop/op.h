/* A linear operator with its exact transpose. An operator belongs to one queue, so to one thread.
 * Combinators retain their parts, and never steal them. */
#pragma once

#include "operators/array/array.h"

typedef struct rd_op rd_op;
typedef enum { RD_FORWARD, RD_ADJOINT } rd_direction;

/* out = alpha * op(in) + beta * out; when beta is 0, out is not read. */
typedef rd_status rd_apply_fn(rd_op *op, double alpha, const rd_array *in, double beta,
                              rd_array *out, rd_error *err);

typedef struct {
    rd_apply_fn *forward, *adjoint;
    /* Optional: the operator onto frames index, index + count, ... of the range's first axis. */
    rd_status (*subset)(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err);
    void (*destroy)(rd_op *op); /* frees the struct that embeds the rd_op too */
} rd_op_vtable;

/* An implementation embeds this as its first member, with refs = 1. */
struct rd_op {
    const rd_op_vtable *vtable;
    const char *name;
    rd_queue *queue;
    rd_space domain, range;
    unsigned refs;
};

/* Checks spaces and aliasing, then calls the implementation. */
rd_status rd_op_apply(rd_op *op, rd_direction direction, double alpha, const rd_array *in,
                      double beta, rd_array *out, rd_error *err);
/* out = op(in), and then sweeps that leave `in` alone. Where the arrays are tiled, those start as
 * soon as parts of `out` are ready. */
rd_status rd_op_apply_then(rd_op *op, rd_direction direction, const rd_array *in, rd_array *out,
                           rd_status (*then)(void *context, rd_error *err), void *context,
                           rd_error *err);
rd_op *rd_op_retain(rd_op *op);
void rd_op_release(rd_op *op);
