/* The list of jobs: recovery, look-up, retention and shutdown. */
#include "server/jobs/state.h"

#include "operators/base/file.h"

#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static int by_id(const void *a, const void *b) {
    return strcmp(((const rd_job *)a)->id, ((const rd_job *)b)->id);
}

static int by_key(const void *a, const void *b) {
    return strcmp(((const rd_job *)a)->key, ((const rd_job *)b)->key);
}

/* Call it under the lock. */
static rd_job *with_id(const rd_jobs *jobs, const char *id) {
    if (!rd_is_id(id, ""))
        return NULL;
    rd_job wanted;
    memcpy(wanted.id, id, sizeof wanted.id);
    rd_job **found = tfind(&wanted, &jobs->by_id, by_id);
    return found ? *found : NULL;
}

rd_job *rd_jobs_with_same_key(const rd_job *job) {
    rd_job **found = tfind(job, &job->jobs->by_key, by_key);
    return found ? *found : NULL;
}

rd_status rd_jobs_add(rd_job *job, rd_error *err) {
    rd_jobs *jobs = job->jobs;
    if (!tsearch(job, &jobs->by_id, by_id) || (job->key && !tsearch(job, &jobs->by_key, by_key))) {
        tdelete(job, &jobs->by_id, by_id);
        return rd_fail_memory(err);
    }
    TAILQ_INSERT_TAIL(&jobs->all, job, link);
    jobs->counts[job->state]++;
    job->is_listed = true;
    job->references++;
    return RD_OK;
}

void rd_jobs_remove(rd_job *job) {
    rd_jobs *jobs = job->jobs;
    if (!job->is_listed)
        return;
    tdelete(job, &jobs->by_id, by_id);
    if (job->key)
        tdelete(job, &jobs->by_key, by_key);
    TAILQ_REMOVE(&jobs->all, job, link);
    jobs->counts[job->state]--;
    job->is_listed = false;
    job->references--; /* the caller holds another */
}

static rd_status load_record(void *context, const char *id, const cJSON *record, rd_error *err) {
    rd_job *job = NULL;
    RD_CHECK(rd_job_from_record(context, id, record, &job, err));
    const rd_status st = rd_jobs_add(job, err);
    rd_job_release(job);
    return st;
}

/* A result without a record shows that the database has lost something, so it stays for as long as
 * its job would have. */
static bool keeps_folder(void *context, const char *name) {
    const rd_jobs *jobs = context;
    if (with_id(jobs, name))
        return true;
    char path[PATH_MAX];
    struct stat result;
    snprintf(path, sizeof path, "%s/%s/" RD_JOB_RESULT_FILE, jobs->options.directory->jobs, name);
    return stat(path, &result) == 0 &&
           (double)result.st_mtime + jobs->options.retention > rd_wall_time();
}

static void resume(rd_jobs *jobs) {
    rd_error ignored;
    rd_job *job = NULL;
    pthread_mutex_lock(&jobs->recording);
    TAILQ_FOREACH(job, &jobs->all, link) {
        rd_job_tidy(job);
        if (job->state != RD_JOB_QUEUED)
            continue;
        /* What the executor has is cancelled by the executor. */
        if (job->directive == RD_CANCEL && !job->ticket.demand.elsewhere)
            rd_job_conclude(job, RD_ECANCELLED, NULL, &ignored);
        else
            rd_job_enqueue(job);
    }
    pthread_mutex_unlock(&jobs->recording);
}

rd_status rd_jobs_open(const rd_jobs_options *options, rd_jobs **out, rd_error *err) {
    rd_jobs *jobs = NULL;
    RD_CHECK(RD_ALLOC(jobs, 1, err));
    jobs->options = *options;
    TAILQ_INIT(&jobs->all);
    pthread_mutex_init(&jobs->keying, NULL);
    pthread_mutex_init(&jobs->recording, NULL);
    pthread_mutex_init(&jobs->lock, NULL);
    pthread_cond_init(&jobs->changed, NULL);
    const rd_status st =
        rd_database_each(options->directory->database, RD_JOB_RECORD, load_record, jobs, err);
    if (st != RD_OK) {
        rd_jobs_close(jobs);
        return st;
    }
    rd_store_sweep(options->store);
    rd_folder_sweep(options->directory->jobs, keeps_folder, jobs);
    resume(jobs);
    *out = jobs;
    return RD_OK;
}

size_t rd_jobs_interrupt(rd_jobs *jobs, bool running_too) {
    rd_job *job = NULL;
    rd_runner_hold_jobs(jobs->options.runner);
    pthread_mutex_lock(&jobs->lock);
    TAILQ_FOREACH(job, &jobs->all, link) {
        if (running_too || job->state == RD_JOB_QUEUED || job->elsewhere)
            job->interrupted = true;
    }
    const size_t at_work = jobs->threads;
    pthread_mutex_unlock(&jobs->lock);
    return at_work;
}

