#include "server/task/inputs.h"

#include "operators/methods/method.h"
#include "operators/text/json.h"

#include <stdio.h>
#include <string.h>

#define FILE_PREFIX "file:"
#define NAMED "a stored array's name, or file:PATH under --data-root"

typedef struct {
    const char *input, *dataset, *flat, *dark;
} input_options;

static const rd_param input_params[] = {
    {RD_TEXT(input_options, input), .automatic = "the data that is sent",
     .help = "The data as " NAMED},
    {RD_TEXT(input_options, dataset), .automatic = "found by the file's convention",
     .help = "The path of the array within an HDF5 file"},
    {0}};

static const rd_param raw_input_params[] = {
    {RD_TEXT(input_options, flat), .automatic = "the scan's own",
     .help = "Flat fields: files, " NAMED},
    {RD_TEXT(input_options, dark), .automatic = "the scan's own",
     .help = "Dark fields: files, " NAMED},
    {0}};

const rd_param_group rd_input_params = {"input", input_params, sizeof(input_options)};
const rd_param_group rd_raw_input_params = {"flats and darks", raw_input_params,
                                            sizeof(input_options)};

static const char *const role_names[RD_IN_COUNT] = {"data", "flat", "dark", "weights", "start"};

rd_role rd_role_find(const char *name) {
    rd_role role = 0;
    while (role < RD_IN_COUNT && strcmp(role_names[role], name) != 0)
        role++;
    return role;
}

bool rd_is_file_name(const char *name) {
    return strncmp(name, FILE_PREFIX, strlen(FILE_PREFIX)) == 0;
}

static rd_status blame(const char *parameter, rd_status st, rd_error *err) {
    if (st != RD_OK && !err->parameter[0])
        snprintf(err->parameter, sizeof err->parameter, "%s", parameter);
    return st;
}

rd_status rd_task_name_file(const rd_task *task, const char *parameter, const char *name,
                            rd_source *file, rd_error *err) {
    if (!task->env->data_root)
        return rd_fail(err, RD_EFORBIDDEN, parameter,
                       "files can be named only when radond is started with --data-root");
    char *path = NULL;
    char *label = NULL;
    name += strlen(FILE_PREFIX);
    RD_CHECK(blame(parameter, rd_path_within(task->env->data_root, name, &path, err), err));
    const rd_status st = rd_string_printf(&label, err, "%s", name);
    *file = (rd_source){.name = label, .path = path, .root = task->env->data_root};
    return st;
}

void rd_named_file_free(rd_source *file) {
    free((void *)file->name);
    free((void *)file->path);
    *file = (rd_source){0};
}

static rd_read_options read_options(const rd_task *task, const char *parameter) {
    rd_read_options options = rd_task_read_options(task->env);
    if (strcmp(parameter, "data") == 0 || strcmp(parameter, "input") == 0)
        options.dataset = rd_settings_get(&task->settings, "dataset");
    return options;
}

rd_status rd_task_open_named(const rd_task *task, const char *parameter, const char *name,
                             rd_source *file, rd_dataset **out, rd_error *err) {
    if (rd_is_file_name(name)) {
        const rd_read_options options = read_options(task, parameter);
        RD_CHECK(rd_task_name_file(task, parameter, name, file, err));
        return blame(parameter, rd_dataset_open(file, 1, &options, task->report, out, err), err);
    }
    if (rd_json_get(task->env->loans, name))
        return blame(parameter, rd_loan_open(rd_json_get(task->env->loans, name), out, err), err);
    if (!task->env->store)
        return rd_fail(err, RD_ENOTFOUND, parameter,
                       "%s: there is no file '%.200s', and only the service holds named arrays",
                       parameter, name);
    return blame(parameter, rd_store_open_array(task->env->store, name, out, err), err);
}

static rd_status open_role(rd_task *task, rd_role role, const rd_source *files, size_t file_count,
                           const cJSON *value, rd_error *err) {
    const char *role_name = role_names[role];
    const char *parameter = role == RD_IN_DATA ? "input" : role_name;
    const char *name = rd_settings_get(&task->settings, parameter);
    if (role == RD_IN_START && !rd_method_start_is_named(&task->settings))
        name = NULL;
    if ((file_count > 0) + (value != NULL) + (name != NULL) > 1)
        return rd_fail(err, RD_EINVALID, parameter,
                       "%s is given twice: send it or name it, not both", role_name);
    const rd_read_options options = read_options(task, role_name);
    rd_dataset **out = &task->inputs[role];
    task->stored_names[role] = name && !rd_is_file_name(name) ? name : NULL;
    if (name)
        return rd_task_open_named(task, parameter, name, &task->named_files[role], out, err);
    if (value)
        return blame(role_name, rd_dataset_from_json(value, &options, task->report, out, err), err);
    if (file_count)
        return blame(role_name,
                     rd_dataset_open(files, file_count, &options, task->report, out, err), err);
    return RD_OK;
}

rd_status rd_task_open_inputs(rd_task *task, const rd_source *body,
                              const cJSON *const values[RD_IN_COUNT], rd_error *err) {
    const rd_request *request = task->request;
    /* Datasets keep pointers into this, so each role has a stretch of its own. */
    RD_CHECK(RD_ALLOC(task->sent_files, request->input_count, err));
    rd_source *files = task->sent_files;
    for (rd_role role = 0; role < RD_IN_COUNT; role++) {
        size_t count = 0;
        if (role == RD_IN_DATA && body)
            files[count++] = *body;
        for (size_t i = 0; i < request->input_count; i++)
            if (rd_role_find(request->inputs[i].role) == role)
                files[count++] = request->inputs[i].source;
        RD_CHECK(open_role(task, role, files, count, values[role], err));
        files += count;
    }
    return RD_OK;
}

rd_status rd_task_need_data(const rd_task *task, rd_error *err) {
    if (task->inputs[RD_IN_DATA])
        return RD_OK;
    return rd_fail(err, RD_ESYNTAX, "data",
                   "there is no data: send a file as the body, a form field or JSON member named "
                   "data, or input=NAME");
}
