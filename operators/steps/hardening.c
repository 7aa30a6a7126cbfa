#include "operators/steps/steps.h"

rd_status rd_correct_hardening(const rd_pass *pass, const rd_array *in, rd_array **out,
                               rd_error *err) {
    const rd_numbers *coefficients = &pass->preparation->options.beam_hardening;
    const size_t count = rd_space_count(&in->space);
    rd_buffer *table = NULL;
    RD_CHECK(rd_array_like(in, out, err));
    RD_CHECK(rd_table_of_reals(pass->queue, pass->dtype, coefficients->values, coefficients->count,
                               "beam hardening", &table, err));
    const rd_call call = {.source = "kernels/steps/hardening.cl",
                          .dtype = pass->dtype,
                          .kernel = "polynomial",
                          .global = {rd_ceil_div(count, rd_lanes(pass->queue))},
                          RD_ARGS(rd_array_arg(in), RD_U64(count), RD_BUF(table),
                                  RD_U32(coefficients->count), rd_array_arg(*out))};
    const rd_status st = rd_launch(pass->queue, &call, err);
    rd_buffer_release(table);
    return st;
}
