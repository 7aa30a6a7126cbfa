/* Records kernel calls with all that is needed to run them again. All queues of a request, on any
 * thread, write to one capture. */
#pragma once

#include "operators/base/param.h"
#include "operators/runtime/launch.h"

typedef struct rd_capture rd_capture;

extern const rd_param_group rd_capture_params;

/* Leaves *out NULL unless the settings ask for a capture. */
rd_status rd_capture_new(const rd_settings *settings, rd_capture **out, rd_error *err);
bool rd_capture_is_wanted(const rd_settings *settings);
rd_capture *rd_capture_retain(rd_capture *capture);
void rd_capture_free(rd_capture *capture); /* drops one reference */
/* Lasts until the queue is closed. NULL detaches. */
void rd_queue_set_capture(rd_queue *queue, rd_capture *capture);

typedef struct {
    rd_arg_kind kind;
    rd_parameter declared;
    char label[64]; /* of a buffer */
    size_t size;
    /* A value's bytes, or a buffer's before the call. NULL for local memory, a null buffer, and a
     * buffer that is `same_as` an earlier argument. */
    void *before;
    void *after; /* NULL when the call left the buffer as it was */
    int same_as; /* or -1 */
} rd_captured_arg;

typedef struct {
    size_t number; /* among the calls that pass the kernel filter */
    char *kernel;
    char device[128];
    rd_program *program;
    unsigned rank;
    size_t global[3], local[3], offset[3];
    rd_captured_arg *args;
    size_t arg_count;
    char *failure; /* why the call has no results, or NULL */
} rd_captured_call;

/* A call that was wanted, but could not be recorded. */
typedef struct {
    size_t number;
    char kernel[64];
    int argument; /* the one at fault, or -1 */
    char reason[256];
} rd_skipped_call;

typedef struct {
    size_t seen, skipped; /* calls */
    size_t bytes;
} rd_capture_totals;

/* For reading once the queues are closed. Each gives NULL past the end; only the first skipped
 * calls are kept. */
const rd_captured_call *rd_capture_call(const rd_capture *capture, size_t index);
const rd_skipped_call *rd_capture_skipped(const rd_capture *capture, size_t index);
rd_capture_totals rd_capture_get_totals(const rd_capture *capture);
