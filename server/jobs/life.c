/* A job's thread, from the queue to a final state. */
#include "server/jobs/job.h"

#include "operators/base/clock.h"
#include "operators/text/json.h"
#include "server/store/wait.h"

#include <unistd.h>

static void mark_started(void *context) {
    rd_job *job = context;
    rd_error ignored;
    pthread_mutex_lock(&job->jobs->recording);
    pthread_mutex_lock(&job->jobs->lock);
    job->attempts++;
    job->started = rd_wall_time();
    pthread_mutex_unlock(&job->jobs->lock);
    rd_job_record(job, RD_JOB_RUNNING, &ignored);
    pthread_mutex_unlock(&job->jobs->recording);
}

/* A restart lets go of the snapshots that a job held, and other data would give a wrong result. */
static rd_status check_inputs_unchanged(const rd_job *job, rd_error *err) {
    static const char *const naming[] = {"input", "start", "weights", "flat", "dark"};
    for (size_t i = 0; i < RD_COUNT(naming); i++) {
        const char *name = rd_settings_get(rd_task_settings(job->task), naming[i]);
        if (name && rd_store_written_at(job->jobs->options.env->store, name) > job->created)
            return rd_fail(err, RD_ECONFLICT, naming[i],
                           "the service restarted, and the array '%s' has changed since this job "
                           "was accepted; submit the job again",
                           name);
    }
    return RD_OK;
}

static rd_status reopen(rd_job *job, rd_error *err) {
    const rd_jobs_options *options = &job->jobs->options;
    if (job->attempts >= options->max_attempts)
        return rd_fail(err, RD_EINTERNAL, NULL,
                       "the service stopped during each of this job's %d runs, the limit of "
                       "--max-attempts",
                       job->attempts);
    RD_CHECK(rd_request_load(job->folder, &job->request, err));
    RD_CHECK(rd_task_new(options->env, job->request, &job->task, err));
    return check_inputs_unchanged(job, err);
}

static rd_status execute(rd_job *job, rd_result *result, rd_error *err) {
    const rd_jobs_options *options = &job->jobs->options;
    const rd_monitor monitor = rd_job_monitor(job);
    const rd_task_estimate estimate = rd_task_get_estimate(job->task);
    if (options->executor && options->executor->accepts(options->executor, &estimate)) {
        job->elsewhere = true;
        const rd_execution execution = {.id = job->id,
                                        .folder = job->folder,
                                        .result_path = job->result_path,
                                        .task = job->task,
                                        .resumed = job->resumed,
                                        .monitor = &monitor,
                                        .started = mark_started,
                                        .interrupted = &job->interrupted};
        return options->executor->run(options->executor, &execution, result, err);
    }
    const rd_work work = {
        .task = job->task,
        .options = {.monitor = &monitor, .path = job->result_path, .durable = true},
        .submitted = job->created,
        .background = true,
        .started = mark_started};
    return rd_runner_run(options->runner, &work, result, err);
}

static void add_findings(const rd_job *job, const rd_result *result, cJSON *outcome) {
    const rd_kept kept = rd_keep_records(job->jobs->options.records, result);
    if (*kept.capture)
        cJSON_AddStringToObject(outcome, "capture", kept.capture);
    if (*kept.profile)
        cJSON_AddStringToObject(outcome, "profile", kept.profile);
    if (outcome)
        cJSON_AddItemToObject(outcome, "info", rd_result_info(result));
}

