/* Where a task's result goes: memory, a file, or a named array. */
#include "server/task/state.h"

#include "operators/base/file.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <math.h>
#include <string.h>

/* A larger answer waits in a file. */
#define LARGEST_IN_MEMORY ((size_t)64 << 20)

enum { ORDER_C, ORDER_FORTRAN };
static const char *const orders[] = {"C", "F", NULL};

static const rd_param params[] = {
    {RD_TEXT(rd_answer_options, format),
     .automatic = "from Accept or the output's name, else the input's",
     .help = "The answer's format: png, tiff, npy, json, h5, mrc, csv, or zip (a TIFF series)"},
    {RD_INT(rd_answer_options, bits), RD_RANGE(8, 16), .automatic = "float where the format has it",
     .help = "8 or 16: export as integers, with the window stated in the file"},
    {RD_NUMBERS(rd_answer_options, window), .automatic = "the result's own range",
     .help = "LOW,HIGH: the values of the lowest and the highest integer"},
    {RD_CHOICE(rd_answer_options, order, orders), .fallback = "C",
     .help = "How an NPY answer is stored: row by row (C) or column by column (F)"},
    {RD_TEXT(rd_answer_options, output), .automatic = "the result is sent",
     .help = "The name under which the service keeps the result, in place of sending it. On the "
             "command line, where it is also -o, the file or folder to write"},
    {0}};

const rd_param_group rd_answer_params = {"answer", params, sizeof(rd_answer_options)};

/* The input's, if it can hold the result. */
static const rd_format_info *default_format(const rd_task *task, const rd_space *space,
                                            rd_write_options options) {
    const rd_dataset *data = task->inputs[RD_IN_DATA];
    const char *const candidates[] = {data && data->format ? data->format : "png", "tiff"};
    rd_error ignored;
    for (size_t i = 0; i < RD_COUNT(candidates); i++) {
        options.format = rd_output_format_find(candidates[i]);
        if (options.format && rd_output_check(space, &options, &ignored) == RD_OK)
            return options.format;
    }
    return rd_output_format_find("npy");
}

static rd_status read_window(const rd_numbers *given, double window[2], rd_error *err) {
    if (given->count && (given->count != 2 || given->values[0] >= given->values[1]))
        return rd_fail(err, RD_EINVALID, "window", "window is LOW,HIGH, with LOW below HIGH");
    for (size_t i = 0; i < 2; i++)
        window[i] = given->count ? given->values[i] : NAN;
    return RD_OK;
}

rd_status rd_answer_write_options(const rd_task *task, const rd_space *space, rd_write_options *out,
                                  rd_error *err) {
    rd_answer_options options;
    RD_CHECK(rd_params_read(&rd_answer_params, &task->settings, &options, err));
    const char *format = options.format ? options.format : task->request->preferred_format;
    *out = (rd_write_options){.scratch_dir = task->env->options.scratch_dir,
                              .fortran_order = options.order == ORDER_FORTRAN,
                              .bits = options.bits == RD_UNSET ? 0 : options.bits,
                              .report = task->report};
    const rd_status st = read_window(&options.window, out->window, err);
    rd_params_free(&rd_answer_params, &options);
    if (st == RD_OK && out->bits % 8 != 0)
        return rd_fail(err, RD_EINVALID, "bits", "bits must be 8 or 16, not %d", out->bits);
    out->format = format ? rd_output_format_find(format) : default_format(task, space, *out);
    return st == RD_OK && !out->format ? rd_output_format_refuse(format, err) : st;
}

static const char *stored_name(const rd_task *task) {
    return rd_settings_get(&task->settings, "output");
}

