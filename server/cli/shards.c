#include "server/cli/shards.h"

#include "server/cli/terminal.h"
#include "server/cluster/shard.h"
#include "server/cluster/supervise.h"

#include <ctype.h>

typedef struct {
    const char *shard, *output, *scratch_dir, *plan;
    int copy, index;
} options;

static const rd_param join_params[] = {
    {RD_TEXT(options, output), .automatic = "none; it must be given",
     .help = "The -o that the shards were given"},
    {RD_FLAG(options, copy), .fallback = "false",
     .help = "Copy the slices into an HDF5 result, in place of a virtual dataset of the shards"},
    {RD_TEXT(options, scratch_dir), .automatic = "$TMPDIR or /var/tmp",
     .help = "Where the slices wait when the format, or a window, needs them all first"},
    {0}};

static const rd_param worker_params[] = {
    {RD_TEXT(options, plan), .automatic = "none; it must be given",
     .help = "The folder with the job's plan and request"},
    {RD_INT(options, index), .fallback = "0", RD_RANGE(0, RD_MOST_SHARDS - 1),
     .help = "The shard, counted from 0"},
    {0}};

static const rd_param_group join_group = {"join", join_params, sizeof(options)};
static const rd_param_group worker_group = {"shard", worker_params, sizeof(options)};

const rd_param_group *const rd_join_groups[] = {&join_group, NULL};
const rd_param_group *const rd_shard_groups[] = {&worker_group, &rd_engine_params, NULL};

bool rd_shards_are_wanted(const rd_invocation *invocation) {
    rd_slurm_options slurm;
    rd_error told_later;
    return rd_settings_get(&invocation->process, "shard") ||
           rd_params_read(&rd_slurm_params, &invocation->process, &slurm, &told_later) != RD_OK ||
           slurm.executor == RD_EXECUTOR_SLURM;
}

static rd_status parse_shard(const char *text, size_t *shard, size_t *count, rd_error *err) {
    char *end = NULL;
    *shard = strtoull(text, &end, 10);
    *count = isdigit((unsigned char)*text) && *end == '/' ? strtoull(end + 1, &end, 10) : 0;
    if (*end || *shard >= *count || *count > RD_MOST_SHARDS)
        return rd_fail(err, RD_EINVALID, "shard",
                       "--shard must be I/N, with I from 0 to N-1 and N at most %d, not '%.40s'",
                       RD_MOST_SHARDS, text);
    return RD_OK;
}

static rd_status compute_one(const char *which, rd_computation *computation,
                             const rd_run_options *run, rd_shard_plan *plan, rd_result *result,
                             rd_error *err) {
    const rd_path folder = rd_shard_plan_folder(run->path);
    size_t shard = 0;
    size_t count = 0;
    RD_CHECK(parse_shard(which, &shard, &count, err));
    RD_CHECK(rd_shard_plan_settle(folder.text, computation, count, run->path, plan, err));
    if (plan->shards != count)
        return rd_fail(err, RD_ECONFLICT, "shard",
                       "%s holds a plan for %zu shards, not %zu; remove that folder to start anew",
                       folder.text, plan->shards, count);
    if (!rd_shard_is_done(plan, shard))
        return rd_shard_run(plan, shard, computation, run->monitor, result, err);
    rd_terminal_say("this shard is done already", "");
    return RD_OK;
}

static rd_status compute_all(const rd_invocation *invocation, rd_computation *computation,
                             const rd_run_options *run, rd_shard_plan *plan, rd_result *result,
                             rd_error *err) {
    const rd_estimate estimate = rd_computation_estimate(computation);
    const rd_supervision supervision = {
        .join = {.path = run->path,
                 .scratch_dir = rd_settings_get(&invocation->process, "scratch_dir"),
                 .monitor = run->monitor}};
    rd_status st = RD_OK;
    rd_slurm slurm;
    RD_TRY(rd_slurm_open(&invocation->process, &slurm, err));
    RD_TRY(rd_shard_plan_settle(rd_shard_plan_folder(run->path).text, computation,
                                rd_slurm_shard_count(&slurm, &estimate), run->path, plan, err));
    RD_TRY(rd_request_save(invocation->request, plan->folder, err));
    RD_TRY(rd_supervise(&slurm, plan, &supervision, result, err));
    rd_join_tidy(plan, &supervision.join);
done:
    rd_slurm_close(&slurm);
    return st;
}

