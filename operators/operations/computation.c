#include "operators/operations/state.h"

#include "operators/base/clock.h"
#include "operators/engine/profile_json.h"
#include "operators/operations/gather.h"
#include "operators/operations/part_report.h"
#include "operators/operations/record.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <stdio.h>
#include <unistd.h>

static const rd_param job_params[] = {
    {RD_FLAG(rd_job_options, async), .fallback = "false",
     .help = "Answer at once with a job to follow, in place of the result"},
    {RD_TEXT(rd_job_options, label), .automatic = "none",
     .help = "Your own text on a job, for its record, the list of jobs and the log"},
    {RD_FLAG(rd_job_options, strict), .fallback = "false",
     .help = "A warning is an error. A flaw that was repaired is a finding, and passes"},
    {RD_FLAG(rd_job_options, profile), .fallback = "false",
     .help = "Time each kernel, and keep a trace that Perfetto opens"},
    {0}};

const rd_param_group rd_job_params = {"job", job_params, sizeof(rd_job_options)};

static rd_status resolve(rd_computation *c, rd_report *report, rd_error *err) {
    rd_plan_free(c->plan);
    rd_spec_free(c->spec);
    c->plan = NULL;
    c->spec = NULL;
    RD_CHECK(rd_spec_resolve(&c->order, report, &c->spec, err));
    RD_CHECK(rd_answer_check(c, err));
    return rd_plan_new(c->spec, rd_computation_stored_name(c), &c->plan, err);
}

static rd_status open_computation(rd_computation *c, rd_listener *listener, rd_error *err) {
    const rd_operation *operation = c->request->operation;
    RD_CHECK(rd_report_new(&c->report, err));
    rd_report_listen(c->report, listener);
    c->inputs.report = c->report;
    RD_CHECK(rd_request_gather(c->request, &c->given, &c->inputs, err));
    RD_CHECK(rd_params_read(&rd_job_params, &c->given, &c->job, err));
    for (const rd_input_array *input = c->inputs.first; input; input = input->next)
        rd_findings_add(c->report, rd_json_get(input->dataset->metadata, "reader_findings"));
    c->order = (rd_order){operation->work, &c->given, &c->found, .inputs = &c->inputs};
    const rd_status st = resolve(c, c->report, err);
    c->inputs.report = NULL;
    if (st == RD_OK || !operation->answer_problem || !rd_inputs_get(&c->inputs, "data"))
        return st;
    const rd_error problem = *err;
    RD_CHECK(RD_ALLOC(c->problem, 1, err));
    *c->problem = problem;
    return RD_OK;
}

rd_status rd_computation_new(const rd_engine *engine, const rd_named_arrays *named,
                             const rd_request *request, rd_listener *listener, rd_computation **out,
                             rd_error *err) {
    const double start = rd_now();
    rd_computation *c = NULL;
    RD_CHECK(RD_ALLOC(c, 1, err));
    c->request = request;
    c->inputs = (rd_inputs){engine, named, .settings = &c->given};
    const rd_status st = open_computation(c, listener, err);
    c->decode_seconds = rd_now() - start;
    if (st == RD_OK)
        *out = c;
    else
        rd_computation_free(c);
    return st;
}

rd_estimate rd_computation_estimate(const rd_computation *computation) {
    const rd_computation *c = computation;
    if (!c->plan)
        return (rd_estimate){.async = c->job.async, .slices = 1};
    return (rd_estimate){c->job.async,
                         c->plan->memory_bytes,
                         c->plan->device_bytes,
                         c->plan->uses_all_devices,
                         c->spec->result,
                         c->spec->result.rank ? rd_space_bytes(&c->spec->result) : 0,
                         c->spec->updates,
                         c->request->operation->has_parts && !c->job.profile &&
                             !c->spec->keeps_checkpoint && !rd_capture_is_wanted(&c->given),
                         c->spec->separate_slices};
}

const rd_settings *rd_computation_settings(const rd_computation *computation) {
    return &computation->given;
}

const rd_inputs *rd_computation_inputs(const rd_computation *computation) {
    return &computation->inputs;
}

rd_status rd_computation_adopt(rd_computation *computation, cJSON *examination, rd_report *report,
                               rd_error *err) {
    cJSON_Delete(computation->examination);
    computation->examination = examination;
    rd_settings_free(&computation->found);
    RD_CHECK(rd_settings_add_members(&computation->found, rd_json_get(examination, "found"), err));
    rd_part_report_merge(report, rd_json_get(examination, "info"));
    return computation->found.count || computation->order.slices ? resolve(computation, report, err)
                                                                 : RD_OK;
}

rd_status rd_computation_forget(rd_computation *computation, rd_error *err) {
    const bool had_effect = computation->found.count;
    cJSON_Delete(computation->examination);
    computation->examination = NULL;
    rd_settings_free(&computation->found);
    return had_effect ? resolve(computation, NULL, err) : RD_OK;
}

static rd_status examine(rd_computation *computation, rd_scope scope, const rd_context *context,
                         rd_error *err) {
    cJSON *examination = NULL;
    if (computation->examination || scope == RD_EXAMINE_NEVER)
        return RD_OK;
    RD_CHECK(rd_examine(computation->spec, scope, context, &examination, err));
    return rd_computation_adopt(computation, examination, context->report, err);
}

