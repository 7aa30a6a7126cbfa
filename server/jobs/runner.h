/* Runs tasks on this machine's devices, each when there is a free worker and enough memory. Quick
 * tasks, other plain requests and background jobs wait in separate lines, so that none of them is
 * held up by a longer kind. Everything here may be used from any thread. */
#pragma once

#include "server/task/task.h"

typedef struct rd_runner rd_runner;

typedef struct {
    size_t memory;    /* for all running tasks together */
    size_t workers;   /* background jobs at a time */
    size_t max_queue; /* plain requests that may wait */
} rd_runner_options;

typedef struct {
    rd_task *task;
    rd_run_options options; /* the runner sets `first_device` and `is_long` */
    double submitted;       /* as rd_wall_time counts; the earliest goes first */
    bool background;
    void (*started)(void *context); /* optional; gets the monitor's context */
} rd_work;

typedef struct {
    size_t waiting, running, memory;
} rd_runner_counts;

rd_status rd_runner_new(const rd_task_env *env, const rd_runner_options *options, rd_runner **out,
                        rd_error *err);
void rd_runner_free(rd_runner *runner);
/* Waits its turn, then runs the task on the calling thread. The monitor can cancel the wait. */
rd_status rd_runner_run(rd_runner *runner, const rd_work *work, rd_result *result, rd_error *err);
rd_runner_counts rd_runner_get_counts(rd_runner *runner);
/* How many tasks have started on the device at this position. */
size_t rd_runner_started_on(rd_runner *runner, size_t position);
