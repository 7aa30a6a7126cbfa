/* Background jobs. One is on disk before it is accepted, and runs again after a crash. Everything
 * here may be used from any thread. */
#pragma once

#include "server/jobs/executor.h"
#include "server/jobs/job.h"
#include "server/jobs/runner.h"
#include "server/store/arrays.h"
#include "server/store/directory.h"

typedef struct rd_jobs rd_jobs;

typedef struct {
    const rd_engine *engine;
    rd_store *store;
    rd_directory *directory;
    rd_runner *runner;
    rd_records *records;
    rd_executor *executor; /* or NULL */
    size_t max_queue;
    int max_attempts;
    double resume_interval; /* seconds */
    double retention;       /* seconds for which an ended job is kept */
    /* Optional. Gets the description of each job that ends, without its `info`. */
    void (*ended)(const cJSON *description);
} rd_jobs_options;

/* Queues again the jobs that had not ended, and sweeps the data directory. */
rd_status rd_jobs_open(const rd_jobs_options *options, rd_jobs **out, rd_error *err);
/* Interrupts what still runs, and waits for it. */
void rd_jobs_close(rd_jobs *jobs);
/* Leaves the queued jobs and the executor's, or all, for the next start; gives the number that are
 * still at work. */
size_t rd_jobs_interrupt(rd_jobs *jobs, bool running_too);
/* Removes the jobs that are past their retention. Call it a few times a second. */
void rd_jobs_tick(rd_jobs *jobs);

/* Takes over the request, even on failure. With an idempotency key (or NULL) that was used before,
 * gives that earlier job, and sets *repeated. */
rd_status rd_jobs_submit(rd_jobs *jobs, rd_request *request, const char *key, rd_job **out,
                         bool *repeated, rd_error *err);
rd_status rd_jobs_find(rd_jobs *jobs, const char *id, rd_job **out, rd_error *err);
/* Removes a job that has ended, with its result. */
rd_status rd_job_purge(rd_job *job, rd_error *err);

typedef struct {
    unsigned states;   /* a bit for each state that is wanted */
    const char *label; /* or NULL for any */
    double before;     /* only jobs that were accepted earlier, in seconds since 1970 */
    size_t limit;
} rd_job_filter;

/* Descriptions without `info`, the newest first; NULL when memory runs out. *next is the `before`
 * of the next page, or 0 if this one is the last. */
cJSON *rd_jobs_list(rd_jobs *jobs, const rd_job_filter *filter, double *next);
void rd_jobs_count(rd_jobs *jobs, size_t counts[RD_JOB_STATE_COUNT]);
