/* Decides when work may start on this machine's devices: when its line has a free place, and host
 * and device have the memory. Quick work, other plain requests and background jobs wait in separate
 * lines, so that none is held up by a longer kind. Everything here may be used from any thread. */
#pragma once

#include "operators/operations/computation.h"

#include <sys/queue.h>

typedef struct rd_runner rd_runner;

typedef struct {
    size_t memory;    /* for all running work together */
    size_t workers;   /* background jobs at a time */
    size_t max_queue; /* plain requests that may wait */
} rd_runner_options;

/* What a piece of work needs while it runs. */
typedef struct {
    size_t memory;        /* of the host */
    size_t device_memory; /* on each device that it uses */
    bool all_devices;
    bool elsewhere; /* it runs on a cluster, and is only watched from here */
    double updates; /* voxels x views x passes */
} rd_demand;

static inline rd_demand rd_demand_of(const rd_estimate *estimate) {
    return (rd_demand){estimate->memory_bytes, estimate->device_bytes, estimate->uses_all_devices,
                       false, estimate->updates};
}

typedef enum {
    RD_LINE_QUICK,
    RD_LINE_PLAIN,
    RD_LINE_BACKGROUND,
    RD_LINE_ELSEWHERE,
    RD_LINE_COUNT
} rd_waiting_line;

/* A place in a line, and then on a device. */
typedef struct rd_ticket {
    rd_demand demand;
    double submitted;           /* as rd_wall_time counts; the earliest goes first */
    const rd_device *preferred; /* holds the input; or NULL */
    /* For a background job: starts its thread, and says whether it could. The runner's lock is held
     * meanwhile. */
    bool (*start)(void *context);
    void *context;

    /* The runner sets these. */
    size_t device; /* a position among the devices in use */
    rd_waiting_line line;
    bool is_waiting;
    TAILQ_ENTRY(rd_ticket) link;
} rd_ticket;

typedef struct {
    size_t waiting, running, memory;
} rd_runner_counts;

rd_status rd_runner_new(const rd_runtime *runtime, const rd_runner_options *options,
                        rd_runner **out, rd_error *err);
void rd_runner_free(rd_runner *runner);

/* For a plain request: returns when it may start. The monitor can cancel the wait. */
rd_status rd_runner_wait(rd_runner *runner, rd_ticket *ticket, const rd_monitor *monitor,
                         rd_error *err);
/* For a background job: returns at once, and `start` is called when its turn comes. */
void rd_runner_enqueue(rd_runner *runner, rd_ticket *ticket);
/* Takes a ticket out of its line; false if it was not waiting. */
bool rd_runner_withdraw(rd_runner *runner, rd_ticket *ticket);
/* Call it when work that has started ends. */
void rd_runner_leave(rd_runner *runner, const rd_ticket *ticket);
/* Tries again the jobs for which no thread could be started. */
void rd_runner_retry(rd_runner *runner);
/* Starts no more background jobs. */
void rd_runner_hold_jobs(rd_runner *runner);

rd_runner_counts rd_runner_get_counts(rd_runner *runner);
/* How many tickets have started on the device at this position. */
size_t rd_runner_started_on(rd_runner *runner, size_t position);