/* Fills the outcome with what the run has to tell. */
static rd_status run(rd_job *job, cJSON *outcome, rd_error *err) {
    rd_status st = RD_OK;
    rd_result result = {0};
    if (job->resumed)
        RD_TRY(reopen(job, err));
    RD_TRY(execute(job, &result, err));
    const char *output = rd_settings_get(rd_task_settings(job->task), "output");
    if (output) {
        RD_TRY(rd_store_flush(job->jobs->options.env->store, output, err));
        cJSON_AddStringToObject(outcome, "output", output);
    }
    RD_TRY(rd_json_set(outcome, "media_type", cJSON_CreateString(result.media_type), err));
    cJSON_AddStringToObject(outcome, "extension", result.extension);
    cJSON_AddStringToObject(outcome, "server_timing", result.server_timing);
    if (job->directive == RD_STOP_AND_KEEP)
        cJSON_AddTrueToObject(outcome, "stopped");
done:
    add_findings(job, &result, outcome);
    rd_result_free(&result);
    return st;
}

/* Takes over the outcome. */
static void conclude(rd_job *job, rd_status st, cJSON *outcome, rd_error *err) {
    rd_jobs *jobs = job->jobs;
    pthread_mutex_lock(&jobs->recording);
    pthread_mutex_lock(&jobs->lock);
    job->outcome = outcome;
    job->finished = rd_wall_time();
    pthread_mutex_unlock(&jobs->lock);
    if (st != RD_OK || rd_job_record(job, RD_JOB_DONE, err) != RD_OK) {
        const bool cancelled = job->directive == RD_CANCEL;
        cJSON *error = cancelled ? NULL : cJSON_AddObjectToObject(outcome, "error");
        cJSON_AddStringToObject(error, "detail", err->detail);
        if (*err->parameter)
            cJSON_AddStringToObject(error, "parameter", err->parameter);
        unlink(job->result_path); /* on a full disk, this makes room for the record */
        rd_job_record(job, cancelled ? RD_JOB_CANCELLED : RD_JOB_FAILED, err);
    }
    rd_job_tidy(job);
    pthread_mutex_unlock(&jobs->recording);
}

/* Work that goes on elsewhere is not run again, so an orderly stop costs it no attempt. */
static void leave_for_restart(rd_job *job) {
    rd_error ignored;
    pthread_mutex_lock(&job->jobs->recording);
    if (job->elsewhere && rd_job_get_state(job) == RD_JOB_RUNNING) {
        pthread_mutex_lock(&job->jobs->lock);
        job->attempts--;
        pthread_mutex_unlock(&job->jobs->lock);
        rd_job_record(job, RD_JOB_RUNNING, &ignored);
    }
    pthread_mutex_unlock(&job->jobs->recording);
}

static void end_work(rd_job *job) {
    rd_jobs *jobs = job->jobs;
    pthread_mutex_lock(&jobs->lock);
    free(job->watch.pixels);
    job->watch.pixels = NULL;
    pthread_mutex_unlock(&jobs->lock);
    rd_job_release(job);
    pthread_mutex_lock(&jobs->lock);
    jobs->threads--;
    pthread_cond_broadcast(&jobs->changed);
    pthread_mutex_unlock(&jobs->lock);
}

static void *live(void *context) {
    rd_job *job = context;
    rd_error err = {0};
    cJSON *outcome = cJSON_CreateObject();
    const rd_status st = rd_directory_explain(run(job, outcome, &err), &err);
    rd_task_free(job->task);
    rd_request_free(job->request);
    job->task = NULL;
    job->request = NULL;
    if (st == RD_ECANCELLED && job->interrupted && job->directive != RD_CANCEL) {
        cJSON_Delete(outcome);
        leave_for_restart(job);
    } else {
        conclude(job, st, outcome, &err);
    }
    end_work(job);
    return NULL;
}

void rd_job_start(rd_job *job) {
    pthread_mutex_lock(&job->jobs->lock);
    job->references++;
    job->jobs->threads++;
    pthread_mutex_unlock(&job->jobs->lock);
    pthread_t thread;
    if (pthread_create(&thread, NULL, live, job) == 0) {
        pthread_detach(thread);
        return;
    }
    rd_error err;
    conclude(job, rd_fail(&err, RD_EBUSY, NULL, "no thread could be started; submit the job again"),
             cJSON_CreateObject(), &err);
    end_work(job);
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
        st = rd_job_record(job, state, err);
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
