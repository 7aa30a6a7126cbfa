/* Makes one result of a plan's shards. It needs no device, and none of the inputs. */
#pragma once

#include "server/cluster/plan.h"

typedef struct {
    const char *path;
    bool copy;               /* even where a virtual dataset would do */
    const char *scratch_dir; /* or NULL */
    const rd_monitor *monitor;
} rd_join_options;

/* The result appears whole, and durably, or not at all. The folder is left as it was. */
rd_status rd_join(const rd_shard_plan *plan, const rd_join_options *options, rd_result *result,
                  rd_error *err);
/* After a join: removes what the result does not refer to, which after a copy is everything. */
void rd_join_tidy(const rd_shard_plan *plan, const rd_join_options *options);
