#include "operators/operations/request.h"
#include "operators/operations/operation.h"

#include <string.h>
#include <unistd.h>

/* Far more than there are parameters; keeps the search by name quick. */
enum { MAX_SETTINGS = 256 };

rd_status rd_request_new(const rd_operation *operation, rd_request **out, rd_error *err) {
    RD_CHECK(RD_ALLOC(*out, 1, err));
    (*out)->operation = operation;
    return RD_OK;
}

static void free_input(rd_input *input) {
    if (input->temporary && input->source.path)
        unlink(input->source.path);
    free(input->role);
    free((void *)input->source.name);
    free((void *)input->source.path);
    free((void *)input->source.root);
    free((void *)input->source.bytes);
}

void rd_request_free(rd_request *request) {
    if (!request)
        return;
    for (size_t i = 0; i < request->input_count; i++)
        free_input(&request->inputs[i]);
    free(request->inputs);
    free(request->preferred_format);
    rd_settings_free(&request->settings);
    free(request);
}

rd_status rd_settings_set_once(rd_settings *settings, const char *name, const char *value,
                               rd_error *err) {
    const char *earlier = rd_settings_get(settings, name);
    if (earlier && strcmp(earlier, value) != 0)
        return rd_fail(err, RD_EINVALID, name, "%.60s is given twice, as '%.40s' and '%.40s'", name,
                       earlier, value);
    if (settings->count >= MAX_SETTINGS)
        return rd_fail(err, RD_EINVALID, NULL, "the request has more than %d parameters",
                       MAX_SETTINGS);
    return rd_settings_set(settings, name, value, err);
}

rd_status rd_request_set(rd_request *request, const char *name, const char *value, rd_error *err) {
    return rd_settings_set_once(&request->settings, name, value, err);
}

static char *copy_text(const char *text, bool *failed) {
    char *copy = text ? strdup(text) : NULL;
    *failed = *failed || (text && !copy);
    return copy;
}

rd_status rd_request_add(rd_request *request, const char *role, const rd_source *source,
                         bool temporary, rd_error *err) {
    bool failed = false;
    rd_input input = {copy_text(role, &failed), *source, temporary, NULL};
    input.source.name = copy_text(source->name ? source->name : role, &failed);
    input.source.path = copy_text(source->path, &failed);
    input.source.root = copy_text(source->root, &failed);
    const size_t capacity =
        request->input_capacity +
        (request->input_count < request->input_capacity ? 0 : request->input_count + 1);
    rd_input *inputs = failed ? NULL : reallocarray(request->inputs, capacity, sizeof *inputs);
    if (!inputs) {
        free_input(&input);
        return rd_fail_memory(err);
    }
    request->inputs = inputs;
    request->input_capacity = capacity;
    inputs[request->input_count++] = input;
    return RD_OK;
}

bool rd_request_is_file_role(const char *name) {
    return strcmp(name, "data") == 0;
}

char *rd_find_users_file(const char *name) {
    const char *inner = access(name, F_OK) == 0 ? NULL : rd_inner_path(name);
    char *outer = strndup(name, inner ? (size_t)(inner - 2 - name) : strlen(name));
    char *path = outer ? realpath(outer, NULL) : NULL;
    free(outer);
    return path;
}

rd_status rd_request_add_path(rd_request *request, const char *role, const char *name,
                              rd_error *err) {
    char *path = rd_find_users_file(name);
    if (!path)
        return rd_blame_input(NULL, rd_fail_errno(err, "cannot open %s", name), err);
    const rd_status st = rd_request_add(
        request, role, &(rd_source){.name = name, .path = path, .root = "/"}, false, err);
    free(path);
    return st;
}

rd_status rd_request_aim(rd_request *request, const char *output, rd_error *err) {
    const rd_format_info *format = NULL;
    if (!request->operation->gives_array)
        return RD_OK;
    free(request->preferred_format);
    request->preferred_format = NULL;
    if (rd_output_format_of_path(output, &format, err) == RD_OK)
        return rd_string_printf(&request->preferred_format, err, "%s", format->name);
    const bool has_other_source = !strchr(rd_base_name(output), '.') ||
                                  rd_settings_get(&request->settings, "format") ||
                                  rd_settings_get(&request->settings, "result");
    return has_other_source ? RD_OK : rd_error_status(err);
}
