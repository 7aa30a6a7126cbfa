/* What can be learnt about any operator by applying it. */
#pragma once

#include "operators/base/text.h"
#include "operators/linop/op.h"

/* The largest singular value, estimated from below. */
rd_status rd_op_norm(rd_op *op, double *norm, rd_error *err);
/* Appends the operator's matrix in Matrix Market's coordinate format. Rows and columns follow the
 * C order of the range and the domain. It costs one application for each row or each column, so a
 * large operator is refused. */
rd_status rd_op_matrix_market(rd_op *op, rd_text *text, rd_error *err);