rd_status rd_answer_check(rd_task *task, const rd_space *space, rd_error *err) {
    const size_t limit = task->env->options.max_array_size;
    RD_CHECK(rd_space_check(space, err));
    task->estimate.result_bytes = rd_space_bytes(space);
    if (rd_space_bytes(space) > limit)
        return rd_fail(err, RD_ETOOBIG, "size",
                       "the result, %s, needs %s, past the limit of %s (--max-array-size)",
                       rd_space_text(space).text, rd_bytes_text((double)rd_space_bytes(space)).text,
                       rd_bytes_text((double)limit).text);
    if (stored_name(task) && task->env->loans)
        return RD_OK; /* the lender stores it */
    if (stored_name(task) && !task->env->store)
        return rd_fail(err, RD_EINVALID, "output", "only the service holds named arrays");
    if (stored_name(task))
        return rd_store_check_writable(task->env->store, stored_name(task), err);
    rd_write_options options;
    RD_CHECK(rd_answer_write_options(task, space, &options, err));
    return rd_output_check(space, &options, err);
}

rd_status rd_answer_open(rd_task *task, const rd_space *space, rd_error *err) {
    if (stored_name(task))
        return rd_store_array_output(task->env->store, stored_name(task), space, &task->output,
                                     err);
    rd_result *result = task->result;
    rd_write_options options;
    RD_CHECK(rd_answer_write_options(task, space, &options, err));
    options.path = task->run->path;
    options.durable = task->run->durable;
    options.memory = &result->bytes;
    if (!options.path &&
        rd_space_bytes(space) > RD_MIN(LARGEST_IN_MEMORY, task->env->options.max_memory / 8)) {
        char unique[17];
        RD_CHECK(rd_random_hex(unique, sizeof unique, err));
        RD_CHECK(rd_string_printf(&result->path, err, "%s/answer-%s", options.scratch_dir, unique));
        options.path = result->path;
    }
    result->media_type = options.format->media_type;
    result->extension = options.format->extension;
    return rd_output_open(space, &options, &task->output, err);
}

rd_status rd_answer_geometry(rd_task *task, const rd_geometry *geometry, rd_error *err) {
    rd_status st = RD_OK;
    rd_settings described = {0};
    RD_TRY(rd_json_set(task->metadata, "geometry", cJSON_CreateObject(), err));
    RD_TRY(rd_geometry_describe(geometry, &described, err));
    rd_settings_add_to_json(&described, &rd_geometry_params,
                            rd_json_section(task->metadata, "geometry"));
done:
    rd_settings_free(&described);
    return st;
}

rd_status rd_answer_describe(rd_task *task, const char *content, const rd_geometry *geometry,
                             rd_error *err) {
    RD_CHECK(rd_json_set(task->metadata, "content", cJSON_CreateString(content), err));
    return rd_answer_geometry(task, geometry, err);
}

void rd_answer_record(rd_task *task, const rd_param_group *group) {
    rd_settings_add_to_json(&task->settings, group, rd_json_section(task->metadata, "parameters"));
}

static rd_status send_text(rd_task *task, rd_error *err) {
    rd_result *result = task->result;
    const bool is_json = task->text.size == 0;
    if (is_json) {
        rd_json_print(&task->text, task->metadata);
        rd_text_puts(&task->text, "\n");
    }
    RD_CHECK(rd_text_check(&task->text, err));
    result->media_type = is_json ? "application/json" : "text/plain";
    result->extension = is_json ? "json" : "mtx";
    if (task->run->path)
        return rd_file_write(task->run->path, task->text.data, task->text.size, task->run->durable,
                             err);
    result->bytes = task->text;
    task->text = (rd_text){0};
    return RD_OK;
}

rd_status rd_answer_stored(rd_task *task, const rd_space *space, rd_error *err) {
    RD_CHECK(rd_json_set(task->metadata, "name", cJSON_CreateString(stored_name(task)), err));
    RD_CHECK(rd_json_set(task->metadata, "shape", rd_shape_json(space), err));
    RD_CHECK(
        rd_json_set(task->metadata, "dtype", cJSON_CreateString(rd_dtype_name(space->dtype)), err));
    return send_text(task, err);
}

rd_status rd_answer_finish(rd_task *task, rd_error *err) {
    if (!task->output)
        return send_text(task, err);
    RD_CHECK(task->output->commit(task->output, task->metadata, err));
    return stored_name(task) ? rd_answer_stored(task, &task->output->space, err) : RD_OK;
}
