/* Filtered backprojection as a linear operator. */
#pragma once

#include "operators/projectors/projector.h"

/* Its transpose, which goes from the volume to the projections as a projector does. The rows are
 * never padded, for that depends on the data. */
rd_status rd_fbp_transpose_new(rd_queue *queue, const rd_geometry *geometry,
                               const rd_settings *settings, rd_dtype dtype, rd_op **out,
                               rd_error *err);
