/* One job: its record, and its description. */
#include "server/jobs/job.h"

#include "operators/text/json.h"

#include <stdio.h>
#include <string.h>

const char *const rd_job_state_names[] = {"queued", "running", "done", "failed", "cancelled", NULL};

static void destroy(rd_job *job) {
    rd_task_free(job->task);
    rd_request_free(job->request);
    cJSON_Delete(job->outcome);
    free(job->watch.iterations);
    free(job->watch.pixels);
    free(job->key);
    free(job->folder);
    free(job->result_path);
    free(job);
}

rd_status rd_job_new(rd_jobs *jobs, const char *id, rd_job **out, rd_error *err) {
    rd_job *job = NULL;
    RD_CHECK(RD_ALLOC(job, 1, err));
    job->jobs = jobs;
    job->references = 1;
    snprintf(job->id, sizeof job->id, "%s", id);
    if (rd_string_printf(&job->folder, err, "%s/%s", jobs->options.directory->jobs, job->id) ||
        rd_string_printf(&job->result_path, err, "%s/" RD_JOB_RESULT_FILE, job->folder)) {
        destroy(job);
        return rd_error_status(err);
    }
    *out = job;
    return RD_OK;
}

void rd_job_release(rd_job *job) {
    if (!job)
        return;
    pthread_mutex_lock(&job->jobs->lock);
    const bool last = --job->references == 0;
    pthread_mutex_unlock(&job->jobs->lock);
    if (last)
        destroy(job);
}

const char *rd_job_id(const rd_job *job) {
    return job->id;
}

rd_job_state rd_job_get_state(rd_job *job) {
    pthread_mutex_lock(&job->jobs->lock);
    const rd_job_state state = job->state;
    pthread_mutex_unlock(&job->jobs->lock);
    return state;
}

static cJSON *make_record(const rd_job *job, rd_job_state state) {
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "operation", job->operation);
    cJSON_AddStringToObject(record, "state", rd_job_state_names[state]);
    cJSON_AddBoolToObject(record, "cancel", job->directive == RD_CANCEL);
    cJSON_AddNumberToObject(record, "attempts", job->attempts);
    cJSON_AddNumberToObject(record, "created", job->created);
    cJSON_AddNumberToObject(record, "started", job->started);
    cJSON_AddNumberToObject(record, "finished", job->finished);
    if (job->key) {
        cJSON_AddStringToObject(record, "key", job->key);
        cJSON_AddStringToObject(record, "fingerprint", job->fingerprint.hex);
    }
    if (record && rd_job_state_is_final(state))
        cJSON_AddItemToObject(record, "outcome", cJSON_Duplicate(job->outcome, true));
    return record;
}

rd_status rd_job_record(rd_job *job, rd_job_state state, rd_error *err) {
    rd_jobs *jobs = job->jobs;
    pthread_mutex_lock(&jobs->lock);
    cJSON *record = make_record(job, state);
    pthread_mutex_unlock(&jobs->lock);
    const rd_status st =
        rd_database_put(jobs->options.directory->database, RD_JOB_RECORD, job->id, record, err);
    cJSON_Delete(record);
    /* Only "done" is a promise about the disk; a job can run, or fail, without its record. */
    pthread_mutex_lock(&jobs->lock);
    if (st == RD_OK || state != RD_JOB_DONE)
        job->state = state;
    pthread_cond_broadcast(&jobs->changed);
    pthread_mutex_unlock(&jobs->lock);
    return st;
}

static rd_status read_record(rd_job *job, const cJSON *record, rd_error *err) {
    for (rd_job_state state = RD_JOB_DONE; state < RD_JOB_STATE_COUNT; state++)
        if (strcmp(rd_record_text(record, "state"), rd_job_state_names[state]) == 0)
            job->state = state;
    snprintf(job->operation, sizeof job->operation, "%s", rd_record_text(record, "operation"));
    job->directive = cJSON_IsTrue(rd_json_get(record, "cancel")) ? RD_CANCEL : RD_CONTINUE;
    job->attempts = (int)rd_record_number(record, "attempts");
    job->created = rd_record_number(record, "created");
    job->resumed = true;
    if (rd_json_get(record, "key")) {
        RD_CHECK(rd_string_printf(&job->key, err, "%s", rd_record_text(record, "key")));
        snprintf(job->fingerprint.hex, sizeof job->fingerprint.hex, "%s",
                 rd_record_text(record, "fingerprint"));
    }
    if (rd_job_state_is_final(job->state)) {
        job->started = rd_record_number(record, "started");
        job->finished = rd_record_number(record, "finished");
        job->outcome = cJSON_Duplicate(rd_json_get(record, "outcome"), true);
    }
    return RD_OK;
}

