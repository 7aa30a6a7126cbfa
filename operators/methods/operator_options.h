/* The projector model and the precision, as parameters. */
#pragma once

#include "operators/base/param.h"
#include "operators/runtime/runtime.h"

enum { RD_PRECISION_FULL, RD_PRECISION_MIXED };

typedef struct {
    const char *model;
    int dtype, precision;
} rd_operator_options;

extern const rd_param_group rd_operator_params;
extern const rd_param_group rd_precision_params; /* its `dtype` alone */

rd_status rd_operator_check_precision(const rd_operator_options *options, const rd_device *device,
                                      rd_error *err);
