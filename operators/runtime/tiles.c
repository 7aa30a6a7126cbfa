#include "operators/runtime/tiles.h"

#include "operators/base/parallel.h"
#include "operators/runtime/internal.h"

#include <unistd.h>

#define PIECE_SECONDS 0.015 /* that each of a follower's tiles waits for the device */
enum { MOST_LANES = 32, POLL_MICROSECONDS = 500 };

typedef struct rd_lanes {
    const rd_tiling *tiling;
    const rd_queue *home;
    size_t count, devices;
    rd_follower *follower;
    atomic_size_t next;
    atomic_size_t at[MOST_LANES]; /* each one's tile; SIZE_MAX once it has ended */
} lanes;

static rd_status open_queue(const lanes *all, size_t lane, rd_queue **out, rd_error *err) {
    const rd_queue *home = all->home;
    rd_device *device =
        all->devices > 1 ? home->device->runtime->used[lane % all->devices] : home->device;
    RD_CHECK((home->kind == RD_LONG_WORK ? rd_queue_open_for_long_work : rd_queue_open)(device, out,
                                                                                        err));
    rd_queue *queue = *out;
    queue->profile = home->profile;
    queue->capture = home->capture;
    queue->report = home->report;
    queue->monitor = home->monitor;
    queue->mixes_precision = home->mixes_precision;
    rd_queue_share_device(queue, PIECE_SECONDS);
    return RD_OK;
}

/* The follower comes last, so that it never waits for a lane that has not started. */
static rd_status run_lane(void *context, size_t lane, rd_error *err) {
    lanes *all = context;
    const rd_tiling *tiling = all->tiling;
    if (lane == all->count)
        return all->follower->work(all->follower->context, err);
    rd_queue *queue = NULL;
    rd_status st = open_queue(all, lane, &queue, err);
    for (; st == RD_OK && all->at[lane] < tiling->tiles; all->at[lane] = all->next++) {
        st = tiling->work(tiling->context, all->at[lane], queue, err);
        st = st ? st : rd_queue_finish(queue, err);
    }
    if (st != RD_OK)
        all->next = tiling->tiles;
    all->at[lane] = SIZE_MAX;
    rd_queue_close(queue);
    return st;
}

rd_status rd_tiles_run(rd_queue *queue, const rd_tiling *tiling, rd_error *err) {
    const size_t devices = tiling->result ? queue->device->runtime->used_count : 1;
    const size_t count = RD_MIN(RD_MIN(tiling->lanes * devices, tiling->tiles), (size_t)MOST_LANES);
    lanes all = {tiling, queue, count, devices, .next = count};
    for (size_t lane = 0; lane < count; lane++)
        all.at[lane] = lane;
    RD_CHECK(rd_queue_finish(queue, err));
    rd_follower *follower = tiling->result ? tiling->result->pager->follower : NULL;
    if (follower && follower->result == tiling->result) {
        all.follower = follower;
        follower->ahead = &all;
    }
    const size_t threads = count + (all.follower != NULL);
    return rd_parallel_for(threads, threads, run_lane, &all, err);
}

void rd_tiles_await(const rd_buffer *buffer, size_t end) {
    const rd_follower *follower = buffer->pager->follower;
    if (!follower || follower->result != buffer)
        return;
    const lanes *ahead = follower->ahead;
    const size_t tiles =
        rd_ceil_div(end, ahead->tiling->step_bytes) * ahead->tiling->tiles_per_step;
    for (size_t lane = 0; lane < ahead->count; lane++)
        while (ahead->at[lane] < tiles)
            usleep(POLL_MICROSECONDS);
}
