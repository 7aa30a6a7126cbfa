/* A job's record in the database. */
#include "server/jobs/state.h"

#include "operators/text/json.h"

#include <stdio.h>
#include <string.h>

static void add_demand(cJSON *object, const rd_demand *demand) {
    cJSON_AddNumberToObject(object, "memory", (double)demand->memory);
    cJSON_AddNumberToObject(object, "device_memory", (double)demand->device_memory);
    cJSON_AddBoolToObject(object, "all_devices", demand->all_devices);
    cJSON_AddBoolToObject(object, "elsewhere", demand->elsewhere);
    cJSON_AddNumberToObject(object, "updates", demand->updates);
}

static rd_demand read_demand(const cJSON *object) {
    return (rd_demand){.memory = (size_t)rd_record_number(object, "memory"),
                       .device_memory = (size_t)rd_record_number(object, "device_memory"),
                       .all_devices = cJSON_IsTrue(rd_json_get(object, "all_devices")),
                       .elsewhere = cJSON_IsTrue(rd_json_get(object, "elsewhere")),
                       .updates = rd_record_number(object, "updates")};
}

static cJSON *make_record(const rd_job *job, rd_job_state state) {
    cJSON *record = cJSON_CreateObject();
    if (!record)
        return NULL;
    cJSON_AddStringToObject(record, "operation", job->operation);
    cJSON_AddItemToObject(record, "subject", cJSON_Duplicate(job->subject, true));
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
    if (rd_job_state_is_final(state)) {
        cJSON_AddItemToObject(record, "outcome", cJSON_Duplicate(job->outcome, true));
        return record;
    }
    cJSON_AddStringToObject(record, "files", job->files.hex);
    add_demand(cJSON_AddObjectToObject(record, "demand"), &job->ticket.demand);
    if (cJSON_AddItemToObject(record, "arrays", rd_pins_records(job->pins)))
        return record;
    cJSON_Delete(record);
    return NULL;
}

rd_status rd_job_add_record(rd_job *job, rd_error *err) {
    cJSON *record = make_record(job, RD_JOB_QUEUED);
    const rd_status st = rd_database_add(job->jobs->options.directory->database, RD_JOB_RECORD,
                                         job->id, record, err);
    cJSON_Delete(record);
    return st;
}

rd_status rd_job_update_record(rd_job *job, rd_job_state state, rd_error *err) {
    cJSON *record = make_record(job, state);
    const rd_status st = rd_database_update(job->jobs->options.directory->database, RD_JOB_RECORD,
                                            job->id, record, err);
    cJSON_Delete(record);
    return st;
}

static rd_status read_record(rd_job *job, const cJSON *record, rd_error *err) {
    for (rd_job_state state = RD_JOB_DONE; state < RD_JOB_STATE_COUNT; state++)
        if (strcmp(rd_record_text(record, "state"), rd_job_state_names[state]) == 0)
            job->state = state;
    snprintf(job->operation, sizeof job->operation, "%s", rd_record_text(record, "operation"));
    job->subject = cJSON_Duplicate(rd_json_get(record, "subject"), true);
    job->directive = cJSON_IsTrue(rd_json_get(record, "cancel")) ? RD_CANCEL : RD_CONTINUE;
    job->attempts = (int)rd_record_number(record, "attempts");
    job->created = rd_record_number(record, "created");
    job->resumed = true;
    if (rd_json_get(record, "key")) {
        RD_CHECK(rd_string_printf(&job->key, err, "%s", rd_record_text(record, "key")));
        snprintf(job->fingerprint.hex, sizeof job->fingerprint.hex, "%s",
                 rd_record_text(record, "fingerprint"));
    }
    if (!rd_job_state_is_final(job->state)) {
        snprintf(job->files.hex, sizeof job->files.hex, "%s", rd_record_text(record, "files"));
        job->ticket.demand = read_demand(rd_json_get(record, "demand"));
        return rd_pins_new(job->jobs->options.store, rd_json_get(record, "arrays"), &job->pins,
                           err);
    }
    job->started = rd_record_number(record, "started");
    job->finished = rd_record_number(record, "finished");
    job->outcome = cJSON_Duplicate(rd_json_get(record, "outcome"), true);
    return RD_OK;
}

rd_status rd_job_from_record(rd_jobs *jobs, const char *id, const cJSON *record, rd_job **out,
                             rd_error *err) {
    if (!rd_is_id(id, ""))
        return rd_fail(err, RD_ESYNTAX, NULL, "that is not a job's id");
    RD_CHECK(rd_job_new(jobs, id, out, err));
    const rd_status st = read_record(*out, record, err);
    if (st != RD_OK)
        rd_job_release(*out);
    return st;
}
