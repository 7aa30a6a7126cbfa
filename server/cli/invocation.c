#include "server/cli/invocation.h"

#include "operators/base/file.h"
#include "server/cli/arguments.h"
#include "server/cli/shards.h"
#include "server/cluster/slurm.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const other_flags[] = {"output", "geometry", NULL};

rd_group_list rd_invocation_groups(const rd_operation *operation) {
    rd_group_list list = rd_operation_groups(operation);
    size_t count = 0;
    while (list.groups[count])
        count++;
    list.groups[count++] = &rd_task_params;
    if (rd_operation_has_parts(operation)) {
        list.groups[count++] = &rd_slurm_params;
        list.groups[count] = &rd_shard_params;
    }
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
    if (stat(name, &status) != 0)
        return rd_fail_errno(err, "cannot open %s", name);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return add_stream(request, role, name, err);
    char *path = realpath(name, NULL);
    if (!path)
        return rd_fail_errno(err, "cannot open %s", name);
    /* The user's own files may lead wherever the user may go. */
    const rd_source source = {.name = name, .path = path, .root = "/"};
    const rd_status st = rd_request_add(request, role, &source, false, err);
    free(path);
    return st;
}

static bool names_a_file(const char *name, const char *value) {
    static const char *const file_flags[] = {"flat",     "dark",   "weights", "start",
                                             "geometry", "angles", "vectors", "operator"};
    char *end = NULL;
    strtod(value, &end);
    for (size_t i = 0; i < RD_COUNT(file_flags); i++)
        if (strcmp(name, file_flags[i]) == 0)
            return *end != '\0' && access(value, F_OK) == 0;
    return false;
}

static rd_status take(void *context, const char *name, const char *value, rd_error *err) {
    rd_invocation *invocation = context;
    if (!name)
        return add_file(invocation->request, "data", value, err);
    if (strcmp(name, "output") == 0) {
        invocation->output = value;
        return RD_OK;
    }
    if (rd_params_find(&rd_task_params, name) || rd_params_find(&rd_slurm_params, name) ||
        rd_params_find(&rd_shard_params, name))
        return rd_settings_set(&invocation->process, name, value, err);
    if (value[0] == '@' || names_a_file(name, value))
        return add_file(invocation->request, name, value + (value[0] == '@'), err);
    return rd_request_set(invocation->request, name, value, err);
}

static rd_status format_from_output(rd_invocation *invocation, rd_error *err) {
    const char *output = invocation->output;
    const char *slash = strrchr(output, '/');
    const char *extension = strrchr(slash ? slash : output, '.');
    struct stat status;
    const bool is_folder =
        (slash && !slash[1]) || (stat(output, &status) == 0 && S_ISDIR(status.st_mode));
    if (!is_folder && !extension)
        return RD_OK;
    const rd_format_info *format = rd_output_format_find(is_folder ? "zip" : extension + 1);
    if (format)
        return rd_string_printf(&invocation->request->preferred_format, err, "%s", format->name);
    const char *result = rd_settings_get(&invocation->request->settings, "result");
    if (rd_settings_get(&invocation->request->settings, "format") || result)
        return RD_OK;
    return rd_fail(err, RD_EINVALID, "format",
                   "the name %s does not say which format to write; end it in .tif, .h5, .npy, "
                   ".png, .mrc, .csv or .json, or give --format",
                   output);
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
    if (!only ||
        (only->source.path && stat(only->source.path, &status) == 0 && S_ISDIR(status.st_mode)))
        return RD_OK;
    free(only->role);
    return rd_string_printf(&only->role, err, RD_ROLE_BODY);
}

static rd_status refuse_overwriting(const rd_invocation *invocation, rd_error *err) {
    struct stat output;
    struct stat input;
    const rd_request *request = invocation->request;
    for (size_t i = 0; i < request->input_count && stat(invocation->output, &output) == 0; i++) {
        const char *path = request->inputs[i].source.path;
        if (path && stat(path, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return rd_fail(err, RD_EINVALID, "output", "%s is also an input; write to another name",
                           invocation->output);
    }
    return RD_OK;
}

rd_status rd_invocation_read(const rd_operation *operation, int argc, char **argv,
                             rd_invocation *invocation, rd_error *err) {
    const rd_param_group *const process_groups[] = {
        &rd_task_params, rd_operation_has_parts(operation) ? &rd_slurm_params : NULL, NULL};
    const rd_group_list list = rd_invocation_groups(operation);
    const rd_argument_reader reader = {invocation, take, list.groups, other_flags};
    *invocation = (rd_invocation){0};
    RD_CHECK(rd_request_new(operation, &invocation->request, err));
    RD_CHECK(rd_arguments_read(argc, argv, &reader, err));
    RD_CHECK(rd_settings_from_environment(&invocation->process, process_groups, err));
    RD_CHECK(mark_body(invocation->request, err));
    if (invocation->output && strcmp(invocation->output, "-") == 0)
        invocation->output = NULL;
    else if (!invocation->output && operation->gives_array && isatty(STDOUT_FILENO) &&
             !rd_settings_get(&invocation->request->settings, "result"))
        return rd_fail(err, RD_ESYNTAX, "output", "say where the result goes: -o FILE");
    if (!invocation->output)
        return RD_OK;
    RD_CHECK(refuse_overwriting(invocation, err));
    return operation->gives_array ? format_from_output(invocation, err) : RD_OK;
}

void rd_invocation_free(rd_invocation *invocation) {
    rd_request_free(invocation->request);
    rd_settings_free(&invocation->process);
}
