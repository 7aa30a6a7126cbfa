/* Background jobs. One is on disk before it is accepted, and runs again after a crash. Everything
 * here may be used from any thread. */
#pragma once

#include "server/jobs/executor.h"
#include "server/jobs/keep.h"
#include "server/jobs/runner.h"

typedef struct rd_jobs rd_jobs;
typedef struct rd_job rd_job;

typedef enum {
    RD_JOB_QUEUED,
    RD_JOB_RUNNING,
    RD_JOB_DONE, /* this and those below are final */
    RD_JOB_FAILED,
    RD_JOB_CANCELLED,
    RD_JOB_STATE_COUNT
} rd_job_state;

extern const char *const rd_job_state_names[]; /* NULL-terminated */

typedef struct {
    const rd_task_env *env;
    rd_directory *directory;
    rd_runner *runner;
    rd_records *records;
    rd_executor *executor; /* or NULL */
    size_t max_queue;
    int max_attempts;
    double retention; /* seconds for which an ended job is kept */
} rd_jobs_options;

/* Starts again the jobs that had not ended. */
rd_status rd_jobs_open(const rd_jobs_options *options, rd_jobs **out, rd_error *err);
/* Interrupts what still runs, and waits for it. */
void rd_jobs_close(rd_jobs *jobs);
/* Leaves the queued jobs and the executor's, or all, for the next start; gives the number that are
 * still at work. */
size_t rd_jobs_interrupt(rd_jobs *jobs, bool running_too);
/* Removes the jobs that are past their retention. */
void rd_jobs_expire(rd_jobs *jobs);

/* Takes over the request, even on failure. With an idempotency key (or NULL) that was used before,
 * gives that earlier job, and sets *repeated. */
rd_status rd_jobs_submit(rd_jobs *jobs, rd_request *request, const char *key, rd_job **out,
                         bool *repeated, rd_error *err);
rd_status rd_jobs_find(rd_jobs *jobs, const char *id, rd_job **out, rd_error *err);
/* Descriptions without `info`, the newest first; NULL when memory runs out. */
cJSON *rd_jobs_list(rd_jobs *jobs);
void rd_jobs_count(rd_jobs *jobs, size_t counts[RD_JOB_STATE_COUNT]);
/* For each job that submit or find gave. */
void rd_job_release(rd_job *job);

const char *rd_job_id(const rd_job *job);
rd_job_state rd_job_get_state(rd_job *job);
cJSON *rd_job_describe(rd_job *job);
rd_kept rd_job_get_kept(rd_job *job);
/* Waits at most this long for the job to end, and says whether it has. */
bool rd_job_wait(rd_job *job, double seconds);
/* Does nothing to a job that has ended. */
rd_status rd_job_cancel(rd_job *job, rd_error *err);
/* Ends an iterative method early, with the present iterate as the result. */
rd_status rd_job_stop(rd_job *job, rd_error *err);
/* Removes a job that has ended, with its result. */
rd_status rd_job_purge(rd_job *job, rd_error *err);

/* All of it is borrowed from the job. */
typedef struct {
    const char *path, *media_type, *extension, *server_timing;
    const char *array; /* the name that holds the result, or NULL */
    const cJSON *info;
} rd_job_result;

/* RD_ECONFLICT unless the job is done. */
rd_status rd_job_get_result(rd_job *job, rd_job_result *result, rd_error *err);

typedef struct {
    int iteration;
    double residual, objective;
} rd_iteration;

/* Steps through the iterations so far, of which only the latest thousands are kept. Start *cursor
 * at 0. */
bool rd_job_next_iteration(rd_job *job, size_t *cursor, rd_iteration *next);
/* Asks for a picture of the work so far, and waits at most this long for a fresh one. Gives the
 * latest, as float32 pixels that the caller frees, or NULL when there is none. */
float *rd_job_preview(rd_job *job, double seconds, rd_space *space);
