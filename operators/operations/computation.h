/* A request on its way through the engine: opened and resolved, then examined, scheduled and run.
 * The service, the command line, a shard and the library all come through here. */
#pragma once

#include "operators/engine/plan.h"
#include "operators/operations/operation.h"

typedef struct rd_computation rd_computation;

typedef struct {
    bool async;
    size_t memory_bytes, device_bytes; /* at the peak: in all, and on one device */
    bool uses_all_devices;
    rd_space result; /* of rank 0 for a document */
    size_t result_bytes;
    double updates; /* voxels x views x passes: the cost */
    bool portable;  /* it can run in other processes, as parts; see part.h */
    size_t slices;  /* that can be computed apart, as shards; 1 when it cannot be split */
} rd_estimate;

typedef struct {
    const rd_monitor *monitor;
    /* Where the answer goes. NULL: into memory if it is small, else a temporary file. */
    const char *path;
    bool
        is_users_path; /* what is there is replaced only if that is safe, or `overwrite` is given */
    bool durable;
    bool is_long;
    size_t first_device; /* a position among the devices in use; a large run uses them all */
    rd_queue *queue;     /* see rd_context */
    const rd_resumption *resumption; /* likewise */
    /* For a caller that takes the array itself: opens its output, which the run closes. */
    rd_status (*open_output)(void *context, const rd_space *space, rd_output **out, rd_error *err);
    void *context;
    bool needs_no_record;
    bool is_bare; /* the data is taken as it is; only a method's own needs are found from it */
} rd_run_options;

/* Start it as {0}. After a failed run it still holds the report, the record and the capture. */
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

/* Opens the inputs and refuses bad ones; uses no device. `named` and `listener` may be NULL. The
 * arguments outlive the computation. */
rd_status rd_computation_new(const rd_engine *engine, const rd_named_arrays *named,
                             const rd_request *request, rd_listener *listener, rd_computation **out,
                             rd_error *err);
rd_estimate rd_computation_estimate(const rd_computation *computation);
/* What the user gave, a JSON body's and a parameter file's settings included. */
const rd_settings *rd_computation_settings(const rd_computation *computation);
const rd_inputs *rd_computation_inputs(const rd_computation *computation);
/* The name of the stored array that is to take the result, or NULL. */
const char *rd_computation_stored_name(const rd_computation *computation);
/* Runs on any thread. It may run again, when the samples of its inputs have changed. */
rd_status rd_computation_run(rd_computation *computation, const rd_run_options *options,
                             rd_result *result, rd_error *err);
/* Drops what was found in the data, when that has been replaced. */
rd_status rd_computation_forget(rd_computation *computation, rd_error *err);
void rd_computation_free(rd_computation *computation);
void rd_result_free(rd_result *result);
