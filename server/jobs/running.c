/* A job's thread, which it gets when its turn has come. */
#include "server/jobs/state.h"

#include "operators/base/clock.h"
#include "operators/text/json.h"

#include <string.h>

static void mark_started(void *context) {
    rd_job *job = context;
    pthread_mutex_lock(&job->jobs->recording);
    pthread_mutex_lock(&job->jobs->lock);
    job->attempts++;
    job->started = rd_wall_time();
    pthread_mutex_unlock(&job->jobs->lock);
    rd_job_enter_state(job, RD_JOB_RUNNING);
    pthread_mutex_unlock(&job->jobs->recording);
}

rd_status rd_job_open(rd_job *job, rd_error *err) {
    job->arrays = rd_pins_arrays(job->pins);
    return rd_computation_new(job->jobs->options.engine, &job->arrays, job->request, NULL,
                              &job->computation, err);
}

/* The files under --data-root must be those that the job was accepted with. */
static rd_status check_files(const rd_job *job, rd_error *err) {
    if (!*job->files.hex ||
        strcmp(job->files.hex, rd_inputs_digest(rd_computation_inputs(job->computation)).hex) == 0)
        return RD_OK;
    return rd_fail(err, RD_ECONFLICT, "input",
                   "the input changed after this job was accepted; submit the job again");
}

static rd_status reopen(rd_job *job, rd_error *err) {
    const rd_jobs_options *options = &job->jobs->options;
    if (job->attempts >= options->max_attempts)
        return rd_fail(err, RD_EINTERNAL, NULL,
                       "the service stopped during each of this job's %d runs, the limit of "
                       "--max-attempts",
                       job->attempts);
    RD_CHECK(rd_request_load(job->folder, &job->request, err));
    RD_CHECK(rd_job_open(job, err));
    return check_files(job, err);
}

rd_demand rd_job_demand(const rd_job *job) {
    const rd_executor *executor = job->jobs->options.executor;
    const rd_estimate estimate = rd_computation_estimate(job->computation);
    rd_demand demand = rd_demand_of(&estimate);
    demand.elsewhere = executor && executor->accepts(executor, &estimate);
    return demand;
}

static bool book_state(void *context, size_t bytes) {
    rd_job *job = context;
    rd_error full;
    const bool fits = rd_directory_reserve(job->jobs->options.directory, bytes, &full) == RD_OK;
    job->state_bytes += fits ? bytes : 0;
    return fits;
}

static rd_status execute(rd_job *job, rd_result *result, rd_error *err) {
    const rd_jobs_options *options = &job->jobs->options;
    const rd_monitor monitor = rd_job_monitor(job);
    if (job->ticket.demand.elsewhere && options->executor) {
        pthread_mutex_lock(&job->jobs->lock);
        job->elsewhere = true;
        pthread_mutex_unlock(&job->jobs->lock);
        const rd_execution execution = {.id = job->id,
                                        .folder = job->folder,
                                        .result_path = job->result_path,
                                        .computation = job->computation,
                                        .resumed = job->resumed,
                                        .monitor = &monitor,
                                        .started = mark_started,
                                        .interrupted = &job->interrupted};
        return options->executor->run(options->executor, &execution, result, err);
    }
    if (rd_monitor_directive(&monitor) == RD_CANCEL)
        return rd_fail(err, RD_ECANCELLED, NULL, "the job was cancelled");
    mark_started(job);
    char *states = NULL;
    RD_CHECK(rd_string_printf(&states, err, "%s/state", job->folder));
    const rd_run_options run = {.monitor = &monitor,
                                .resumption = &(rd_resumption){states, options->resume_interval,
                                                               rd_now(), false, book_state, job},
                                .path = job->result_path,
                                .durable = true,
                                .first_device = job->ticket.device,
                                .is_long = job->ticket.line != RD_LINE_QUICK};
    const rd_status st = rd_computation_run(job->computation, &run, result, err);
    rd_directory_release(options->directory,
                         job->state_bytes); /* the job's end removes the files */
    free(states);
    return st;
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
    RD_TRY(execute(job, &result, err));
    const char *output = rd_computation_stored_name(job->computation),
               *file = rd_json_text(result.metadata, "file");
    if (output)
        cJSON_AddStringToObject(outcome, "output", output);
    else if (*file)
        cJSON_AddStringToObject(outcome, "file", file);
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

/* Work that goes on elsewhere is not run again, so an orderly stop costs it no attempt. */
static void leave_for_restart(rd_job *job) {
    if (!job->elsewhere || rd_job_get_state(job) != RD_JOB_RUNNING)
        return;
    pthread_mutex_lock(&job->jobs->lock);
    job->attempts--;
    pthread_mutex_unlock(&job->jobs->lock);
    rd_job_enter_state(job, RD_JOB_RUNNING);
}

/* After a restart the limits, the devices and the executor may differ from those on record. */
static bool has_wrong_ticket(const rd_job *job, const rd_demand *demand) {
    const rd_demand *booked = &job->ticket.demand;
    return !job->is_priced &&
           (demand->memory > booked->memory || demand->device_memory > booked->device_memory ||
            demand->all_devices > booked->all_devices || demand->elsewhere != booked->elsewhere);
}

static void take_turn(rd_job *job) {
    rd_jobs *jobs = job->jobs;
    rd_error err = {0};
    cJSON *outcome = cJSON_CreateObject();
    rd_status st = job->resumed ? reopen(job, &err) : RD_OK;
    const rd_demand demand = st == RD_OK ? rd_job_demand(job) : job->ticket.demand;
    const bool queues_again = has_wrong_ticket(job, &demand) && job->directive != RD_CANCEL;
    if (st == RD_OK && !queues_again)
        st = run(job, outcome, &err);
    rd_computation_free(job->computation);
    rd_request_free(job->request);
    job->computation = NULL;
    job->request = NULL;

    pthread_mutex_lock(&jobs->recording);
    const bool is_cut_off = st == RD_ECANCELLED && job->interrupted && job->directive != RD_CANCEL;
    if (is_cut_off || queues_again)
        cJSON_Delete(outcome);
    else
        rd_job_conclude(job, st, outcome, &err);
    if (is_cut_off)
        leave_for_restart(job);
    rd_runner_leave(jobs->options.runner, &job->ticket);
    if (queues_again) {
        job->ticket.demand = demand;
        job->is_priced = true;
        rd_job_enqueue(job);
    }
    pthread_mutex_unlock(&jobs->recording);
}

static void *job_thread(void *context) {
    rd_job *job = context;
    rd_jobs *jobs = job->jobs;
    take_turn(job);
    rd_job_release(job);
    pthread_mutex_lock(&jobs->lock);
    jobs->threads--;
    pthread_cond_broadcast(&jobs->changed);
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

static bool start_thread(void *context) {
    rd_job *job = context;
    pthread_t thread;
    job->references++;
    pthread_mutex_lock(&job->jobs->lock);
    const bool started = pthread_create(&thread, NULL, job_thread, job) == 0;
    if (started) {
        pthread_detach(thread);
        job->jobs->threads++;
    } else {
        job->references--; /* the list holds another */
    }
    pthread_mutex_unlock(&job->jobs->lock);
    return started;
}

void rd_job_enqueue(rd_job *job) {
    job->ticket.submitted = job->created;
    job->ticket.preferred = rd_pins_device(job->pins);
    job->ticket.start = start_thread;
    job->ticket.context = job;
    rd_runner_enqueue(job->jobs->options.runner, &job->ticket);
}