rd_status rd_shards_compute(const rd_invocation *invocation, rd_computation *computation,
                            const rd_run_options *run, rd_result *result, rd_error *err) {
    const char *which = rd_settings_get(&invocation->process, "shard");
    const rd_request *request = invocation->request;
    RD_CHECK(rd_params_check(&rd_slurm_params, &invocation->process, err));
    if (!run->path)
        return rd_fail(err, RD_EINVALID, "output",
                       "shards are kept beside their result, so it must be a file: -o FILE");
    for (size_t i = 0; i < request->input_count; i++)
        if (!request->inputs[i].source.path)
            return rd_fail(err, RD_EINVALID, NULL,
                           "every shard reads %s, so it must be a file, not a pipe",
                           request->inputs[i].source.name);
    rd_shard_plan plan = {0};
    const rd_status st = which ? compute_one(which, computation, run, &plan, result, err)
                               : compute_all(invocation, computation, run, &plan, result, err);
    rd_shard_plan_free(&plan);
    return st;
}

int rd_join_main(const rd_settings *settings) {
    rd_status st = RD_OK;
    rd_error err;
    options o;
    rd_shard_plan plan = {0};
    rd_result result = {0};
    RD_TRY(rd_params_read(&join_group, settings, &o, &err));
    if (!o.output)
        RD_TRY(rd_fail(&err, RD_ESYNTAX, "output", "say which result to join: -o FILE"));
    RD_TRY(rd_shard_plan_load(rd_shard_plan_folder(o.output).text, &plan, &err));
    const rd_join_options join = {o.output, o.copy, o.scratch_dir, rd_terminal_monitor()};
    RD_TRY(rd_join(&plan, &join, &result, &err));
    rd_join_tidy(&plan, &join);
done:
    rd_terminal_end_progress();
    rd_terminal_report(result.report);
    rd_result_free(&result);
    rd_shard_plan_free(&plan);
    return st == RD_OK ? EXIT_SUCCESS : rd_terminal_fail(&err);
}

static rd_status work(const rd_settings *settings, const rd_shard_plan *plan, size_t shard,
                      rd_error *err) {
    rd_status st = RD_OK;
    rd_engine engine = {0};
    const rd_named_arrays arrays = rd_loan_arrays(plan->loans);
    rd_request *request = NULL;
    rd_computation *computation = NULL;
    rd_result result = {0};
    RD_TRY(rd_request_load(plan->folder, &request, err));
    RD_TRY(rd_engine_open(settings, NULL, &engine, err));
    RD_TRY(rd_computation_new(&engine, plan->loans ? &arrays : NULL, request, NULL, &computation,
                              err));
    RD_TRY(rd_shard_plan_check(plan, computation, err));
    RD_TRY(rd_shard_run(plan, shard, computation, rd_terminal_monitor(), &result, err));
done:
    rd_terminal_end_progress();
    rd_result_free(&result);
    rd_computation_free(computation);
    rd_engine_close(&engine);
    rd_request_free(request);
    return st;
}

int rd_shard_main(const rd_settings *settings) {
    rd_status st = RD_OK;
    rd_error err;
    options o;
    rd_shard_plan plan = {0};
    RD_TRY(rd_params_read(&worker_group, settings, &o, &err));
    if (!o.plan)
        RD_TRY(rd_fail(&err, RD_ESYNTAX, "plan", "say where the job is: --plan FOLDER"));
    RD_TRY(rd_shard_plan_load(o.plan, &plan, &err));
    if ((size_t)o.index >= plan.shards)
        RD_TRY(rd_fail(&err, RD_EINVALID, "index", "the plan has %zu shards, counted from 0",
                       plan.shards));
    if (!rd_shard_is_done(&plan, (size_t)o.index))
        RD_TRY(work(settings, &plan, (size_t)o.index, &err));
done:
    rd_shard_plan_free(&plan);
    return st == RD_OK ? EXIT_SUCCESS : rd_terminal_fail(&err);
}
