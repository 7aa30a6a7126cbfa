/* The list of jobs: recovery, look-up, retention and shutdown. */
#include "operators/base/file.h"
#include "server/jobs/job.h"

#include <string.h>

static rd_status load_record(void *context, const char *id, const cJSON *record, rd_error *err) {
    rd_jobs *jobs = context;
    rd_job *job = NULL;
    RD_CHECK(rd_job_from_record(jobs, id, record, &job, err));
    job->next = jobs->newest;
    jobs->newest = job;
    rd_job_tidy(job);
    return RD_OK;
}

/* Call it under the lock. */
static rd_job **link_to(rd_jobs *jobs, const char *id) {
    rd_job **link = &jobs->newest;
    while (*link && strcmp((*link)->id, id) != 0)
        link = &(*link)->next;
    return link;
}

static bool owns_folder(void *jobs, const char *name) {
    return *link_to(jobs, name);
}

/* The oldest first, so that they reach the queue in their order. */
static rd_status resume(rd_jobs *jobs, rd_error *err) {
    size_t counts[RD_JOB_STATE_COUNT];
    rd_jobs_count(jobs, counts);
    rd_job **queued = calloc(counts[RD_JOB_QUEUED] + 1, sizeof(rd_job *));
    if (!queued)
        return rd_fail_memory(err);
    size_t count = 0;
    for (rd_job *job = jobs->newest; job; job = job->next)
        if (job->state == RD_JOB_QUEUED)
            queued[count++] = job;
    while (count > 0)
        rd_job_start(queued[--count]);
    free(queued);
    return RD_OK;
}

rd_status rd_jobs_open(const rd_jobs_options *options, rd_jobs **out, rd_error *err) {
    rd_jobs *jobs = NULL;
    RD_CHECK(RD_ALLOC(jobs, 1, err));
    jobs->options = *options;
    pthread_mutex_init(&jobs->keying, NULL);
    pthread_mutex_init(&jobs->recording, NULL);
    pthread_mutex_init(&jobs->lock, NULL);
    pthread_cond_init(&jobs->changed, NULL);
    rd_status st = RD_OK;
    RD_TRY(rd_database_each(options->directory->database, RD_JOB_RECORD, load_record, jobs, err));
    rd_folder_sweep(options->directory->jobs, owns_folder, jobs);
    RD_TRY(resume(jobs, err));
    *out = jobs;
    return RD_OK;
done:
    rd_jobs_close(jobs);
    return st;
}

size_t rd_jobs_interrupt(rd_jobs *jobs, bool running_too) {
    pthread_mutex_lock(&jobs->lock);
    for (rd_job *job = jobs->newest; job; job = job->next)
        if (running_too || job->state == RD_JOB_QUEUED || job->elsewhere)
            job->interrupted = true;
    const size_t at_work = jobs->threads;
    pthread_mutex_unlock(&jobs->lock);
    return at_work;
}

void rd_jobs_close(rd_jobs *jobs) {
    if (!jobs)
        return;
    rd_jobs_interrupt(jobs, true);
    pthread_mutex_lock(&jobs->lock);
    while (jobs->threads > 0)
        pthread_cond_wait(&jobs->changed, &jobs->lock);
    pthread_mutex_unlock(&jobs->lock);
    while (jobs->newest) {
        rd_job *job = jobs->newest;
        jobs->newest = job->next;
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
    if ((*out = *link_to(jobs, id)))
        (*out)->references++;
    pthread_mutex_unlock(&jobs->lock);
    if (*out)
        return RD_OK;
    return rd_fail(
        err, RD_ENOTFOUND, NULL,
        "there is no job '%.40s'; a job is kept for %g hours after it ends (--retention)", id,
        jobs->options.retention / 3600);
}

cJSON *rd_jobs_list(rd_jobs *jobs) {
    cJSON *list = cJSON_CreateArray();
    pthread_mutex_lock(&jobs->lock);
    for (const rd_job *job = jobs->newest; list && job; job = job->next)
        cJSON_AddItemToArray(list, rd_job_outline(job));
    pthread_mutex_unlock(&jobs->lock);
    return list;
}

void rd_jobs_count(rd_jobs *jobs, size_t counts[RD_JOB_STATE_COUNT]) {
    memset(counts, 0, RD_JOB_STATE_COUNT * sizeof *counts);
    pthread_mutex_lock(&jobs->lock);
    for (const rd_job *job = jobs->newest; job; job = job->next)
        counts[job->state]++;
    pthread_mutex_unlock(&jobs->lock);
}

/* The record goes first: a folder without one is swept at the next start. */
static rd_status forget(rd_job *job, rd_error *err) {
    rd_jobs *jobs = job->jobs;
    RD_CHECK(rd_database_delete(jobs->options.directory->database, RD_JOB_RECORD, job->id, err));
    pthread_mutex_lock(&jobs->lock);
    rd_job **link = link_to(jobs, job->id);
    if (*link) {
        *link = job->next;
        job->references--; /* the caller holds another */
    }
    pthread_mutex_unlock(&jobs->lock);
    rd_path_remove(job->folder);
    rd_job_tidy(job);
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

static rd_job *find_expired(rd_jobs *jobs) {
    const double ended_before = rd_wall_time() - jobs->options.retention;
    pthread_mutex_lock(&jobs->lock);
    rd_job *job = jobs->newest;
    while (job && !(rd_job_state_is_final(job->state) && job->finished < ended_before))
        job = job->next;
    if (job)
        job->references++;
    pthread_mutex_unlock(&jobs->lock);
    return job;
}

void rd_jobs_expire(rd_jobs *jobs) {
    rd_error ignored; /* the next call tries again */
    rd_status st = RD_OK;
    for (rd_job *job = NULL; st == RD_OK && (job = find_expired(jobs));) {
        st = rd_job_purge(job, &ignored);
        rd_job_release(job);
    }
}
