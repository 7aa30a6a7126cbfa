#include "operators/engine/inputs.h"

#include "operators/engine/decoded.h"
#include "operators/io/formats/raw.h"

#include <string.h>

bool rd_is_file_name(const char *name) {
    return strncmp(name, RD_FILE_PREFIX, strlen(RD_FILE_PREFIX)) == 0;
}

rd_status rd_engine_find_file(const rd_engine *engine, const char *parameter, const char *name,
                              rd_source *file, rd_error *err) {
    if (!engine->data_root)
        return rd_fail(err, RD_EFORBIDDEN, parameter,
                       "files can be named only when radond is started with --data-root");
    *file = (rd_source){.name = name + strlen(RD_FILE_PREFIX), .root = engine->data_root};
    const char *inner = rd_inner_path(file->name);
    char *outer = NULL, *path = NULL;
    RD_CHECK(rd_string_printf(&outer, err, "%.*s",
                              (int)(inner ? (size_t)(inner - 2 - file->name) : strlen(file->name)),
                              file->name));
    const rd_status st = rd_path_within(engine->data_root, outer, &path, err);
    free(outer);
    file->path = path;
    return rd_blame_input(parameter, st, err);
}

static rd_status add(rd_inputs *inputs, const char *role, const char *name, rd_error *err) {
    rd_input_array *input = NULL;
    RD_CHECK(RD_ALLOC(input, 1, err));
    input->next = inputs->first;
    inputs->first = input;
    RD_CHECK(rd_string_printf(&input->role, err, "%s", role));
    return rd_string_printf(&input->name, err, "%s", name);
}

static rd_status open_files(rd_inputs *inputs, const char *parameter, const rd_source *files,
                            size_t count, rd_error *err) {
    rd_input_array *input = inputs->first;
    const bool is_data = strcmp(input->role, "data") == 0;
    rd_read_options options = rd_engine_read_options(inputs->engine);
    RD_CHECK(RD_ALLOC(input->sources, count, err));
    memcpy(input->sources, files, count * sizeof *files);
    input->source_count = count;
    options.dataset = is_data ? rd_settings_get(inputs->settings, "dataset") : NULL;
    options.raw_any_count = !is_data;
    options.are_fields = strcmp(input->role, "flat") == 0 || strcmp(input->role, "dark") == 0;
    RD_CHECK(rd_raw_layout_read(inputs->settings, &options.raw, err));
    RD_CHECK(rd_blame_input(
        parameter,
        rd_dataset_open(input->sources, count, &options, inputs->report, &input->dataset, err),
        err));
    rd_dataset *dataset = input->dataset;
    RD_CHECK(rd_decode_once(inputs->engine, &dataset->version, &dataset->data, err));
    RD_CHECK(rd_decode_once(inputs->engine, NULL, &dataset->flats, err));
    return rd_decode_once(inputs->engine, NULL, &dataset->darks, err);
}

rd_status rd_inputs_add_files(rd_inputs *inputs, const char *role, const rd_source *files,
                              size_t count, rd_error *err) {
    RD_CHECK(add(inputs, role, files->name, err));
    return open_files(inputs, role, files, count, err);
}

rd_status rd_inputs_add_json(rd_inputs *inputs, const char *role, const cJSON *value,
                             rd_error *err) {
    const rd_read_options options = rd_engine_read_options(inputs->engine);
    RD_CHECK(add(inputs, role, role, err));
    return rd_blame_input(
        role, rd_dataset_from_json(value, &options, inputs->report, &inputs->first->dataset, err),
        err);
}

rd_status rd_inputs_add_named(rd_inputs *inputs, const char *role, const char *name,
                              rd_error *err) {
    const char *parameter = strcmp(role, "data") == 0 ? "input" : role;
    RD_CHECK(add(inputs, role, name, err));
    rd_input_array *input = inputs->first;
    if (rd_is_file_name(name)) {
        rd_source file;
        RD_CHECK(rd_engine_find_file(inputs->engine, parameter, input->name, &file, err));
        input->path = (char *)file.path;
        return open_files(inputs, parameter, &file, 1, err);
    }
    if (!inputs->named)
        return rd_blame_input(
            parameter,
            rd_fail(err, RD_ENOTFOUND, parameter,
                    "%s: there is no file '%.200s', and only the service holds named arrays",
                    parameter, name),
            err);
    input->is_stored = true;
    return rd_blame_input(
        parameter, inputs->named->open(inputs->named->context, name, &input->dataset, err), err);
}

rd_status rd_inputs_add_frames(rd_inputs *inputs, const char *role, rd_frames *frames,
                               rd_error *err) {
    RD_CHECK(add(inputs, role, role, err));
    RD_CHECK(RD_ALLOC(inputs->first->dataset, 1, err));
    *inputs->first->dataset =
        (rd_dataset){frames, .format = "npy", .metadata = cJSON_CreateObject()};
    return RD_OK;
}

rd_dataset *rd_inputs_get(const rd_inputs *inputs, const char *role) {
    const rd_input_array *input = inputs->first;
    while (input && strcmp(input->role, role) != 0)
        input = input->next;
    return input ? input->dataset : NULL;
}

rd_status rd_inputs_need_data(const rd_inputs *inputs, rd_error *err) {
    if (rd_inputs_get(inputs, "data"))
        return RD_OK;
    return rd_fail(err, RD_ESYNTAX, "data",
                   "there is no data: send a file as the body, a form field or JSON member named "
                   "data, or input=NAME");
}

rd_digest rd_inputs_digest(const rd_inputs *inputs) {
    rd_hash hash;
    rd_hash_init(&hash);
    for (const rd_input_array *input = inputs->first; input; input = input->next) {
        rd_hash_string(&hash, input->role);
        rd_hash_string(&hash, rd_file_set_digest(input->dataset->files).hex);
    }
    return rd_hash_finish(&hash);
}

rd_status rd_inputs_check_unchanged(const rd_inputs *inputs, rd_error *err) {
    for (const rd_input_array *input = inputs->first; input; input = input->next)
        RD_CHECK(
            rd_blame_input(NULL, rd_file_set_check_unchanged(input->dataset->files, err), err));
    return RD_OK;
}

void rd_inputs_close(rd_inputs *inputs) {
    rd_settings_free(&inputs->guesses);
    while (inputs->first) {
        rd_input_array *input = inputs->first;
        inputs->first = input->next;
        rd_dataset_close(input->dataset);
        free(input->sources);
        free(input->path);
        free(input->name);
        free(input->role);
        free(input);
    }
}
