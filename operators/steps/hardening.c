/* Undoes beam hardening by a polynomial in the line integral. */
#include "operators/steps/launching.h"

typedef struct {
    rd_numbers beam_hardening;
} options;

static const rd_param params[] = {
    {RD_NUMBERS(options, beam_hardening), RD_RANGE(-1e30, 1e30), .keyword = "auto",
     .automatic = "none",
     .help = "a,b,c,... turns each line integral p into a p + b p^2 + c p^3 + ...; auto finds them "
             "for a sample of one material"},
    {0}};

static rd_status plan(rd_stage *stage, rd_recording *recording, rd_error *err) {
    (void)recording, (void)err;
    stage->copies = ((const options *)stage->state)->beam_hardening.count ? 2 : 0;
    return RD_OK;
}

static rd_status run(const rd_stage *stage, const rd_step_block *block, rd_array **out,
                     rd_error *err) {
    const rd_numbers *coefficients = &((const options *)stage->state)->beam_hardening;
    const size_t count = rd_space_count(&block->in->space);
    rd_queue *queue = block->in->queue;
    rd_buffer *table = NULL;
    RD_CHECK(rd_array_like(block->in, out, err));
    RD_CHECK(rd_table_of_reals(queue, block->dtype, coefficients->values, coefficients->count,
                               "beam hardening", &table, err));
    const rd_call call = {.source = "kernels/steps/hardening.cl",
                          .dtype = block->dtype,
                          .kernel = "polynomial",
                          .global = {rd_ceil_div(count, rd_item_width(queue))},
                          RD_ARGS(rd_array_arg(block->in), RD_U64(count), RD_BUF(table),
                                  RD_U32(coefficients->count), rd_array_arg(*out))};
    const rd_status st = rd_launch(queue, &call, err);
    rd_buffer_release(table);
    return st;
}

const rd_step rd_step_hardening = {
    .name = "beam_hardening",
    .params = {"preparation: beam hardening", params, sizeof(options)},
    .needs_line_integrals = true,
    .plan = plan,
    .run = run};
