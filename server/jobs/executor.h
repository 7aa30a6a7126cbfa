/* Somewhere other than this machine for jobs to run. Without an executor, and for what it does not
 * accept, jobs go to the local runner. */
#pragma once

#include "operators/operations/computation.h"

#include <stdatomic.h>

typedef struct {
    const char *id;
    /* Holds the saved request (see rd_request_load). An executor may keep files of its own there,
     * which last across restarts until the job ends; then only the result is kept. */
    const char *folder;
    const char *result_path;     /* where the whole answer must be, durably, when `run` succeeds */
    rd_computation *computation; /* checked, and not yet run */
    bool resumed;                /* an earlier life of the service accepted this job */
    const rd_monitor *monitor;
    /* Call it with the monitor's context when the work leaves its queue. */
    void (*started)(void *context);
    /* True when RD_CANCEL means that the service is stopping, not that the job is unwanted: work
     * that runs elsewhere may go on, to be picked up after the restart. */
    const atomic_bool *interrupted;
} rd_execution;

typedef struct rd_executor rd_executor;
struct rd_executor {
    bool (*accepts)(const rd_executor *executor, const rd_estimate *estimate);
    /* Called on the job's own thread; returns when the job has ended. Fills the result's media
     * type, extension and report. */
    rd_status (*run)(rd_executor *executor, const rd_execution *job, rd_result *result,
                     rd_error *err);
};
