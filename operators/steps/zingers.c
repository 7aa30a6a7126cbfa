/* A zinger lights one view and a hot pixel one bin, so a median over views and bins sees neither,
 * and needs no other row. */
#include "operators/steps/steps.h"

rd_status rd_remove_zingers(const rd_pass *pass, const rd_array *in, rd_array **out,
                            rd_error *err) {
    const rd_preparation *p = pass->preparation;
    const rd_extent size = rd_extent_of(&in->space);
    const rd_span counted = rd_span_from(pass->counted, pass->used.first);
    rd_buffer *order = NULL;
    RD_CHECK(rd_array_like(in, out, err));
    RD_CHECK(rd_view_order_table(pass, &order, err));
    const rd_call call = {.source = "kernels/steps/zingers.cl",
                          .dtype = pass->dtype,
                          .kernel = "remove_zingers",
                          RD_ARGS(rd_array_arg(in), RD_BITS(size), RD_BUF(order),
                                  RD_REAL(pass->dtype, p->options.zingers), RD_BITS(counted),
                                  rd_array_arg(*out), RD_BUF(pass->tally))};
    const rd_status st = rd_launch_lines(pass->queue, call, &in->space, err);
    rd_buffer_release(order);
    return st;
}
