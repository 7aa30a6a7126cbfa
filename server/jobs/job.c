/* One job: its memory, its folder and its description. */
#include "server/jobs/state.h"

#include "operators/text/json.h"

#include <stdio.h>
#include <string.h>

const char *const rd_job_state_names[] = {"queued", "running", "done", "failed", "cancelled", NULL};

static void destroy(rd_job *job) {
    rd_computation_free(job->computation);
    rd_request_free(job->request);
    rd_pins_free(job->pins, false);
    cJSON_Delete(job->subject);
    cJSON_Delete(job->outcome);
    free(job->watch.iterations);
    free(job->watch.pixels);
    free(job->key);
    free(job->folder);
    free(job->result_path);
    free(job->history_path);
    free(job);
}

rd_status rd_job_new(rd_jobs *jobs, const char *id, rd_job **out, rd_error *err) {
    rd_job *job = NULL;
    RD_CHECK(RD_ALLOC(job, 1, err));
    job->jobs = jobs;
    job->references = 1;
    snprintf(job->id, sizeof job->id, "%s", id);
    if (rd_string_printf(&job->folder, err, "%s/%s", jobs->options.directory->jobs, job->id) ||
        rd_string_printf(&job->result_path, err, "%s/" RD_JOB_RESULT_FILE, job->folder) ||
        rd_string_printf(&job->history_path, err, "%s/" RD_JOB_HISTORY_FILE, job->folder)) {
        destroy(job);
        return rd_error_status(err);
    }
    *out = job;
    return RD_OK;
}

void rd_job_release(rd_job *job) {
    if (job && --job->references == 0)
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

static bool outlasts_the_job(void *job, const char *name) {
    return strcmp(name, RD_JOB_HISTORY_FILE) == 0 ||
           (rd_job_get_state(job) == RD_JOB_DONE && strcmp(name, RD_JOB_RESULT_FILE) == 0);
}

void rd_job_tidy(rd_job *job) {
    rd_directory *directory = job->jobs->options.directory;
    if (rd_job_state_is_final(rd_job_get_state(job)))
        rd_folder_sweep(job->folder, outlasts_the_job, job);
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
    copy_member(object, job->subject, "label");
    copy_member(object, job->subject, "input");
    copy_member(object, job->subject, "input_files");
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
    const bool ended = rd_job_state_is_final(job->state);
    pthread_mutex_unlock(&job->jobs->lock);
    if (description && ended)
        cJSON_AddItemToObject(description, "info", rd_job_info(job));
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
                              .output = cJSON_GetStringValue(rd_json_get(job->outcome, "output")),
                              .file = cJSON_GetStringValue(rd_json_get(job->outcome, "file"))};
    return RD_OK;
}
