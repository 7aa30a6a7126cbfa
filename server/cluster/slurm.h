/* A plan's shards as a Slurm job array: the only caller of Slurm. The array is known by its name,
 * which comes from the plan, so there is no job id that a crash could lose. */
#pragma once

#include "server/cluster/command.h"
#include "server/cluster/plan.h"

enum { RD_EXECUTOR_LOCAL, RD_EXECUTOR_SLURM };

typedef struct {
    int executor, shards, slurm_attempts;
    const char *slurm_partition, *slurm_gres, *slurm_options, *slurm_program;
    double slurm_poll;
} rd_slurm_options;

extern const rd_param_group rd_slurm_params;

#define RD_SHARD_COMMAND "shard"
#define RD_SHARD_LOG "log"

typedef struct {
    rd_slurm_options options;
    rd_words worker; /* the command that computes a shard, but for the plan and the number */
} rd_slurm;

/* With --executor slurm, also checks that Slurm is installed. The settings outlive it. Close it
 * after a failure too. */
rd_status rd_slurm_open(const rd_settings *settings, rd_slurm *slurm, rd_error *err);
void rd_slurm_close(rd_slurm *slurm);
size_t rd_slurm_shard_count(const rd_slurm *slurm, const rd_estimate *estimate);

/* Each takes one flag for each shard. RD_EBUSY means that Slurm refused, or did not answer. */
rd_status rd_slurm_submit(const rd_slurm *slurm, const rd_shard_plan *plan, const bool *wanted,
                          const rd_monitor *monitor, rd_error *err);
/* Which shards are waiting or running. `hold` gets Slurm's reason, if it holds any back until
 * someone releases it. */
rd_status rd_slurm_list(const rd_slurm *slurm, const rd_shard_plan *plan, const rd_monitor *monitor,
                        bool *queued, rd_label *hold, rd_error *err);
rd_status rd_slurm_cancel(const rd_slurm *slurm, const rd_shard_plan *plan, rd_error *err);
