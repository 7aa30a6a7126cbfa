/* Merges detector samples. */
#include "operators/steps/launching.h"

typedef struct {
    int binning;
} options;

static const rd_param params[] = {
    {RD_INT(options, binning), .fallback = "1", RD_RANGE(1, 1024),
     .help = "Averages N x N detector samples, after cropping. The default pixel grows with it"},
    {0}};

static rd_status plan(rd_stage *stage, rd_recording *recording, rd_error *err) {
    (void)err;
    stage->factor[RD_ROWS] = recording->window.row_binning;
    stage->factor[RD_BINS] = recording->window.binning;
    for (int axis = RD_ROWS; axis <= RD_BINS; axis++)
        stage->out[axis] /= stage->factor[axis];
    stage->copies = recording->window.binning > 1 ? 1.5 : 0;
    return RD_OK;
}

static rd_status run(const rd_stage *stage, const rd_step_block *block, rd_array **out,
                     rd_error *err) {
    const size_t *count = block->wanted.count;
    const rd_space space = rd_space3(block->dtype, count[0], count[1], count[2]);
    const size_t lines = count[0] * count[1], bins = count[2];
    RD_CHECK(rd_array_new(block->in->queue, &space, "line integrals", out, err));
    const rd_call call = {.source = "kernels/steps/binning.cl",
                          .dtype = block->dtype,
                          .kernel = "merge_samples",
                          .global = {bins, lines},
                          RD_ARGS(rd_array_arg(block->in), RD_U64(lines), RD_U64(bins),
                                  RD_U64(stage->factor[RD_ROWS]), RD_U64(stage->factor[RD_BINS]),
                                  rd_array_arg(*out))};
    return rd_launch(block->in->queue, &call, err);
}

const rd_step rd_step_binning = {.name = "binning",
                                 .params = {"preparation: binning", params, sizeof(options)},
                                 .plan = plan,
                                 .run = run};
