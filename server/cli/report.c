#include "server/cli/report.h"

#include "operators/io/output/target.h"
#include "operators/operations/problem.h"
#include "operators/operations/record.h"
#include "operators/schema/schema.h"
#include "operators/text/members.h"
#include "server/cli/stream.h"

#include <stdio.h>
#include <string.h>

rd_status rd_report_file_check(const char *path, rd_error *err) {
    return strcmp(path, "-") == 0 || rd_is_stream(path)
               ? RD_OK
               : rd_target_check(path, RD_REPLACE_TEXT, err);
}

/* What a run that failed early has not recorded. */
static void fill_in(const rd_request *request, const rd_computation *computation, cJSON *record) {
    if (!rd_json_get(record, "inputs")) {
        cJSON *inputs =
            computation ? rd_inputs_json(rd_computation_inputs(computation)) : cJSON_CreateArray();
        for (size_t i = 0; !computation && i < request->input_count; i++) {
            cJSON *input = rd_json_append_object(inputs);
            cJSON_AddStringToObject(input, "role",
                                    strcmp(request->inputs[i].role, RD_ROLE_BODY) == 0
                                        ? "data"
                                        : request->inputs[i].role);
            cJSON_AddStringToObject(input, "name", request->inputs[i].source.name);
        }
        cJSON_AddItemToObject(record, "inputs", inputs);
    }
    if (!rd_json_get(record, "parameters"))
        cJSON_AddItemToObject(
            record, "parameters",
            rd_settings_json(computation ? rd_computation_settings(computation)
                                         : &request->settings,
                             rd_operation_groups(request->operation, NULL).groups));
    if (!rd_json_get(record, "findings"))
        cJSON_AddArrayToObject(record, "findings");
}

static rd_status describe(const rd_invocation *invocation, const rd_computation *computation,
                          const rd_result *result, const rd_error *failure, cJSON *record,
                          rd_error *err) {
    RD_CHECK(rd_json_merge(record, result->metadata, err));
    if (result->report && !rd_json_get(record, "info"))
        RD_CHECK(rd_record_report(result->report, record, err));
    fill_in(invocation->request, computation, record);
    const cJSON *warnings = rd_json_get(rd_json_get(record, "info"), "warnings");
    RD_CHECK(rd_json_set(record, "warnings",
                         warnings ? cJSON_Duplicate(warnings, true) : cJSON_CreateArray(), err));
    if (failure)
        return rd_json_set(record, "error",
                           rd_problem_json(failure, rd_http_status(failure->status)), err);
    return rd_json_set(record, "output",
                       cJSON_CreateString(invocation->output ? invocation->output : "-"), err);
}

rd_status rd_report_file_write(const rd_invocation *invocation, const rd_computation *computation,
                               const rd_result *result, const rd_error *failure, double seconds,
                               rd_error *err) {
    rd_status st = RD_OK;
    rd_text text = {0};
    cJSON *record = cJSON_CreateObject();
    RD_TRY(describe(invocation, computation, result, failure, record, err));
    RD_TRY(rd_json_set(record, "seconds", cJSON_CreateNumber(seconds), err));
    rd_json_print(&text, record);
    rd_text_puts(&text, "\n");
    RD_TRY(rd_text_check(&text, err));
    const char *path = strcmp(invocation->report, "-") == 0 ? NULL : invocation->report;
    RD_TRY(rd_is_stream(path) ? rd_stream_answer(&(rd_result){.bytes = text}, path, err)
                              : rd_target_write(path, &text, false, err));
done:
    rd_text_free(&text);
    cJSON_Delete(record);
    return st;
}
