/* A request is checked, then run. Every entry point comes through here. */
#pragma once

#include "operators/base/monitor.h"
#include "operators/base/param.h"
#include "operators/runtime/capture.h"
#include "operators/runtime/profile.h"
#include "server/store/arrays.h"
#include "server/task/request.h"

typedef struct rd_task rd_task;

/* The settings of the process that bear on a task; see rd_task_params. */
typedef struct {
    const char *device, *cache_dir, *scratch_dir, *data_root, *kernel_dir;
    size_t max_memory, max_array_size, max_decoded_size;
    int max_dimension, max_iterations, max_json_depth;
} rd_task_options;

extern const rd_param_group rd_task_params;

typedef struct {
    rd_task_options options;
    rd_runtime *runtime;
    char *data_root;    /* --data-root, with its links resolved; or NULL */
    rd_store *store;    /* NULL on the command line */
    const cJSON *loans; /* for a shard of a service's job: the arrays lent to it, by name */
} rd_task_env;

/* Opens the devices and settles the defaults. The settings outlive the environment. */
rd_status rd_task_env_open(const rd_settings *settings, rd_task_env *env, rd_error *err);
void rd_task_env_close(rd_task_env *env);
rd_read_options rd_task_read_options(const rd_task_env *env);

typedef struct {
    bool async;
    size_t memory_bytes; /* at the peak, host and device together */
    size_t result_bytes;
    double updates; /* voxels x views x passes: the cost */
    bool portable;  /* it can run in other processes, as parts; see part.h */
    size_t slices;  /* that can be computed apart, as shards; 1 when the task cannot be split */
} rd_task_estimate;

typedef struct {
    const rd_monitor *monitor;
    /* Where the answer goes. NULL: into memory if it is small, else a temporary file. */
    const char *path;
    bool durable;
    bool is_long;
    size_t first_device; /* a position among the devices in use; a large task uses them all */
} rd_run_options;

/* Start it as {0}. After a failed run it still holds the report and the capture. */
typedef struct {
    const char *media_type, *extension;
    rd_text bytes; /* the answer, unless it is in a file */
    char *path;    /* a temporary file with the answer, removed by rd_result_free; or NULL */
    cJSON *metadata;
    rd_report *report;
    char server_timing[2048]; /* the value of the Server-Timing header */
    rd_capture *capture;      /* with capture=true; set it to NULL to keep it */
    rd_profile *profile;      /* with profile=true */
} rd_result;

/* Opens the inputs and refuses bad ones; uses no device. The request outlives the task. */
rd_status rd_task_new(const rd_task_env *env, const rd_request *request, rd_task **out,
                      rd_error *err);
rd_task_estimate rd_task_get_estimate(const rd_task *task);
/* The settings as settled so far: those of a JSON body and of the data's own file included. */
const rd_settings *rd_task_settings(const rd_task *task);
/* Runs once, on any thread. */
rd_status rd_task_run(rd_task *task, const rd_run_options *options, rd_result *result,
                      rd_error *err);
void rd_task_free(rd_task *task);
void rd_result_free(rd_result *result);