static void leave_alone(void *job) {
    (void)job;
}

void rd_jobs_close(rd_jobs *jobs) {
    if (!jobs)
        return;
    rd_jobs_interrupt(jobs, true);
    pthread_mutex_lock(&jobs->lock);
    while (jobs->threads > 0)
        pthread_cond_wait(&jobs->changed, &jobs->lock);
    pthread_mutex_unlock(&jobs->lock);
    tdestroy(jobs->by_id, leave_alone);
    tdestroy(jobs->by_key, leave_alone);
    for (rd_job *job = TAILQ_FIRST(&jobs->all), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, link);
        rd_runner_withdraw(jobs->options.runner, &job->ticket);
        rd_pins_free(job->pins, true);
        job->pins = NULL;
        rd_job_release(job);
    }
    pthread_cond_destroy(&jobs->changed);
    pthread_mutex_destroy(&jobs->lock);
    pthread_mutex_destroy(&jobs->recording);
    pthread_mutex_destroy(&jobs->keying);
    free(jobs);
}

rd_status rd_jobs_find(rd_jobs *jobs, const char *id, rd_job **out, rd_error *err) {
    pthread_mutex_lock(&jobs->lock);
    if ((*out = with_id(jobs, id)))
        (*out)->references++;
    pthread_mutex_unlock(&jobs->lock);
    if (*out)
        return RD_OK;
    return rd_fail(
        err, RD_ENOTFOUND, NULL,
        "there is no job '%.40s'; a job is kept for %g hours after it ends (--retention)", id,
        jobs->options.retention / 3600);
}

static bool matches(const rd_job *job, const rd_job_filter *filter) {
    return job->created < filter->before && (filter->states >> job->state & 1) &&
           (!filter->label || strcmp(filter->label, rd_record_text(job->subject, "label")) == 0);
}

cJSON *rd_jobs_list(rd_jobs *jobs, const rd_job_filter *filter, double *next) {
    cJSON *list = cJSON_CreateArray();
    const rd_job *job = NULL;
    size_t count = 0;
    double oldest = 0;
    pthread_mutex_lock(&jobs->lock);
    TAILQ_FOREACH_REVERSE(job, &jobs->all, rd_job_list, link) {
        if (!matches(job, filter))
            continue;
        if (!list || count++ == filter->limit)
            break;
        cJSON_AddItemToArray(list, rd_job_outline(job));
        oldest = job->created;
    }
    pthread_mutex_unlock(&jobs->lock);
    *next = job ? oldest : 0;
    return list;
}

void rd_jobs_count(rd_jobs *jobs, size_t counts[RD_JOB_STATE_COUNT]) {
    pthread_mutex_lock(&jobs->lock);
    memcpy(counts, jobs->counts, sizeof jobs->counts);
    pthread_mutex_unlock(&jobs->lock);
}

/* The record goes first: a folder without one is swept at a later start. */
static rd_status forget(rd_job *job, rd_error *err) {
    rd_jobs *jobs = job->jobs;
    RD_CHECK(rd_database_delete(jobs->options.directory->database, RD_JOB_RECORD, job->id, err));
    rd_path_remove(job->folder);
    rd_job_tidy(job);
    pthread_mutex_lock(&jobs->lock);
    rd_jobs_remove(job);
    pthread_mutex_unlock(&jobs->lock);
    return RD_OK;
}

rd_status rd_job_purge(rd_job *job, rd_error *err) {
    if (!rd_job_state_is_final(rd_job_get_state(job)))
        return rd_fail(err, RD_ECONFLICT, "purge", "the job has not ended yet; ask again shortly");
    pthread_mutex_lock(&job->jobs->recording);
    const rd_status st = forget(job, err);
    pthread_mutex_unlock(&job->jobs->recording);
    return st;
}

/* A job ends after it is created, so the search stops at the first that is young enough. */
static rd_job *find_expired(rd_jobs *jobs) {
    const double limit = rd_wall_time() - jobs->options.retention;
    rd_job *expired = NULL;
    pthread_mutex_lock(&jobs->lock);
    for (rd_job *job = TAILQ_FIRST(&jobs->all); job && !expired && job->created < limit;
         job = TAILQ_NEXT(job, link))
        if (rd_job_state_is_final(job->state) && job->finished < limit) {
            expired = job;
            job->references++;
        }
    pthread_mutex_unlock(&jobs->lock);
    return expired;
}

void rd_jobs_tick(rd_jobs *jobs) {
    rd_error ignored; /* the next call tries again */
    rd_status st = RD_OK;
    rd_runner_retry(jobs->options.runner);
    for (rd_job *job = NULL; st == RD_OK && (job = find_expired(jobs));) {
        st = rd_job_purge(job, &ignored);
        rd_job_release(job);
    }
}
