/* A model from kernels that were written for gratopy's parallel or fan beam. */
#pragma once

#include "operators/projectors/projector.h"

/* `model` is an rd_custom_model, whose kernels are <base_name> and <base_name>_ad. */
rd_status rd_gratopy_create(const rd_model *model, rd_queue *queue, const rd_geometry *geometry,
                            rd_dtype dtype, rd_op **out, rd_error *err);
