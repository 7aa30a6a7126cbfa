/* Computing one shard, and what the folder shows of them all. */
#pragma once

#include "server/cluster/plan.h"

#define RD_SHARD_DATA "h5"

bool rd_shard_is_done(const rd_shard_plan *plan, size_t shard);
/* Narrows the plan's computation, and runs it. The shard's file appears whole or not at all, so a
 * shard may be killed, run again, or run twice at once. It gives up when its plan is removed. */
rd_status rd_shard_run(const rd_shard_plan *plan, size_t shard, rd_computation *computation,
                       const rd_monitor *monitor, rd_result *result, rd_error *err);

/* Asks the shards to end an iterative method early, all at the same iteration. */
rd_status rd_shards_stop(const rd_shard_plan *plan, rd_error *err);

typedef struct {
    bool started, done;
    double fraction;
    long horizon; /* the iteration that it will not pass unannounced */
} rd_shard_state;

/* Fills in one state for each shard. */
rd_status rd_shards_survey(const rd_shard_plan *plan, rd_shard_state *states, rd_error *err);
