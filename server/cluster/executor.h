/* The service's large jobs, run by Slurm. A job's own folder serves as that of its shards. */
#pragma once

#include "server/jobs/executor.h"
#include "server/store/directory.h"

extern const rd_param_group rd_slurm_executor_params;

/* Leaves *out NULL without --executor slurm. The arguments outlive it. */
rd_status rd_slurm_executor_new(const rd_settings *settings, rd_directory *directory,
                                rd_executor **out, rd_error *err);
void rd_slurm_executor_free(rd_executor *executor);
