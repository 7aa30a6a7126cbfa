/* No fast kernel is trusted on a driver that it has not met. A trial runs it on a small problem
 * whose answer is known another way. The verdict is kept in memory, and on disk beside the programs
 * for as long as the driver and the kernels stay the same. */
#pragma once

#include "operators/base/space.h"
#include "operators/runtime/buffer.h"

typedef struct {
    char fault[256]; /* what is wrong with the kernel; empty if it passed */
} rd_verdict;

typedef struct {
    const char *name; /* tells it from every other trial */
    /* Runs on a queue of its own, which reports a single compute unit, so that a small problem gets
     * the tiles of a large one. A kernel that fails is a verdict; an error means that there is
     * none. */
    rd_status (*run)(void *context, rd_queue *queue, rd_verdict *verdict, rd_error *err);
    void *context;
} rd_trial;

typedef rd_status rd_judge_fn(rd_queue *queue, const rd_trial *trial, rd_verdict *verdict,
                              rd_error *err);
/* The verdict for the queue's device; the trial runs only if there is none yet. */
rd_judge_fn rd_trial_verdict;
/* For `radond doctor`: runs the trial, and replaces the verdict. */
rd_judge_fn rd_trial_repeat;

/* Hears of each trial that `radond doctor` has repeated. */
typedef struct {
    void (*note)(void *context, const char *name, const rd_verdict *verdict);
    void *context;
} rd_trial_log;

/* For a trial: takes the status of the kernel under test. One that blames the kernel, such as a
 * failed build, becomes the verdict and gives RD_OK. */
rd_status rd_verdict_blame(rd_verdict *verdict, rd_status status, const rd_error *err);
/* For a trial: compares `count` reals of type `dtype` with the values that are right. */
rd_status rd_verdict_compare(rd_verdict *verdict, rd_queue *queue, rd_buffer *actual,
                             rd_dtype dtype, const double *expected, size_t count, double tolerance,
                             rd_error *err);
/* For a trial: reads `count` reals as doubles, which the caller frees, even after a failure. */
rd_status rd_trial_read(rd_queue *queue, rd_buffer *buffer, rd_dtype dtype, size_t count,
                        double **values, rd_error *err);

/* Tells the queue's report, once however often it is called, that slower kernels are in use. */
void rd_queue_warn_of_slower_kernels(const rd_queue *queue);
