/* The devices and the limits within which a process computes, and what each run is given. */
#pragma once

#include "operators/base/param.h"
#include "operators/io/formats/dataset.h"
#include "operators/runtime/capture.h"
#include "operators/runtime/profile.h"
#include "operators/solvers/resumption.h"

typedef struct {
    const char *device, *cache_dir, *scratch_dir, *data_root, *output_root, *kernel_dir;
    size_t max_memory, max_device_memory, max_array_size, max_decoded_size;
    int max_dimension, max_iterations, max_json_depth;
} rd_engine_options;

extern const rd_param_group rd_engine_params;

typedef struct {
    rd_engine_options options;
    rd_runtime *runtime;
    char *data_root, *output_root; /* with their links resolved; or NULL */
    bool remembers;                /* decoded frames stay for later requests */
} rd_engine;

/* Settles the defaults, and opens the devices unless `runtime` is given, which it takes over. The
 * settings outlive the engine. */
rd_status rd_engine_open(const rd_settings *settings, rd_runtime *runtime, rd_engine *engine,
                         rd_error *err);
void rd_engine_close(rd_engine *engine);
rd_read_options rd_engine_read_options(const rd_engine *engine);

/* Who watches a run, and where it works. All but the engine may be left out. */
typedef struct {
    const rd_engine *engine;
    const rd_monitor *monitor;
    rd_report *report;
    rd_profile *profile;
    rd_capture *capture;
    size_t first_device; /* a position among the devices in use; a large run uses them all */
    bool is_long;
    rd_queue *queue;                 /* the caller's own, for work that takes one lane */
    const rd_resumption *resumption; /* its path is the start of each solve's */
} rd_context;

/* A queue on the run's nth device, with the context attached. */
rd_status rd_context_queue(const rd_context *context, size_t nth, rd_queue **out, rd_error *err);
void rd_context_attach(const rd_context *context, rd_queue *queue);
