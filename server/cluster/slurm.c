#include "server/cluster/slurm.h"

#include "operators/base/file.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define T rd_slurm_options
/* A few seconds of a GPU, beside which a shard's start costs little. */
#define UPDATES_PER_SHARD 1e13
#define TIMEOUT_SECONDS 120.0
#define CANCEL_SECONDS 20.0

enum { MOST_AUTOMATIC_SHARDS = 100 };

/* Whatever varies comes as arguments, so the shell interprets none of it. */
static const char script[] = "#!/bin/sh\nexec \"$@\" --index=\"$SLURM_ARRAY_TASK_ID\"\n";

static const char *const executors[] = {"local", "slurm", NULL};

static const rd_param params[] = {
    {RD_CHOICE(T, executor, executors), .fallback = "local",
     .help = "slurm computes the slices as a job array, through a folder that the nodes share"},
    {RD_INT(T, shards), RD_RANGE(1, RD_MOST_SHARDS),
     .automatic = "one for each 1e13 voxel updates, and at most 100",
     .help = "The array's tasks, but no more than there are slices"},
    {RD_TEXT(T, slurm_partition), .automatic = "the site's default", .help = "The partition"},
    {RD_TEXT(T, slurm_gres), .automatic = "none",
     .help = "The GPUs for each computation, as sbatch's --gres takes them: gpu:1"},
    {RD_TEXT(T, slurm_options), .automatic = "none",
     .help = "More words for sbatch, split at spaces: --slurm-options='--account=a --time=20'"},
    {RD_TEXT(T, slurm_program), .automatic = "this program's path",
     .help = "Where radond is on the nodes"},
    {RD_INT(T, slurm_attempts), .fallback = "3", RD_RANGE(1, 1000),
     .help = "How often a shard is submitted before the job fails"},
    {RD_DOUBLE(T, slurm_poll), .fallback = "10", RD_RANGE(0.1, 3600), .unit = "s",
     .help = "How often Slurm is asked whether a shard has failed"},
    {0}};

const rd_param_group rd_slurm_params = {"cluster", params, sizeof(T)};

static rd_status run(rd_words *words, double timeout, const rd_monitor *monitor, rd_text *output,
                     rd_error *err) {
    /* A user's defaults could hide shards from squeue and scancel. The rest are this machine's. */
    static const char *const hidden[] = {"SQUEUE_", "SCANCEL_",
                                         "RADOND_DEVICE=", "RADOND_SCRATCH_DIR=", NULL};
    rd_text unwanted = {0};
    const rd_status st = rd_command_run(words, &(rd_command_options){hidden, timeout, monitor},
                                        output ? output : &unwanted, err);
    rd_text_free(&unwanted);
    rd_words_free(words);
    return st;
}

/* A shard starts in the plan's folder. */
static void add_path(rd_words *words, const char *flag, const char *path) {
    char *absolute = path ? realpath(path, NULL) : NULL;
    rd_words_add_flag(words, flag, absolute);
    free(absolute);
}

static rd_status name_worker(const rd_settings *settings, rd_slurm *slurm, rd_error *err) {
    static const char *const folders[] = {"cache_dir", "data_root", "kernel_dir"};
    const char *given = slurm->options.slurm_program;
    char *own = given ? NULL : realpath("/proc/self/exe", NULL);
    if (!given && !own)
        return rd_fail_errno(err, "cannot find this program's path; give --slurm-program");
    rd_words_add(&slurm->worker, given ? given : own);
    free(own);
    rd_words_add(&slurm->worker, RD_SHARD_COMMAND);
    for (size_t i = 0; i < RD_COUNT(folders); i++)
        add_path(&slurm->worker, folders[i], rd_settings_get(settings, folders[i]));
    for (const rd_param *limit = rd_engine_params.params; limit->name; limit++)
        if (limit->type != RD_PARAM_TEXT)
            rd_words_add_flag(&slurm->worker, limit->name, rd_settings_get(settings, limit->name));
    return RD_OK;
}

rd_status rd_slurm_open(const rd_settings *settings, rd_slurm *slurm, rd_error *err) {
    *slurm = (rd_slurm){0};
    RD_CHECK(rd_params_read(&rd_slurm_params, settings, &slurm->options, err));
    if (slurm->options.executor != RD_EXECUTOR_SLURM)
        return RD_OK;
    rd_words words = {0};
    rd_words_add_split(&words, "sbatch --version");
    if (run(&words, TIMEOUT_SECONDS, NULL, NULL, err))
        return rd_error_within(err, "--executor slurm needs Slurm's commands in PATH");
    return name_worker(settings, slurm, err);
}

void rd_slurm_close(rd_slurm *slurm) {
    rd_words_free(&slurm->worker);
}

size_t rd_slurm_shard_count(const rd_slurm *slurm, const rd_estimate *estimate) {
    const double automatic =
        fmin(floor(estimate->updates / UPDATES_PER_SHARD) + 1, MOST_AUTOMATIC_SHARDS);
    const double wanted = slurm->options.shards == RD_UNSET ? automatic : slurm->options.shards;
    return RD_MIN((size_t)wanted, estimate->slices);
}

