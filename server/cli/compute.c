/* One computation, with no server. */
#include "server/cli/commands.h"

#include "operators/base/file.h"
#include "operators/text/json.h"
#include "server/captures/documents.h"
#include "server/captures/records.h"
#include "server/cli/invocation.h"
#include "server/cli/shards.h"
#include "server/cli/terminal.h"

#include <stdio.h>
#include <sys/stat.h>

static rd_status copy_answer(const rd_result *result, FILE *to, rd_error *err) {
    FILE *from = result->path ? fopen(result->path, "rbe") : NULL;
    if (result->path && !from)
        return rd_fail_errno(err, "cannot read the result back");
    char piece[65536];
    for (size_t got = 0; from && (got = fread(piece, 1, sizeof piece, from)) > 0;)
        fwrite(piece, 1, got, to);
    const bool unread = from && ferror(from);
    if (from)
        fclose(from);
    fwrite(rd_text_string(&result->bytes), 1, result->bytes.size, to);
    return fflush(to) != 0 || ferror(to) || unread ? rd_fail_errno(err, "cannot write the result")
                                                   : RD_OK;
}

/* A device or a pipe must be written to, not replaced. */
static bool is_stream(const char *output) {
    struct stat status;
    return !output ||
           (stat(output, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static rd_status stream_answer(const rd_result *result, const char *output, rd_error *err) {
    FILE *to = output ? fopen(output, "wbe") : stdout;
    if (!to)
        return rd_fail_errno(err, "cannot open %s", output);
    const rd_status st = copy_answer(result, to, err);
    if (output)
        fclose(to);
    return st;
}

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
static void save_records(const rd_result *result, const char *stem) {
    rd_error err;
    char path[4096];
    snprintf(path, sizeof path, "%s.capture", stem);
    if (result->capture)
        rd_terminal_say("capture: ",
                        rd_capture_save(result->capture, path, &err) ? err.detail : path);
    snprintf(path, sizeof path, "%s.trace.json", stem);
    if (result->profile) {
        rd_terminal_say("timing: ", result->server_timing);
        rd_terminal_say("trace: ", save_trace(result->profile, path, &err) ? err.detail : path);
    }
}

static rd_status compute(const rd_task_env *env, const rd_invocation *invocation, rd_error *err) {
    const bool streamed = is_stream(invocation->output);
    const rd_run_options options = {.monitor = rd_terminal_monitor(),
                                    .path = streamed ? NULL : invocation->output};
    rd_task *task = NULL;
    rd_result result = {0};
    RD_CHECK(rd_task_new(env, invocation->request, &task, err));
    rd_status st = rd_task_get_estimate(task).async
                       ? rd_fail(err, RD_EINVALID, "async", "only the service runs async jobs")
                   : rd_shards_are_wanted(invocation)
                       ? rd_shards_compute(invocation, task, &options, &result, err)
                       : rd_task_run(task, &options, &result, err);
    rd_terminal_end_progress();
    rd_terminal_report(result.report);
    save_records(&result, streamed ? "radond" : invocation->output);
    if (st == RD_OK && streamed)
        st = stream_answer(&result, invocation->output, err);
    rd_result_free(&result);
    rd_task_free(task);
    return st;
}

int rd_compute_main(const rd_operation *operation, int argc, char **argv) {
    rd_status st = RD_OK;
    rd_error err;
    rd_invocation invocation;
    rd_task_env env = {0};
    RD_TRY(rd_invocation_read(operation, argc, argv, &invocation, &err));
    RD_TRY(rd_task_env_open(&invocation.process, &env, &err));
    if (rd_runtime_notice(env.runtime))
        rd_terminal_say("", rd_runtime_notice(env.runtime));
    RD_TRY(compute(&env, &invocation, &err));
done:
    rd_task_env_close(&env);
    rd_invocation_free(&invocation);
    return st == RD_OK ? EXIT_SUCCESS : rd_terminal_fail(&err);
}