rd_status rd_job_from_record(rd_jobs *jobs, const char *id, const cJSON *record, rd_job **out,
                             rd_error *err) {
    if (!*id || strpbrk(id, "./"))
        return rd_fail(err, RD_ESYNTAX, NULL, "that is not a job's id");
    RD_CHECK(rd_job_new(jobs, id, out, err));
    const rd_status st = read_record(*out, record, err);
    if (st != RD_OK)
        destroy(*out);
    return st;
}

static bool is_result(void *job, const char *name) {
    return rd_job_get_state(job) == RD_JOB_DONE && strcmp(name, RD_JOB_RESULT_FILE) == 0;
}

void rd_job_tidy(rd_job *job) {
    rd_directory *directory = job->jobs->options.directory;
    if (rd_job_state_is_final(rd_job_get_state(job)))
        rd_folder_sweep(job->folder, is_result, job);
    const size_t bytes = rd_folder_bytes(job->folder);
    rd_directory_charge(directory, bytes);
    rd_directory_release(directory, job->disk_bytes);
    job->disk_bytes = bytes;
}

static void copy_member(cJSON *to, const cJSON *from, const char *name) {
    if (rd_json_get(from, name))
        cJSON_AddItemToObject(to, name, cJSON_Duplicate(rd_json_get(from, name), true));
}

cJSON *rd_job_outline(const rd_job *job) {
    cJSON *object = cJSON_CreateObject();
    if (!object)
        return NULL;
    cJSON_AddStringToObject(object, "id", job->id);
    cJSON_AddStringToObject(object, "operation", job->operation);
    cJSON_AddStringToObject(object, "state", rd_job_state_names[job->state]);
    rd_job_add_progress(job, object);
    cJSON_AddNumberToObject(object, "attempts", job->attempts);
    cJSON_AddItemToObject(object, "created", rd_time_json(job->created));
    if (job->started > 0)
        cJSON_AddItemToObject(object, "started", rd_time_json(job->started));
    if (!rd_job_state_is_final(job->state))
        return object;
    cJSON_AddItemToObject(object, "finished", rd_time_json(job->finished));
    cJSON_AddItemToObject(object, "expires",
                          rd_time_json(job->finished + job->jobs->options.retention));
    static const char *const shown[] = {"error",   "media_type", "output",
                                        "stopped", "capture",    "profile"};
    for (size_t i = 0; i < RD_COUNT(shown); i++)
        copy_member(object, job->outcome, shown[i]);
    return object;
}

cJSON *rd_job_describe(rd_job *job) {
    pthread_mutex_lock(&job->jobs->lock);
    cJSON *description = rd_job_outline(job);
    if (description && rd_job_state_is_final(job->state))
        copy_member(description, job->outcome, "info");
    pthread_mutex_unlock(&job->jobs->lock);
    return description;
}

rd_kept rd_job_get_kept(rd_job *job) {
    const cJSON *outcome = rd_job_state_is_final(rd_job_get_state(job)) ? job->outcome : NULL;
    rd_kept kept;
    snprintf(kept.capture, sizeof kept.capture, "%s", rd_record_text(outcome, "capture"));
    snprintf(kept.profile, sizeof kept.profile, "%s", rd_record_text(outcome, "profile"));
    return kept;
}

rd_status rd_job_get_result(rd_job *job, rd_job_result *result, rd_error *err) {
    const rd_job_state state = rd_job_get_state(job);
    if (state == RD_JOB_FAILED)
        return rd_fail(err, RD_ECONFLICT, NULL, "the job failed, so it has no result: %s",
                       rd_record_text(rd_json_get(job->outcome, "error"), "detail"));
    if (state == RD_JOB_CANCELLED)
        return rd_fail(err, RD_ECONFLICT, NULL, "the job was cancelled, so it has no result");
    if (state != RD_JOB_DONE)
        return rd_fail(err, RD_ECONFLICT, NULL, "the job is %s; ask again when it is done",
                       rd_job_state_names[state]);
    *result = (rd_job_result){.path = job->result_path,
                              .media_type = rd_record_text(job->outcome, "media_type"),
                              .extension = rd_record_text(job->outcome, "extension"),
                              .server_timing = rd_record_text(job->outcome, "server_timing"),
                              .array = cJSON_GetStringValue(rd_json_get(job->outcome, "output")),
                              .info = rd_json_get(job->outcome, "info")};
    return RD_OK;
}
