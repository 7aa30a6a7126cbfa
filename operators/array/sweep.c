#include "operators/array/sweep.h"
#include "operators/runtime/tiles.h"

#include <string.h>

enum {
    MAX_TEAM = 128,
    MAX_ARGS = 32,
    MAX_BLOCKS = 2048, /* in one group */
    GPU_RUN = 2048,
    CPU_RUN = 16384,
    LANES = 4,            /* which keep the bus busy */
    TILE_BYTES = 64 << 20 /* of each array */
};

/* The kernels' `sweep`. Lines are cut into runs, and a work-group takes a block of runs. */
typedef struct {
    uint64_t lines, length, group_stride, line_stride;
    uint64_t run_length, runs_per_line, runs_per_block, blocks;
    uint64_t first_block, origin; /* of a tile: its arrays start at sample `origin` */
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

typedef struct {
    const rd_sweep_call *call;
    rd_sweep sweep;
    schedule whole;
    rd_buffer *totals; /* of each block */
    size_t tile_blocks;
} sweeping;

static rd_status launch(const sweeping *w, schedule s, size_t blocks, const rd_arg *own,
                        rd_queue *queue, rd_error *err) {
    const rd_sweep_call *call = w->call;
    const size_t team = rd_team_size(queue);
    rd_arg args[MAX_ARGS] = {RD_BITS(s), RD_BUF(w->totals)};
    memcpy(args + 2, own, call->arg_count * sizeof *args);
    return rd_launch(queue,
                     &(rd_call){.source = call->source,
                                .dtype = call->over->space.dtype,
                                .options = call->options,
                                .kernel = call->kernel,
                                .global = {blocks * team},
                                .local = {team},
                                .args = args,
                                .arg_count = call->arg_count + 2},
                     err);
}

static rd_buffer *tiled_buffer(const rd_arg *arg) {
    return arg->kind == RD_ARG_BUFFER && rd_buffer_pager(arg->value) ? (rd_buffer *)arg->value
                                                                     : NULL;
}

static size_t block_start(const schedule *s, size_t block) {
    const size_t run = RD_MIN(block * s->runs_per_block, s->lines * s->runs_per_line);
    return run / s->runs_per_line * s->length + run % s->runs_per_line * s->run_length;
}

/* A tile is some whole blocks, so the totals are those of an ordinary array, to the bit. */
static rd_status sweep_tile(void *context, size_t tile, rd_queue *queue, rd_error *err) {
    const sweeping *w = context;
    const size_t unit = rd_dtype_size(w->call->over->space.dtype), count = w->call->arg_count;
    schedule s = w->whole;
    s.first_block = tile * w->tile_blocks;
    const size_t blocks = RD_MIN(w->tile_blocks, s.blocks - s.first_block);
    const size_t own[2] = {block_start(&s, s.first_block), block_start(&s, s.first_block + blocks)};
    const size_t seen[2] = {own[0] - RD_MIN(own[0], w->sweep.reach),
                            RD_MIN(own[1] + w->sweep.reach, s.lines * s.length)};
    s.origin = seen[0];
    rd_status st = RD_OK;
    rd_buffer *copies[MAX_ARGS] = {NULL};
    rd_arg args[MAX_ARGS];
    for (size_t i = 0; i < count; i++) {
        args[i] = w->call->args[i];
        rd_buffer *whole = tiled_buffer(&args[i]);
        if (!whole)
            continue;
        const size_t *span = args[i].access == RD_READS ? seen : own;
        rd_tiles_await(whole, span[1] * unit);
        RD_TRY(rd_buffer_new(queue, (seen[1] - seen[0]) * unit, "tile", &copies[i], err));
        if (args[i].access != RD_WRITES)
            RD_TRY(rd_buffer_copy(queue, copies[i], (span[0] - seen[0]) * unit, whole,
                                  span[0] * unit, (span[1] - span[0]) * unit, err));
        args[i].value = copies[i];
    }
    RD_TRY(launch(w, s, blocks, args, queue, err));
    for (size_t i = 0; i < count; i++)
        if (copies[i] && args[i].access != RD_READS)
            RD_TRY(rd_buffer_copy(queue, tiled_buffer(&w->call->args[i]), own[0] * unit, copies[i],
                                  (own[0] - seen[0]) * unit, (own[1] - own[0]) * unit, err));
    st = rd_queue_finish(queue, err); /* so that the next tile, on any lane, can reuse the copies */
done:
    for (size_t i = 0; i < count; i++)
        rd_buffer_release(copies[i]);
    return st;
}

static rd_status sweep_tiles(sweeping *w, const rd_pager *pager, rd_error *err) {
    const rd_array *over = w->call->over;
    const size_t unit = rd_dtype_size(over->space.dtype), rim = 2 * w->sweep.reach * unit;
    const size_t block = w->whole.runs_per_block * w->whole.run_length * unit;
    size_t arrays = 0;
    for (size_t i = 0; i < w->call->arg_count; i++)
        arrays += tiled_buffer(&w->call->args[i]) != NULL;
    const size_t room =
        pager->tile_room / (pager->follower ? RD_FOLLOWER_SHARE : 1) / RD_MAX(arrays, (size_t)1);
    const size_t lanes = RD_MAX(RD_MIN((size_t)LANES, room / (block + 4 * rim)), (size_t)1);
    const size_t bytes = RD_MIN(room / lanes, RD_MAX((size_t)TILE_BYTES, 8 * rim));
    w->tile_blocks = RD_MAX((bytes - RD_MIN(bytes, rim)) / block, (size_t)1);
    return rd_tiles_run(
        over->queue,
        &(rd_tiling){rd_ceil_div(w->whole.blocks, w->tile_blocks), lanes, sweep_tile, .context = w},
        err);
}

rd_status rd_sweep_run(const rd_sweep_call *call, rd_error *err) {
    if (call->arg_count + 2 > MAX_ARGS)
        return rd_fail(err, RD_EINTERNAL, NULL, "kernel %s has too many arguments", call->kernel);
    rd_status st = RD_OK;
    rd_queue *queue = call->over->queue;
    const rd_pager *pager = rd_buffer_pager(call->over->buffer);
    const rd_sweep sweep =
        call->sweep.groups ? call->sweep : rd_sweep_along(&call->over->space, RD_ONE_GROUP);
    const schedule s = plan(&sweep, rd_queue_info(queue)->is_gpu);
    const size_t team = rd_team_size(queue);
    const bool two_stages = call->tally && (s.blocks > 1 || call->accumulate);
    rd_buffer *partial = NULL;
    if (two_stages)
        RD_CHECK(rd_tally_new(queue, sweep.groups * s.blocks, &partial, err));
    sweeping w = {call, sweep, s, .totals = two_stages ? partial : call->tally};
    RD_TRY(pager ? sweep_tiles(&w, pager, err)
                 : launch(&w, s, sweep.groups * s.blocks, call->args, queue, err));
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
