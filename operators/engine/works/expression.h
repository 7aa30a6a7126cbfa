/* Builds an operator from a JSON expression; docs/solvers.md gives the grammar. The shapes inside
 * the expression follow from the input's. */
#pragma once

#include "operators/linop/op.h"

#include <cjson/cJSON.h>

enum { RD_MOST_NODES = 256 };

typedef struct {
    void *context;
    /* The projector whose domain (RD_FORWARD) or range (RD_ADJOINT) holds an array of `known`,
     * which has the user's shape, of any rank. `options` is the leaf's object, or NULL. The result
     * may have rank 3: it is reshaped to suit. With `is_fbp` it is the transpose of FBP. */
    rd_status (*projector)(void *context, bool is_fbp, const cJSON *options, rd_direction direction,
                           const rd_space *known, rd_op **out, rd_error *err);
    /* The shape of a stored array or an inline value and, if there is a queue, its values in the
     * type of the computation. */
    rd_status (*array)(void *context, const cJSON *value, rd_space *space, rd_array **out,
                       rd_error *err);
} rd_expression_leaves;

/* The result's domain is `input`, whose type, float32 or float64, is that of the computation.
 * An error names the parameter "operator", and says where in the expression it sits. Without a
 * queue the result only tells shapes. */
rd_status rd_expression_build(const cJSON *expression, rd_queue *queue, const rd_space *input,
                              const rd_expression_leaves *leaves, rd_op **out, rd_error *err);
