#include "operators/steps/steps.h"

rd_status rd_merge_samples(const rd_pass *pass, const rd_array *in, rd_array **out, rd_error *err) {
    const size_t down = pass->preparation->window.row_binning;
    const size_t across = pass->preparation->window.binning;
    const size_t *dim = in->space.dim;
    const rd_space space = rd_space3(pass->dtype, dim[0], dim[1] / down, dim[2] / across);
    const size_t lines = space.dim[0] * space.dim[1], bins = space.dim[2];
    RD_CHECK(rd_array_new(pass->queue, &space, "line integrals", out, err));
    const rd_call call = {.source = "kernels/steps/binning.cl",
                          .dtype = pass->dtype,
                          .kernel = "merge_samples",
                          .global = {bins, lines},
                          RD_ARGS(rd_array_arg(in), RD_U64(lines), RD_U64(bins), RD_U64(down),
                                  RD_U64(across), rd_array_arg(*out))};
    return rd_launch(pass->queue, &call, err);
}
