/* How one result is split into shards. The plan and the shards' files share a folder, which is all
 * that the processes have in common. docs/cluster.md gives its layout. */
#pragma once

#include "operators/operations/part.h"
#include "server/store/arrays.h"

enum { RD_MOST_SHARDS = 1000 }; /* what a Slurm array holds by default */

#define RD_PLAN_FILE "plan.json"

typedef struct {
    char *folder; /* absolute */
    char id[17];
    rd_digest fingerprint;
    size_t shards;
    bool is_virtual; /* the shards' files can serve as the result, with no copy */
    bool is_series;  /* the result is a folder */
    int version;
    rd_whole whole;
    cJSON *loans; /* the named arrays that the shards read; NULL outside the service */
} rd_shard_plan;

typedef struct {
    char text[PATH_MAX];
} rd_path;

/* The folder of the shards of the result `output`. */
rd_path rd_shard_plan_folder(const char *output);
rd_path rd_shard_plan_path(const rd_shard_plan *plan, const char *file);
rd_path rd_shard_path(const rd_shard_plan *plan, size_t shard, const char *extension);
/* Whether `file` is a shard's file with this extension, and if so, whose. */
bool rd_is_shard_file(const rd_shard_plan *plan, const char *file, const char *extension,
                      size_t *shard);

/* Opens the folder's plan if it is this task's. Without one, it makes one with so many shards; of
 * processes that try at once, all get the same. `output` is the result's path, or NULL when the
 * folder will not outlast the join. Free the plan after a failure too. */
rd_status rd_shard_plan_settle(const char *folder, rd_computation *computation, size_t shards,
                               const char *output, rd_shard_plan *plan, rd_error *err);
rd_status rd_shard_plan_check(const rd_shard_plan *plan, rd_computation *computation,
                              rd_error *err);
rd_part_of rd_shard_plan_part(const rd_shard_plan *plan, size_t shard);
void rd_shard_plan_free(rd_shard_plan *plan);

/* plan_file.c. Free the plan after a failure too. */
rd_status rd_shard_plan_load(const char *folder, rd_shard_plan *plan, rd_error *err);
/* Does nothing when the folder has a plan already. */
rd_status rd_shard_plan_publish(const rd_shard_plan *plan, const char *folder, rd_error *err);

/* plan_version1.c: what a plan of version 1 has in place of a fingerprint and an examination. */
rd_digest rd_version1_fingerprint(const rd_computation *computation);
cJSON *rd_version1_found(const cJSON *plan);
