/* The insides of jobs.h. */
#pragma once

#include "operators/base/hash.h"
#include "server/jobs/jobs.h"

#include <pthread.h>

#define RD_JOB_RECORD "job"
#define RD_JOB_RESULT_FILE "result"

/* What the monitor has heard; it does not outlast the process. */
typedef struct {
    double progress;
    /* The first report of progress. Time left is judged from there, which leaves set-up out. */
    double first_progress, first_at;
    rd_iteration *iterations; /* the latest ones */
    size_t iteration_count, iterations_dropped;
    float *pixels;
    rd_space picture;
    size_t pictures;
    bool wants_picture;
} rd_job_watch;

struct rd_job {
    rd_jobs *jobs;
    char id[25], operation[32];
    char *folder, *result_path;
    char *key; /* or NULL */
    rd_digest fingerprint;
    double created;
    atomic_int directive;
    atomic_bool interrupted;
    atomic_bool elsewhere; /* with the executor, so it goes on while the service is down */

    /* Only the job's thread uses these once it has started. */
    rd_request *request;
    rd_task *task;
    bool resumed;
    size_t disk_bytes;

    /* Under the jobs' lock. */
    rd_job *next;
    size_t references;
    rd_job_state state;
    int attempts;
    double started, finished;
    cJSON *outcome; /* set before a final state, and never changed after it */
    rd_job_watch watch;
};

struct rd_jobs {
    rd_jobs_options options;
    pthread_mutex_t keying;    /* held by a submission with a key; taken first */
    pthread_mutex_t recording; /* keeps records in the order of the changes; taken second */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    rd_job *newest;
    size_t threads;
};

static inline bool rd_job_state_is_final(rd_job_state state) {
    return state >= RD_JOB_DONE;
}

/* job.c */
rd_status rd_job_new(rd_jobs *jobs, const char *id, rd_job **out, rd_error *err);
rd_status rd_job_from_record(rd_jobs *jobs, const char *id, const cJSON *record, rd_job **out,
                             rd_error *err);
/* Writes the record with this state, and only then shows the state. Call it under `recording`. */
rd_status rd_job_record(rd_job *job, rd_job_state state, rd_error *err);
/* Call it under the jobs' lock. */
cJSON *rd_job_outline(const rd_job *job);
/* Removes what an ended job no longer needs, and counts the rest against the quota. */
void rd_job_tidy(rd_job *job);

/* life.c */
/* Starts the job's thread; if it cannot, the job fails. */
void rd_job_start(rd_job *job);

/* watch.c */
rd_monitor rd_job_monitor(rd_job *job);
/* Adds progress, time left and the latest iteration. Call it under the jobs' lock. */
void rd_job_add_progress(const rd_job *job, cJSON *description);