static void add_name(rd_words *words, const char *flag, const rd_shard_plan *plan) {
    char name[64];
    snprintf(name, sizeof name, "radond-%s", plan->id);
    rd_words_add_flag(words, flag, name);
}

/* An array that was sent to another cluster is found only there. */
static void add_clusters(rd_words *words, const char *options) {
    static const char *const flags[] = {"--clusters", "--cluster", "-M"};
    for (const char *word = options; word && *(word += strspn(word, " "));
         word += strcspn(word, " "))
        for (size_t i = 0; i < RD_COUNT(flags); i++) {
            const char *value = word + strlen(flags[i]);
            if (strncmp(word, flags[i], strlen(flags[i])) != 0 ||
                (flags[i][1] == '-' && !strchr("= ", *value)))
                continue;
            char name[256];
            value += strspn(value, "= ");
            snprintf(name, sizeof name, "%.*s", (int)strcspn(value, " "), value);
            rd_words_add_flag(words, "clusters", name);
        }
}

static void add_selection(rd_words *words, const rd_slurm *slurm, const rd_shard_plan *plan) {
    add_clusters(words, slurm->options.slurm_options);
    char user[32];
    snprintf(user, sizeof user, "%u", (unsigned)getuid());
    add_name(words, "name", plan);
    rd_words_add_flag(words, "user", user);
}

static void add_indices(rd_words *words, const bool *wanted, size_t count) {
    rd_text list = {0};
    for (size_t i = 0; i < count; i++)
        if (wanted[i])
            rd_text_printf(&list, "%s%zu", list.size ? "," : "", i);
    rd_words_add_flag(words, "array", rd_text_string(&list));
    words->words.failed |= list.failed;
    rd_text_free(&list);
}

/* Slurm fills in the patterns of the whole path, and none at all if it has a backslash. */
static void add_log(rd_words *words, const rd_shard_plan *plan) {
    rd_text_puts(&words->words, "--output=");
    for (const char *at = plan->folder; *at; at++)
        rd_text_append(&words->words, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    rd_words_add_split(words, "/%a." RD_SHARD_LOG " --open-mode=truncate");
}

rd_status rd_slurm_submit(const rd_slurm *slurm, const rd_shard_plan *plan, const bool *wanted,
                          const rd_monitor *monitor, rd_error *err) {
    if (strchr(plan->folder, '\\'))
        return rd_fail(err, RD_EINVALID, NULL,
                       "Slurm cannot write logs to a folder with a backslash in its path: %s",
                       plan->folder);
    const rd_path script_path = rd_shard_plan_path(plan, "job.sh");
    RD_CHECK(rd_file_write(script_path.text, script, strlen(script), false, err));
    rd_words words = {0};
    rd_words_add_split(&words, "sbatch --nodes=1 --ntasks=1");
    rd_words_add_flag(&words, "partition", slurm->options.slurm_partition);
    rd_words_add_flag(&words, "gres", slurm->options.slurm_gres);
    rd_words_add_split(&words, slurm->options.slurm_options);
    /* The later of two options wins, and these must. */
    add_name(&words, "job-name", plan);
    add_indices(&words, wanted, plan->shards);
    rd_words_add_flag(&words, "chdir", plan->folder);
    add_log(&words, plan);
    rd_words_add(&words, script_path.text);
    rd_words_add_all(&words, &slurm->worker);
    rd_words_add_flag(&words, "plan", plan->folder);
    return run(&words, TIMEOUT_SECONDS, monitor, NULL, err);
}

rd_status rd_slurm_list(const rd_slurm *slurm, const rd_shard_plan *plan, const rd_monitor *monitor,
                        bool *queued, rd_label *hold, rd_error *err) {
    rd_words words = {0};
    rd_text output = {0};
    rd_words_add_split(&words, "squeue --all --array --noheader --format=%K.queued:%r");
    add_selection(&words, slurm, plan);
    const rd_status st = run(&words, TIMEOUT_SECONDS, monitor, &output, err);
    memset(queued, 0, plan->shards * sizeof *queued);
    char *rest = output.data;
    size_t shard = 0;
    for (char *reason = NULL; (reason = strsep(&rest, "\n"));) {
        if (rd_is_shard_file(plan, strsep(&reason, ":"), "queued", &shard))
            queued[shard] = true;
        if (reason && strcasestr(reason, "held"))
            snprintf(hold->text, sizeof hold->text, "%s", reason);
    }
    rd_text_free(&output);
    return st;
}

rd_status rd_slurm_cancel(const rd_slurm *slurm, const rd_shard_plan *plan, rd_error *err) {
    rd_words words = {0};
    rd_words_add(&words, "scancel");
    add_selection(&words, slurm, plan);
    return run(&words, CANCEL_SECONDS, NULL, NULL, err);
}