rd_status rd_computation_examine(rd_computation *computation, const rd_context *context,
                                 rd_error *err) {
    return examine(computation, computation->request->operation->examines, context, err);
}

static rd_status check_strictly(const rd_computation *c, const rd_report *report, rd_error *err) {
    if (!c->job.strict || !rd_report_warning(report, 0))
        return RD_OK;
    return rd_blame_input("strict",
                          rd_fail(err, RD_EINVALID, NULL, "strict does not pass this warning: %s",
                                  rd_report_warning(report, 0)),
                          err);
}

static rd_status compute(rd_computation *c, const rd_run_options *options,
                         const rd_context *context, rd_outcome *outcome, rd_result *result,
                         rd_error *err) {
    const rd_operation *operation = c->request->operation;
    if (c->problem)
        return operation->answer_problem(&c->inputs, c->problem, result->metadata, err);
    RD_CHECK(rd_answer_check_path(c, options, err));
    RD_CHECK(examine(c,
                     !options->is_bare         ? operation->examines
                     : operation->takes_method ? RD_EXAMINE_ASKED
                                               : RD_EXAMINE_NEVER,
                     context, err));
    if (c->spec->result.rank && !options->needs_no_record)
        RD_CHECK(rd_record_describe(c->spec, operation, context->report, result->metadata, err));
    RD_CHECK(check_strictly(c, context->report, err));
    if (c->spec->result.rank)
        RD_CHECK(rd_answer_open(c, options, result, &outcome->output, err));
    RD_CHECK(rd_plan_run(c->plan, context, outcome, err));
    if (operation->answer)
        RD_CHECK(operation->answer(c->spec, c->examination, result->metadata, err));
    return check_strictly(c, context->report, err);
}

static rd_status add_report(const rd_computation *c, const rd_context *context, cJSON *record,
                            rd_error *err) {
    RD_CHECK(rd_record_report(context->report, record, err));
    if (*c->part_label.text)
        RD_CHECK(rd_part_report_describe(context->report, c->part_label.text,
                                         rd_json_get(record, "info"), err));
    return c->job.profile ? rd_json_set(rd_json_get(record, "info"), "profile",
                                        rd_profile_json(context->profile), err)
                          : RD_OK;
}

static void write_timing(const rd_computation *c, const rd_profile *profile, double encode_seconds,
                         rd_result *result) {
    rd_text text = {0};
    rd_text_printf(&text, "decode;dur=%.3f", 1e3 * c->decode_seconds);
    for (rd_phase phase = 0; phase < RD_PHASE_COUNT; phase++)
        rd_text_printf(&text, ", %s;dur=%.3f", rd_phase_name(phase),
                       1e3 * rd_profile_seconds(profile, phase));
    rd_text_printf(&text, ", encode;dur=%.3f", 1e3 * encode_seconds);
    snprintf(result->server_timing, sizeof result->server_timing, "%s", rd_text_string(&text));
    rd_text_free(&text);
}

rd_status rd_computation_run(rd_computation *computation, const rd_run_options *options,
                             rd_result *result, rd_error *err) {
    rd_computation *c = computation;
    rd_status st = RD_OK;
    rd_context context = {c->inputs.engine,
                          options->monitor,
                          .first_device = options->first_device,
                          .is_long = options->is_long,
                          .queue = options->queue,
                          .resumption = options->resumption};
    rd_outcome outcome = {.document = result->metadata = cJSON_CreateObject(),
                          .open_checkpoint = rd_answer_open_checkpoint,
                          .context = c};
    result->report = c->report;
    c->report = NULL;
    RD_TRY(!outcome.document ? rd_fail_memory(err)
           : result->report  ? RD_OK
                             : rd_report_new(&result->report, err));
    if (!options->needs_no_record)
        RD_TRY(rd_profile_new(c->job.profile, &context.profile, err));
    RD_TRY(rd_capture_new(&c->given, &result->capture, err));
    context.report = result->report;
    context.capture = result->capture;
    st = compute(c, options, &context, &outcome, result, err);
    /* An input that changed explains any failure to read it. */
    if (st != RD_ECANCELLED && rd_inputs_check_unchanged(&c->inputs, err) != RD_OK)
        st = RD_ECONFLICT;
    if (st != RD_OK)
        goto done;
    const double computed = rd_now();
    if (!options->needs_no_record)
        RD_TRY(add_report(c, &context, result->metadata, err));
    RD_TRY(rd_answer_finish(c, options, &outcome, result, err));
    if (context.profile)
        write_timing(c, context.profile, rd_now() - computed, result);
done:
    if (outcome.output)
        outcome.output->close(outcome.output);
    if (outcome.checkpoint)
        outcome.checkpoint->close(outcome.checkpoint);
    rd_text_free(&outcome.text);
    if (c->job.profile)
        result->profile = context.profile;
    else
        rd_profile_free(context.profile);
    return st;
}

void rd_computation_free(rd_computation *computation) {
    if (!computation)
        return;
    rd_plan_free(computation->plan);
    rd_spec_free(computation->spec);
    rd_inputs_close(&computation->inputs);
    cJSON_Delete(computation->examination);
    rd_report_free(computation->report);
    rd_settings_free(&computation->found);
    rd_settings_free(&computation->given);
    free(computation->problem);
    free(computation);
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
