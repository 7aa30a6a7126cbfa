/* One computation, with no server. */
#include "server/cli/commands.h"

#include "operators/base/clock.h"
#include "operators/base/file.h"
#include "operators/text/json.h"
#include "server/captures/documents.h"
#include "server/captures/records.h"
#include "server/cli/invocation.h"
#include "server/cli/report.h"
#include "server/cli/shards.h"
#include "server/cli/stream.h"
#include "server/cli/terminal.h"

#include <stdio.h>

static rd_status save_trace(const rd_profile *profile, const char *path, rd_error *err) {
    cJSON *trace = rd_profile_trace(profile);
    rd_text text = {.failed = !trace};
    if (trace)
        rd_json_print(&text, trace);
    rd_status st = rd_text_check(&text, err);
    if (st == RD_OK)
        st = rd_file_write(path, text.data, text.size, false, err);
    rd_text_free(&text);
    cJSON_Delete(trace);
    return st;
}

/* The capture and the trace go beside the output, after a failure too. */
static rd_status save_records(const rd_result *result, const char *stem, rd_error *err) {
    char path[4096];
    snprintf(path, sizeof path, "%s.capture", stem);
    if (result->capture) {
        RD_CHECK(rd_capture_save(result->capture, path, err));
        rd_terminal_say("capture: ", path);
    }
    snprintf(path, sizeof path, "%s.trace.json", stem);
    if (result->profile) {
        rd_terminal_say("timing: ", result->server_timing);
        RD_CHECK(save_trace(result->profile, path, err));
        rd_terminal_say("trace: ", path);
    }
    return RD_OK;
}

/* An answer may itself be bad news. */
static rd_status judge(const cJSON *answer, rd_error *err) {
    if (cJSON_IsFalse(rd_json_get(answer, "passed")))
        return rd_blame_input(
            "model",
            rd_fail(err, RD_EINVALID, NULL,
                    "the model's adjoint is not the transpose of its forward projection"),
            err);
    if (rd_json_get(answer, "problem"))
        return rd_blame_input(NULL,
                              rd_fail(err, RD_EINVALID, rd_json_text(answer, "parameter"), "%s",
                                      rd_json_text(answer, "problem")),
                              err);
    return RD_OK;
}

static rd_status compute(const rd_invocation *invocation, rd_computation *computation,
                         rd_result *result, rd_error *err) {
    const bool streamed = rd_is_stream(invocation->output);
    const rd_run_options options = {rd_terminal_monitor(), streamed ? NULL : invocation->output,
                                    .is_users_path = !streamed};
    rd_error unsaved;
    if (rd_computation_estimate(computation).async)
        return rd_fail(err, RD_EINVALID, "async", "only the service runs async jobs");
    const rd_status st = rd_shards_are_wanted(invocation)
                             ? rd_shards_compute(invocation, computation, &options, result, err)
                             : rd_computation_run(computation, &options, result, err);
    rd_terminal_end_progress();
    const rd_fact *center = st ? NULL : rd_report_find(result->report, "center"),
                  *confidence = center ? rd_report_find(result->report, "center_confidence") : NULL;
    if (confidence)
        fprintf(stderr, "radond: found the centre at bin %g (confidence %.2f)\n", center->values[0],
                confidence->values[0]);
    const rd_status saved = save_records(result, streamed ? "radond" : invocation->output,
                                         st == RD_OK ? err : &unsaved);
    RD_CHECK(st);
    RD_CHECK(saved);
    if (streamed)
        RD_CHECK(rd_stream_answer(result, invocation->output, err));
    return judge(result->metadata, err);
}

int rd_compute_main(const rd_operation *operation, int argc, char **argv) {
    const double start = rd_now();
    rd_error err, unreported;
    rd_invocation invocation;
    rd_engine engine = {0};
    rd_computation *computation = NULL;
    rd_result result = {0};
    rd_status st = rd_invocation_read(operation, argc, argv, &invocation, &err);
    const bool reports =
        invocation.request && invocation.report &&
        rd_report_file_check(invocation.report, st == RD_OK ? &err : &unreported) == RD_OK;
    RD_TRY(st == RD_OK && invocation.report && !reports ? rd_error_status(&err) : st);
    RD_TRY(rd_engine_open(&invocation.process, NULL, &engine, &err));
    if (rd_runtime_notice(engine.runtime))
        rd_terminal_say("", rd_runtime_notice(engine.runtime));
    rd_terminal_monitor();
    RD_TRY(rd_computation_new(&engine, NULL, invocation.request, rd_terminal_tell, &computation,
                              &err));
    RD_TRY(compute(&invocation, computation, &result, &err));
done:
    if (reports &&
        rd_report_file_write(&invocation, computation, &result, st == RD_OK ? NULL : &err,
                             rd_now() - start, st == RD_OK ? &err : &unreported))
        st = RD_EINTERNAL;
    rd_result_free(&result);
    rd_computation_free(computation);
    rd_engine_close(&engine);
    rd_invocation_free(&invocation);
    return st == RD_OK ? EXIT_SUCCESS : rd_terminal_fail(&err);
}
