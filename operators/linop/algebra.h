/* Elementary operators, and ways to combine operators. A mismatch names both sides. */
#pragma once

#include "operators/linop/op.h"

rd_status rd_op_identity(rd_queue *queue, const rd_space *space, rd_op **out, rd_error *err);
/* Multiplies sample by sample. The operator shares the array's buffer. */
rd_status rd_op_diagonal(const rd_array *weights, rd_op **out, rd_error *err);
/* Forward differences along the last `axes` axes, each divided by its spacing, and 0 at the far
 * edge. The range has one more axis, in front, for the components. */
rd_status rd_op_gradient(rd_queue *queue, const rd_space *domain, int axes, const double *spacing,
                         rd_op **out, rd_error *err);

rd_status rd_op_adjoint(rd_op *op, rd_op **out, rd_error *err);
rd_status rd_op_scale(double factor, rd_op *op, rd_op **out, rd_error *err);
/* The same operator between other shapes with the same counts. */
rd_status rd_op_reshape(rd_op *op, const rd_space *domain, const rd_space *range, rd_op **out,
                        rd_error *err);

/* Each of these needs at least one part. */
rd_status rd_op_sum(rd_op *const *terms, size_t count, rd_op **out, rd_error *err);
/* The last factor is applied first. */
rd_status rd_op_product(rd_op *const *factors, size_t count, rd_op **out, rd_error *err);
/* The parts' results one after another: along a new first axis if they all have one shape, and
 * otherwise flattened. */
rd_status rd_op_stack(rd_op *const *parts, size_t count, rd_op **out, rd_error *err);
