#include "operators/methods/operator_options.h"

#include "operators/base/space.h"

static const char *const dtypes[] = {[RD_FLOAT32] = "float32", [RD_FLOAT64] = "float64", NULL};

static const char *const precisions[] = {"full", "mixed", NULL};

static const rd_param params[] = {
    {RD_TEXT(rd_operator_options, model), .fallback = "joseph",
     .help = "The projector: joseph (ray-driven), pixel (pixel-driven), fourier (gridding, for "
             "parallel beam), or one from --kernel-dir"},
    {RD_CHOICE(rd_operator_options, precision, precisions), .fallback = "full",
     .help = "mixed projects and backprojects a parallel- or fan-beam stack with 16-bit products "
             "on a device with "
             "matrix units; the answer says which ran"},
    {RD_CHOICE(rd_operator_options, dtype, dtypes), .fallback = "float32",
     .help = "The precision of the computation and of the result"},
    {0}};

const rd_param_group rd_operator_params = {"operator", params, sizeof(rd_operator_options)};
const rd_param_group rd_precision_params = {"number type", params + RD_COUNT(params) - 2,
                                            sizeof(rd_operator_options)};

rd_status rd_operator_check_precision(const rd_operator_options *options, const rd_device *device,
                                      rd_error *err) {
    const rd_device_info *info = rd_device_get_info(device);
    if (options->dtype == RD_FLOAT64 && !info->has_float64)
        return rd_fail(err, RD_EINVALID, "dtype", "%s has no float64; use dtype=float32",
                       info->name);
    return RD_OK;
}
