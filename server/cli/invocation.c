#include "server/cli/invocation.h"

#include "operators/base/file.h"
#include "operators/io/input/names.h"
#include "server/cli/arguments.h"
#include "server/cluster/slurm.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const other_flags[] = {"output", "geometry", NULL};

static const rd_param report_params[] = {
    {"report", .type = RD_PARAM_TEXT, .automatic = "none",
     .help = "A file, or - for the standard output, for one JSON document of what was done, after "
             "a failure too"},
    {0}};
static const rd_param_group report_group = {"report", report_params, sizeof(const char *)};

static const rd_param shard_params[] = {
    {"shard", .type = RD_PARAM_TEXT, .automatic = "the whole result",
     .help = "I/N computes only shard I of N, counted from 0, into OUTPUT.shards; `radond join` "
             "then makes OUTPUT"},
    {0}};
const rd_param_group rd_shard_params = {"any array scheduler", shard_params, sizeof(const char *)};

rd_group_list rd_invocation_groups(const rd_operation *operation) {
    rd_group_list list = rd_operation_groups(operation, NULL);
    rd_group_list_add(
        &list, (const rd_param_group *const[]){&report_group, &rd_engine_params,
                                               operation->has_parts ? &rd_slurm_params : NULL,
                                               &rd_shard_params, NULL});
    return list;
}

/* A pipe can be read only once, and from its start. */
static rd_status add_stream(rd_request *request, const char *role, const char *path,
                            rd_error *err) {
    rd_text bytes = {0};
    const rd_status st = rd_file_read(path, SIZE_MAX / 2, &bytes, err);
    if (st != RD_OK) {
        rd_text_free(&bytes);
        return st;
    }
    const rd_source source = {.name = path, .bytes = bytes.data, .size = bytes.size};
    return rd_request_add(request, role, &source, false, err);
}

static rd_status add_file(rd_request *request, const char *role, const char *name, rd_error *err) {
    struct stat status;
    if (strcmp(name, "-") == 0)
        return add_stream(request, role, "/dev/stdin", err);
    if (stat(name, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return add_stream(request, role, name, err);
    return rd_request_add_path(request, role, name, err);
}

static bool names_a_file(const rd_invocation *invocation, const char *name, const char *value) {
    static const char *const file_flags[] = {"geometry", "angles", "vectors", "operator",
                                             "parameters"};
    const rd_param *param =
        rd_groups_find(rd_operation_groups(invocation->request->operation, NULL).groups, name);
    bool takes_file = param && rd_param_names_array(param, value);
    char *end = NULL, *path = NULL;
    strtod(value, &end);
    for (size_t i = 0; i < RD_COUNT(file_flags); i++)
        takes_file |= strcmp(name, file_flags[i]) == 0;
    const bool exists =
        takes_file && *end && ((path = rd_find_users_file(value)) || access(value, F_OK) == 0);
    free(path);
    return exists;
}

/* `--flat ob_*.tif` is one flag and many words, whose names differ only in their numbers. */
static rd_status add_word(rd_invocation *invocation, const char *word, rd_error *err) {
    rd_request *request = invocation->request;
    if (invocation->list_role &&
        !rd_name_is_like(word, request->inputs[request->input_count - 1].source.name))
        invocation->list_role = NULL;
    return add_file(request, invocation->list_role ? invocation->list_role : "data", word, err);
}

static rd_status take(void *context, const char *name, const char *value, rd_error *err) {
    rd_invocation *invocation = context;
    if (!name)
        return add_word(invocation, value, err);
    invocation->list_role = NULL;
    if (strcmp(name, "output") == 0 || strcmp(name, "report") == 0) {
        *(*name == 'o' ? &invocation->output : &invocation->report) = value;
        return RD_OK;
    }
    if (rd_params_find(&rd_engine_params, name) || rd_params_find(&rd_slurm_params, name) ||
        rd_params_find(&rd_shard_params, name))
        return rd_settings_set(&invocation->process, name, value, err);
    if (value[0] != '@' && !names_a_file(invocation, name, value))
        return rd_request_set(invocation->request, name, value, err);
    const rd_param *field = rd_params_find(&rd_field_params, name);
    invocation->list_role = field ? field->name : NULL;
    return add_file(invocation->request, name, value + (value[0] == '@'), err);
}

/* A single JSON input may be a whole request, as it may be over HTTP. */
static rd_status mark_body(rd_request *request, rd_error *err) {
    rd_input *only = NULL;
    for (size_t i = 0; i < request->input_count; i++) {
        if (strcmp(request->inputs[i].role, "data") != 0)
            continue;
        if (only)
            return RD_OK;
        only = &request->inputs[i];
    }
    struct stat status;
    if (!only || rd_inner_path(only->source.name) ||
        (only->source.path && stat(only->source.path, &status) == 0 && S_ISDIR(status.st_mode)))
        return RD_OK;
    free(only->role);
    return rd_string_printf(&only->role, err, RD_ROLE_BODY);
}

static rd_status refuse_overwriting(const rd_request *request, const char *output, rd_error *err) {
    struct stat target, input;
    for (size_t i = 0; output && i < request->input_count && stat(output, &target) == 0; i++) {
        const char *path = request->inputs[i].source.path;
        if (path && strcmp(request->inputs[i].role, "parameters") != 0 && stat(path, &input) == 0 &&
            input.st_dev == target.st_dev && input.st_ino == target.st_ino)
            return rd_fail(err, RD_EINVALID, "output", "%s is also an input; write to another name",
                           output);
    }
    return RD_OK;
}

/* So that a mistake in an earlier word is reported there too. */
static const char *find_report(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], "--report", 8) == 0 && (!argv[i][8] || argv[i][8] == '='))
            return argv[i][8] ? argv[i] + 9 : argv[i + 1];
    return NULL;
}

rd_status rd_invocation_read(const rd_operation *operation, int argc, char **argv,
                             rd_invocation *invocation, rd_error *err) {
    const rd_param_group *const process_groups[] = {
        &rd_engine_params, operation->has_parts ? &rd_slurm_params : NULL, NULL};
    const rd_group_list list = rd_invocation_groups(operation);
    const rd_argument_reader reader = {invocation, take, list.groups, other_flags};
    *invocation = (rd_invocation){.report = find_report(argc, argv)};
    RD_CHECK(rd_request_new(operation, &invocation->request, err));
    RD_CHECK(rd_arguments_read(argc, argv, &reader, err));
    RD_CHECK(rd_settings_from_environment(&invocation->process, process_groups, err));
    RD_CHECK(mark_body(invocation->request, err));
    if (invocation->output && strcmp(invocation->output, "-") == 0)
        invocation->output = NULL;
    else if (!invocation->output && operation->gives_array && isatty(STDOUT_FILENO) &&
             !rd_settings_get(&invocation->request->settings, "result"))
        return rd_fail(err, RD_ESYNTAX, "output", "say where the result goes: -o FILE");
    if (!invocation->output && invocation->report && strcmp(invocation->report, "-") == 0)
        return rd_fail(
            err, RD_EINVALID, "report",
            "the result and the report cannot both go to the standard output; give -o FILE");
    if (!invocation->output)
        return RD_OK;
    RD_CHECK(refuse_overwriting(invocation->request, invocation->output, err));
    return rd_request_aim(invocation->request, invocation->output, err);
}

void rd_invocation_free(rd_invocation *invocation) {
    rd_request_free(invocation->request);
    rd_settings_free(&invocation->process);
}
