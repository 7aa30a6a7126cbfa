#include "operators/array/sweep.h"

#include <string.h>

enum {
    MAX_TEAM = 128,
    MAX_ARGS = 32,
    MAX_BLOCKS = 2048, /* in one group */
    GPU_RUN = 2048,
    CPU_RUN = 16384
};

/* The kernels' `sweep`. Lines are cut into runs, and a work-group takes a block of runs. */
typedef struct {
    uint64_t lines, length, group_stride, line_stride;
    uint64_t run_length, runs_per_line, runs_per_block, blocks;
} schedule;

rd_sweep rd_sweep_along(const rd_space *space, int axis) {
    rd_sweep sweep = {.groups = 1, .lines = 1, .length = 1};
    for (int i = 0; i < space->rank; i++)
        *(i < axis ? &sweep.lines : i == axis ? &sweep.groups : &sweep.length) *= space->dim[i];
    sweep.group_stride = sweep.length;
    sweep.line_stride = sweep.groups * sweep.length;
    return sweep;
}

size_t rd_team_size(const rd_queue *queue) {
    const rd_device_info *device = rd_queue_info(queue);
    size_t team = device->is_gpu ? MAX_TEAM : 1;
    while (team > device->max_group_size)
        team /= 2;
    return team;
}

static schedule plan(const rd_sweep *sweep, bool is_gpu) {
    const size_t longest = is_gpu ? GPU_RUN : CPU_RUN;
    schedule s = {.lines = sweep->lines,
                  .length = sweep->length,
                  .group_stride = sweep->group_stride,
                  .line_stride = sweep->line_stride,
                  .run_length = RD_MIN(sweep->length, longest)};
    s.runs_per_line = rd_ceil_div(s.length, s.run_length);
    const size_t runs = s.lines * s.runs_per_line;
    s.runs_per_block = RD_MAX(longest / s.run_length, rd_ceil_div(runs, MAX_BLOCKS));
    s.blocks = rd_ceil_div(runs, s.runs_per_block);
    return s;
}

rd_status rd_tally_new(rd_queue *queue, size_t groups, rd_buffer **out, rd_error *err) {
    return rd_buffer_new(queue, groups * sizeof(rd_totals), "totals", out, err);
}

rd_status rd_tally_read(rd_queue *queue, rd_buffer *tally, size_t groups, rd_totals *totals,
                        rd_error *err) {
    if (rd_queue_info(queue)->has_float64)
        return rd_buffer_read_scalars(queue, tally, groups * sizeof *totals, totals, err);
    float narrow[4];
    RD_CHECK(rd_buffer_read_scalars(queue, tally, groups * sizeof narrow, totals, err));
    /* Widened in place, so from the end. */
    for (size_t group = groups; group-- > 0;) {
        memcpy(narrow, (const char *)totals + group * sizeof narrow, sizeof narrow);
        totals[group] = (rd_totals){narrow[0], narrow[1], narrow[2], narrow[3]};
    }
    return RD_OK;
}

rd_status rd_sweep_run(const rd_sweep_call *call, rd_error *err) {
    if (call->arg_count + 2 > MAX_ARGS)
        return rd_fail(err, RD_EINTERNAL, NULL, "kernel %s has too many arguments", call->kernel);
    rd_status st = RD_OK;
    rd_queue *queue = call->over->queue;
    const rd_sweep sweep =
        call->sweep.groups ? call->sweep : rd_sweep_along(&call->over->space, RD_ONE_GROUP);
    const schedule s = plan(&sweep, rd_queue_info(queue)->is_gpu);
    const size_t team = rd_team_size(queue);
    const bool two_stages = call->tally && (s.blocks > 1 || call->accumulate);
    rd_buffer *partial = NULL;
    if (two_stages)
        RD_CHECK(rd_tally_new(queue, sweep.groups * s.blocks, &partial, err));

    rd_arg args[MAX_ARGS] = {RD_BITS(s), RD_BUF(two_stages ? partial : call->tally)};
    memcpy(args + 2, call->args, call->arg_count * sizeof *args);
    RD_TRY(rd_launch(queue,
                     &(rd_call){.source = call->source,
                                .dtype = call->over->space.dtype,
                                .options = call->options,
                                .kernel = call->kernel,
                                .global = {sweep.groups * s.blocks * team},
                                .local = {team},
                                .args = args,
                                .arg_count = call->arg_count + 2},
                     err));
    if (two_stages)
        st = rd_launch(queue,
                       &(rd_call){.source = "kernels/vector/vector.cl",
                                  .dtype = call->over->space.dtype,
                                  .kernel = "merge_blocks",
                                  .global = {sweep.groups * team},
                                  .local = {team},
                                  RD_ARGS(RD_BUF(partial), RD_U64(s.blocks),
                                          RD_I32(call->accumulate), RD_BUF(call->tally))},
                       err);
done:
    rd_buffer_release(partial);
    return st;
}
