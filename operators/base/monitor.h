/* Carries progress up from a computation, and cancellation down to it. The monitor and each of its
 * callbacks may be NULL. Callbacks can come from any thread. */
#pragma once

#include "operators/base/error.h"

typedef enum { RD_CONTINUE, RD_STOP_AND_KEEP, RD_CANCEL } rd_directive;

struct rd_array;

typedef struct {
    void *context;
    rd_directive (*directive)(void *context);
    void (*progress)(void *context, double fraction);
    void (*iteration)(void *context, int iteration, double residual, double objective);
    /* A preview is one slice of float32, which is made only when someone is looking. */
    bool (*wants_preview)(void *context);
    rd_status (*preview)(void *context, const struct rd_array *slice, rd_error *err);
    /* Why the work does not go on, when someone has to act. It may be repeated. */
    void (*notice)(void *context, const char *text);
} rd_monitor;

static inline rd_directive rd_monitor_directive(const rd_monitor *monitor) {
    return monitor && monitor->directive ? monitor->directive(monitor->context) : RD_CONTINUE;
}

static inline bool rd_monitor_wants_preview(const rd_monitor *monitor) {
    return monitor && monitor->wants_preview && monitor->wants_preview(monitor->context);
}

/* Reports progress; fails with RD_ECANCELLED when the work is no longer wanted. */
static inline rd_status rd_monitor_step(const rd_monitor *monitor, double fraction, rd_error *err) {
    if (monitor && monitor->progress)
        monitor->progress(monitor->context, fraction);
    if (rd_monitor_directive(monitor) == RD_CANCEL)
        return rd_fail(err, RD_ECANCELLED, NULL, "the job was cancelled");
    return RD_OK;
}
