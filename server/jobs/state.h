/* The insides of jobs, as the files of this folder share them. */
#pragma once

#include "operators/base/hash.h"
#include "server/jobs/jobs.h"
#include "server/store/pins.h"

#include <pthread.h>

#define RD_JOB_RECORD "job"
#define RD_JOB_RESULT_FILE "result"
#define RD_JOB_HISTORY_FILE "history.json"

typedef struct {
    double iteration, residual, objective;
} rd_job_iteration;

/* What the running work has reported. */
typedef struct {
    double progress;
    rd_label notice; /* why it does not go on */
    /* The first report of progress. Time left is judged from there, which leaves set-up out. */
    double first_progress, first_at;
    rd_job_iteration latest;
    rd_job_iteration *iterations; /* the latest ones, until the job ends */
    size_t iteration_count, iterations_dropped;
    float *pixels;
    rd_space picture;
    size_t pictures;
    bool wants_picture;
} rd_job_watch;

struct rd_job {
    rd_jobs *jobs;
    char id[RD_ID_SIZE], operation[32];
    char *folder, *result_path, *history_path;
    char *key;             /* the Idempotency-Key, or NULL */
    rd_digest fingerprint; /* of the request, if it has a key */
    rd_digest files;       /* of those that it reads under --data-root */
    cJSON *subject;        /* what tells the job from others: its label and its input */
    double created;        /* later than that of every job before it */
    atomic_size_t references;
    atomic_int directive;
    atomic_bool interrupted;

    /* Changed only by the job's thread while it has one, and then under `recording`. */
    rd_ticket ticket;
    rd_pins *pins; /* until the job ends */
    rd_named_arrays arrays;
    rd_request *request;
    rd_computation *computation;
    bool resumed;              /* it was accepted before the service last started */
    bool is_priced;            /* the ticket's demand was worked out since then */
    size_t disk_bytes;         /* booked against the quota */
    atomic_size_t state_bytes; /* likewise, for its solver's states while it runs */

    /* Under the jobs' lock. */
    TAILQ_ENTRY(rd_job) link;
    bool is_listed;
    bool elsewhere; /* with the executor, so it goes on while the service is down */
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
    pthread_mutex_t lock;      /* taken after the runner's */
    pthread_cond_t changed;
    TAILQ_HEAD(rd_job_list, rd_job) all; /* the oldest first */
    void *by_id, *by_key;                /* tsearch trees */
    size_t counts[RD_JOB_STATE_COUNT];
    size_t threads;
};

static inline bool rd_job_state_is_final(rd_job_state state) {
    return state >= RD_JOB_DONE;
}

/* job.c */
rd_status rd_job_new(rd_jobs *jobs, const char *id, rd_job **out, rd_error *err);
/* The description without `info`. Call it under the jobs' lock. */
cJSON *rd_job_outline(const rd_job *job);
/* Removes what an ended job no longer needs, and counts the rest against the quota. */
void rd_job_tidy(rd_job *job);

/* job_record.c; the writers need `recording`. */
rd_status rd_job_from_record(rd_jobs *jobs, const char *id, const cJSON *record, rd_job **out,
                             rd_error *err);
rd_status rd_job_add_record(rd_job *job, rd_error *err);
rd_status rd_job_update_record(rd_job *job, rd_job_state state, rd_error *err);

/* jobs.c; call them under the jobs' lock. The list holds a reference. */
rd_status rd_jobs_add(rd_job *job, rd_error *err);
void rd_jobs_remove(rd_job *job);
/* The job with this one's key, or NULL. */
rd_job *rd_jobs_with_same_key(const rd_job *job);

/* running.c */
/* Puts the job in line; it gets a thread when its turn comes. Call it under `recording`. */
void rd_job_enqueue(rd_job *job);
/* Makes the job's computation from its request and its pins. */
rd_status rd_job_open(rd_job *job, rd_error *err);
rd_demand rd_job_demand(const rd_job *job);

/* ending.c; call them under `recording`. */
/* Records the state, and shows it even if that fails. */
void rd_job_enter_state(rd_job *job, rd_job_state state);
/* Ends the job with this status, and takes over the outcome. */
void rd_job_conclude(rd_job *job, rd_status st, cJSON *outcome, rd_error *err);

/* watch.c */
rd_monitor rd_job_monitor(rd_job *job);
/* Adds progress, time left and the latest iteration. Call it under the jobs' lock. */
void rd_job_add_progress(const rd_job *job, cJSON *description);
/* Writes the report and the iterations to the job's folder, to be read when they are asked for. */
rd_status rd_job_write_history(rd_job *job, cJSON *info, rd_error *err);
