/* One background job. Everything here may be used from any thread. */
#pragma once

#include "server/jobs/keep.h"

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

/* Gives up the reference that rd_jobs_submit or rd_jobs_find gave. */
void rd_job_release(rd_job *job);

const char *rd_job_id(const rd_job *job);
rd_job_state rd_job_get_state(rd_job *job);
/* NULL when memory runs out. */
cJSON *rd_job_describe(rd_job *job);
rd_kept rd_job_get_kept(rd_job *job);
/* Waits at most this long for the job to end, and says whether it has. */
bool rd_job_wait(rd_job *job, double seconds);
/* Does nothing to a job that has ended. */
rd_status rd_job_cancel(rd_job *job, rd_error *err);
/* Ends an iterative method early, with the present iterate as the result. */
rd_status rd_job_stop(rd_job *job, rd_error *err);

/* All of it is borrowed from the job. */
typedef struct {
    const char *path, *media_type, *extension, *server_timing;
    const char *output; /* where output= put the result, or NULL */
    const char *file;   /* or where output=file: did */
} rd_job_result;

/* RD_ECONFLICT unless the job is done. */
rd_status rd_job_get_result(rd_job *job, rd_job_result *result, rd_error *err);
/* The report of a job that has ended, which the caller deletes; or NULL. */
cJSON *rd_job_info(rd_job *job);

/* A list of [iteration, residual, objective] from *cursor on, which it advances; start it at 0.
 * Only the latest thousands are kept. NULL stands for an empty list. */
cJSON *rd_job_iterations(rd_job *job, size_t *cursor);
/* Asks for a picture of the work so far, and waits at most this long for a fresh one. Gives the
 * latest, as float32 pixels that the caller frees, or NULL when there is none. */
float *rd_job_preview(rd_job *job, double seconds, rd_space *space);
