/* The command line's ways of computing in shards. */
#pragma once

#include "server/cli/invocation.h"

bool rd_shards_are_wanted(const rd_invocation *invocation);
/* In place of rd_computation_run: one shard with --shard, or all of them through Slurm. */
rd_status rd_shards_compute(const rd_invocation *invocation, rd_computation *computation,
                            const rd_run_options *run, rd_result *result, rd_error *err);

extern const rd_param_group *const rd_join_groups[], *const rd_shard_groups[];
int rd_join_main(const rd_settings *settings);
int rd_shard_main(const rd_settings *settings);
