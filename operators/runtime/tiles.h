/* Works through a pager's buffers a tile at a time, with copies hidden behind kernels. */
#pragma once

#include "operators/runtime/pager.h"

typedef rd_status rd_tile_fn(void *context, size_t tile, rd_queue *queue, rd_error *err);

typedef struct {
    size_t tiles;
    size_t lanes; /* threads on a device; each has a queue, so one copies while another computes */
    rd_tile_fn *work;
    void *context;
    /* A projection names its result, and runs on all the devices in use. Each `tiles_per_step`
     * tiles complete the result's next `step_bytes`. */
    const rd_buffer *result;
    size_t tiles_per_step, step_bytes;
} rd_tiling;

/* Does the work for each tile, after all that `queue` holds. */
rd_status rd_tiles_run(rd_queue *queue, const rd_tiling *tiling, rd_error *err);

/* Sweeps that come after a projection, and leave its input alone. Copies bound them and kernels
 * bound the projection. So while a pager has a follower, the projection of that `result` runs it
 * meanwhile, in 1 / RD_FOLLOWER_SHARE of the room for tiles. */
enum { RD_FOLLOWER_SHARE = 8 };
typedef struct rd_follower {
    const rd_buffer *result;
    rd_status (*work)(void *context, rd_error *err);
    void *context;
    const struct rd_lanes *ahead; /* once it has been started */
} rd_follower;

/* A follower waits here until a buffer is complete up to byte `end`. */
void rd_tiles_await(const rd_buffer *buffer, size_t end);
