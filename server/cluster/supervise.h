/* Sees a plan through Slurm to its result. */
#pragma once

#include "server/cluster/join.h"
#include "server/cluster/slurm.h"

#include <stdatomic.h>

typedef struct {
    rd_join_options join; /* its monitor follows the shards too */
    /* Optional, and as in rd_execution. */
    bool resumed;
    void (*started)(void *context);
    const atomic_bool *interrupted;
} rd_supervision;

/* Submits the shards that are neither done nor in Slurm's queue, until all are done, and joins
 * them. So it also picks up where an earlier process left off. The plan's folder holds the saved
 * request. */
rd_status rd_supervise(const rd_slurm *slurm, const rd_shard_plan *plan,
                       const rd_supervision *options, rd_result *result, rd_error *err);
