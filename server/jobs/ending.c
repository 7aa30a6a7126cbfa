/* How a job reaches a final state. */
#include "server/jobs/state.h"

#include "operators/base/clock.h"
#include "operators/text/json.h"
#include "server/store/wait.h"

#include <sys/stat.h>
#include <unistd.h>

static void show_state(rd_job *job, rd_job_state state) {
    rd_jobs *jobs = job->jobs;
    pthread_mutex_lock(&jobs->lock);
    jobs->counts[job->state]--;
    jobs->counts[state]++;
    job->state = state;
    if (rd_job_state_is_final(state)) {
        free(job->watch.iterations);
        free(job->watch.pixels);
        job->watch = (rd_job_watch){.progress = job->watch.progress, .latest = job->watch.latest};
    }
    pthread_cond_broadcast(&jobs->changed);
    pthread_mutex_unlock(&jobs->lock);
}

void rd_job_enter_state(rd_job *job, rd_job_state state) {
    rd_error ignored; /* the next start then finds the job unfinished */
    rd_job_update_record(job, state, &ignored);
    show_state(job, state);
}

static size_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

/* A result in a text format may be larger than what was booked for it. */
static rd_status book_what_stays(rd_job *job, rd_error *err) {
    const size_t bytes = size_of(job->result_path) + size_of(job->history_path);
    if (bytes <= job->disk_bytes)
        return RD_OK;
    RD_CHECK(rd_directory_reserve(job->jobs->options.directory, bytes - job->disk_bytes, err));
    job->disk_bytes = bytes;
    return RD_OK;
}

/* The name of output=NAME changes last, so that a job that fails leaves it as it was. */
static rd_status complete(rd_job *job, rd_error *err) {
    RD_CHECK(book_what_stays(job, err));
    if (!rd_json_get(job->outcome, "output"))
        return rd_job_update_record(job, RD_JOB_DONE, err);
    RD_CHECK(rd_pins_publish(job->pins, err));
    rd_job_update_record(job, RD_JOB_DONE, err); /* the result is safe even if this fails */
    return RD_OK;
}

static void add_error(cJSON *outcome, const rd_error *err) {
    cJSON *error = cJSON_AddObjectToObject(outcome, "error");
    cJSON_AddStringToObject(error, "detail", err->detail);
    if (*err->parameter)
        cJSON_AddStringToObject(error, "parameter", err->parameter);
}

static rd_job_state give_up(rd_job *job, rd_error *err) {
    const rd_job_state state = job->directive == RD_CANCEL ? RD_JOB_CANCELLED : RD_JOB_FAILED;
    cJSON_DeleteItemFromObjectCaseSensitive(job->outcome, "output");
    if (state == RD_JOB_FAILED)
        add_error(job->outcome, err);
    unlink(job->result_path); /* on a full disk, this makes room for the record */
    if (book_what_stays(job, err) != RD_OK)
        unlink(job->history_path);
    rd_job_update_record(job, state, err);
    return state;
}

static void announce(rd_job *job) {
    if (!job->jobs->options.ended)
        return;
    pthread_mutex_lock(&job->jobs->lock);
    cJSON *description = rd_job_outline(job);
    pthread_mutex_unlock(&job->jobs->lock);
    job->jobs->options.ended(description);
    cJSON_Delete(description);
}

void rd_job_conclude(rd_job *job, rd_status st, cJSON *outcome, rd_error *err) {
    rd_error unwritten;
    if (rd_job_write_history(job, rd_json_get(outcome, "info"), &unwritten) == RD_OK)
        cJSON_DeleteItemFromObjectCaseSensitive(outcome, "info");
    pthread_mutex_lock(&job->jobs->lock);
    job->outcome = outcome;
    job->finished = rd_wall_time();
    pthread_mutex_unlock(&job->jobs->lock);
    st = rd_directory_explain(st == RD_OK ? complete(job, err) : st, err);
    const rd_job_state state = st == RD_OK ? RD_JOB_DONE : give_up(job, err);
    rd_pins_free(job->pins, false);
    job->pins = NULL;
    show_state(job, state);
    rd_job_tidy(job);
    announce(job);
}

bool rd_job_wait(rd_job *job, double seconds) {
    const double deadline = rd_now() + seconds;
    pthread_mutex_lock(&job->jobs->lock);
    while (!rd_job_state_is_final(job->state) && rd_now() < deadline)
        rd_wait_until(&job->jobs->changed, &job->jobs->lock, deadline);
    const bool ended = rd_job_state_is_final(job->state);
    pthread_mutex_unlock(&job->jobs->lock);
    return ended;
}

rd_status rd_job_cancel(rd_job *job, rd_error *err) {
    rd_status st = RD_OK;
    pthread_mutex_lock(&job->jobs->recording);
    const rd_job_state state = rd_job_get_state(job);
    if (!rd_job_state_is_final(state)) {
        job->directive = RD_CANCEL;
        if (rd_runner_withdraw(job->jobs->options.runner, &job->ticket))
            rd_job_conclude(job, RD_ECANCELLED, NULL, err);
        else
            st = rd_job_update_record(job, state, err);
    }
    pthread_mutex_unlock(&job->jobs->recording);
    return st;
}

rd_status rd_job_stop(rd_job *job, rd_error *err) {
    if (rd_job_get_state(job) == RD_JOB_QUEUED)
        return rd_fail(err, RD_ECONFLICT, NULL,
                       "the job has not started, so there is nothing to keep; DELETE cancels it");
    int going_on = RD_CONTINUE;
    atomic_compare_exchange_strong(&job->directive, &going_on, RD_STOP_AND_KEEP);
    return RD_OK;
}
