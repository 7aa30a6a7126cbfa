/* A zinger lights one view and a hot pixel one bin, so a median over views and bins sees neither,
 * and needs no other row. */
#include "operators/steps/launching.h"

typedef struct {
    double zingers;
} options;

static const rd_param params[] = {
    {RD_DOUBLE(options, zingers), .automatic = "found from a raw scan", RD_RANGE(0, 1e6),
     .help = "Replaces samples that outshine their neighbours by this fraction of the open beam; "
             "0.1 suits most scans, and 0 replaces none"},
    {0}};

static rd_status plan(rd_stage *stage, rd_recording *recording, rd_error *err) {
    (void)recording, (void)err;
    stage->reach[RD_VIEWS] = RD_REACH_ALL; /* the nearest angles may be anywhere in the file */
    stage->reach[RD_BINS] = 1;
    stage->copies = ((const options *)stage->state)->zingers > 0 ? 2 : 0;
    return RD_OK;
}

static rd_status run(const rd_stage *stage, const rd_step_block *block, rd_array **out,
                     rd_error *err) {
    const double threshold = ((const options *)stage->state)->zingers;
    const rd_extent size = rd_extent_of(&block->in->space);
    const rd_bounds counted = rd_bounds_of(&block->counted, RD_ROWS);
    rd_status st = RD_OK;
    rd_queue *queue = block->in->queue;
    rd_buffer *order = NULL, *tally = NULL;
    uint64_t found = 0;
    RD_TRY(rd_array_like(block->in, out, err));
    RD_TRY(rd_view_order_table(stage, block, &order, err));
    RD_TRY(rd_counters_new(queue, 1, &tally, err));
    const rd_call call = {.source = "kernels/steps/zingers.cl",
                          .dtype = block->dtype,
                          .kernel = "remove_zingers",
                          RD_ARGS(rd_array_arg(block->in), RD_BITS(size), RD_BUF(order),
                                  RD_REAL(block->dtype, threshold), RD_BITS(counted),
                                  rd_array_arg(*out), RD_BUF(tally))};
    RD_TRY(rd_launch_lines(queue, call, &block->in->space, err));
    RD_TRY(rd_buffer_read_scalars(queue, tally, sizeof found, &found, err));
    rd_report_add(block->report, "zingers", (double)found);
done:
    rd_buffer_release(tally);
    rd_buffer_release(order);
    return st;
}

const rd_step rd_step_zingers = {.name = "zingers",
                                 .params = {"preparation: zingers", params, sizeof(options)},
                                 .needs_line_integrals = true,
                                 .plan = plan,
                                 .run = run};
