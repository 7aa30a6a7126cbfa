/* A task's life: gather, check, run, answer. */
#include "server/task/state.h"

#include "operators/base/clock.h"
#include "operators/custom/kernel_dir.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"
#include "server/captures/documents.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const rd_param job_params[] = {
    {RD_FLAG(rd_job_options, async), .fallback = "false",
     .help = "Answer at once with a job to follow, in place of the result"},
    {RD_FLAG(rd_job_options, profile), .fallback = "false",
     .help = "Time each kernel, and keep a trace that Perfetto opens"},
    {0}};

const rd_param_group rd_job_params = {"job", job_params, sizeof(rd_job_options)};

static rd_status check(rd_task *task, rd_error *err) {
    const rd_operation *operation = task->operation;
    RD_CHECK(rd_report_new(&task->report, err));
    if (!(task->metadata = cJSON_CreateObject()))
        return rd_fail_memory(err);
    RD_CHECK(rd_task_gather(task, err));
    RD_CHECK(rd_params_read(&rd_job_params, &task->settings, &task->job, err));
    task->estimate = (rd_task_estimate){.async = task->job.async, .slices = 1};
    return operation->check(task, err);
}

rd_status rd_task_new(const rd_task_env *env, const rd_request *request, rd_task **out,
                      rd_error *err) {
    const double start = rd_now();
    rd_task *task = NULL;
    RD_CHECK(RD_ALLOC(task, 1, err));
    task->env = env;
    task->request = request;
    task->operation = request->operation;
    const rd_status st = check(task, err);
    if (st != RD_OK) {
        rd_task_free(task);
        return st;
    }
    task->decode_seconds = rd_now() - start;
    *out = task;
    return RD_OK;
}

rd_task_estimate rd_task_get_estimate(const rd_task *task) {
    return task->estimate;
}

const rd_settings *rd_task_settings(const rd_task *task) {
    return &task->settings;
}

rd_status rd_task_queue(const rd_task *task, size_t nth, rd_queue **out, rd_error *err) {
    const rd_runtime *runtime = task->env->runtime;
    const size_t position = (task->run->first_device + nth) % rd_runtime_device_count(runtime);
    rd_device *device = rd_runtime_device(runtime, position);
    RD_CHECK((task->run->is_long ? rd_queue_open_for_long_work : rd_queue_open)(device, out, err));
    rd_queue_set_profile(*out, task->profile);
    rd_queue_set_capture(*out, task->result->capture);
    rd_report_text(task->report, "device", rd_queue_info(*out)->name);
    return RD_OK;
}

static void write_timing(const rd_task *task, double encode_seconds, rd_result *result) {
    rd_text text = {0};
    rd_text_printf(&text, "decode;dur=%.3f", 1e3 * task->decode_seconds);
    for (rd_phase phase = 0; phase < RD_PHASE_COUNT; phase++)
        rd_text_printf(&text, ", %s;dur=%.3f", rd_phase_name(phase),
                       1e3 * rd_profile_seconds(task->profile, phase));
    rd_text_printf(&text, ", encode;dur=%.3f", 1e3 * encode_seconds);
    snprintf(result->server_timing, sizeof result->server_timing, "%s", rd_text_string(&text));
    rd_text_free(&text);
}

static rd_status run(rd_task *task, rd_error *err) {
    RD_CHECK(rd_profile_new(task->job.profile, &task->profile, err));
    RD_CHECK(rd_capture_new(&task->settings, &task->result->capture, err));
    if (task->operation->run)
        RD_CHECK(task->operation->run(task, err));
    const double computed = rd_now();
    RD_CHECK(rd_json_set(task->metadata, "info", rd_report_json(task->report), err));
    if (*task->part_label.text)
        RD_CHECK(rd_part_report_describe(task, rd_json_get(task->metadata, "info"), err));
    if (task->job.profile)
        RD_CHECK(rd_json_set(rd_json_get(task->metadata, "info"), "profile",
                             rd_profile_json(task->profile), err));
    RD_CHECK(rd_answer_finish(task, err));
    write_timing(task, rd_now() - computed, task->result);
    return RD_OK;
}

rd_status rd_task_run(rd_task *task, const rd_run_options *options, rd_result *result,
                      rd_error *err) {
    task->run = options;
    task->result = result;
    const rd_status st = run(task, err);
    if (task->output)
        task->output->close(task->output);
    task->output = NULL;
    result->report = task->report;
    result->metadata = task->metadata;
    task->report = NULL;
    task->metadata = NULL;
    if (task->job.profile) {
        result->profile = task->profile;
        task->profile = NULL;
    }
    return st;
}

void rd_task_free(rd_task *task) {
    if (!task)
        return;
    if (task->state && task->operation->release)
        task->operation->release(task);
    free(task->state);
    for (size_t role = 0; role < RD_IN_COUNT; role++) {
        rd_dataset_close(task->inputs[role]);
        rd_named_file_free(&task->named_files[role]);
    }
    free(task->sent_files);
    cJSON_Delete(task->angle_file);
    rd_kernel_dir_unload(task->custom_model);
    rd_profile_free(task->profile);
    rd_text_free(&task->text);
    cJSON_Delete(task->metadata);
    rd_report_free(task->report);
    rd_settings_free(&task->settings);
    free(task);
}

void rd_result_free(rd_result *result) {
    if (result->path)
        unlink(result->path);
    free(result->path);
    rd_text_free(&result->bytes);
    cJSON_Delete(result->metadata);
    rd_report_free(result->report);
    rd_capture_free(result->capture);
    rd_profile_free(result->profile);
    *result = (rd_result){0};
}
