/* Where a result goes: memory, a file, or a named array. */
#include "operators/operations/state.h"

#include "operators/base/file.h"
#include "operators/io/output/target.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <math.h>
#include <string.h>

/* A larger answer waits in a file. */
#define LARGEST_IN_MEMORY ((size_t)64 << 20)

enum { ORDER_C, ORDER_FORTRAN };
static const char *const orders[] = {"C", "F", NULL};
static const char *const zarr_versions[] = {"0.4", "0.5", NULL};

typedef struct {
    const char *format, *output, *checkpoint;
    int bits, order, zarr_version, overwrite;
    rd_numbers window;
} options;

static const rd_param params[] = {
    {RD_TEXT(options, format), .automatic = "from Accept or the output's name, else the input's",
     .help = "The answer's format: png, tiff, npy, json, h5, mrc, csv, zip (a TIFF series), or, "
             "for a file that is named, zarr or vgi"},
    {RD_INT(options, bits), RD_RANGE(8, 16), .automatic = "float where the format has it",
     .help = "8 or 16: export as integers, with the window stated in the file"},
    {RD_NUMBERS(options, window), .automatic = "the result's own range",
     .help = "LOW,HIGH: the values of the lowest and the highest integer"},
    {RD_CHOICE(options, order, orders), .fallback = "C",
     .help = "How an NPY answer is stored: row by row (C) or column by column (F)"},
    {RD_CHOICE(options, zarr_version, zarr_versions), .fallback = "0.4",
     .help = "The version of OME-Zarr to write"},
    {RD_TEXT(options, output), .automatic = "the result is sent",
     .help = "The name under which the service keeps the result, or file:PATH under its "
             "--output-root, in place of sending it. On the "
             "command line, where it is also -o, the file or folder to write"},
    {RD_TEXT(options, checkpoint), .automatic = "none",
     .help = "For an iterative method: the file, or on the service the name, that keeps the "
             "solver's whole state at the end"},
    {RD_FLAG(options, overwrite), .fallback = "false",
     .help = "Replace a file that radond did not write, or an earlier series; with output=file:, "
             "any file"},
    {0}};

const rd_param_group rd_answer_params = {"answer", params, sizeof(options)};

/* The PATH of output=file:PATH, or NULL. */
static const char *output_file(const rd_computation *c) {
    const char *output = rd_settings_get(&c->given, "output");
    return output && rd_is_file_name(output) && !*c->part_label.text
               ? output + strlen(RD_FILE_PREFIX)
               : NULL;
}

const char *rd_computation_stored_name(const rd_computation *computation) {
    const char *output = rd_settings_get(&computation->given, "output");
    return output && !rd_is_file_name(output) && !*computation->part_label.text ? output : NULL;
}

/* The input's, if it can hold the result. */
static const rd_format_info *default_format(const rd_computation *c, rd_write_options writing) {
    const rd_dataset *data = rd_inputs_get(&c->inputs, "data");
    const char *const candidates[] = {data && data->format ? data->format : "png", "tiff"};
    rd_error ignored;
    writing.window[0] = writing.window[1] = NAN;
    for (size_t i = 0; i < RD_COUNT(candidates); i++) {
        writing.format = rd_output_format_find(candidates[i]);
        if (writing.format && rd_output_check(&c->spec->result, &writing, &ignored) == RD_OK)
            return writing.format;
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

rd_status rd_answer_write_options(const rd_computation *computation, rd_write_options *out,
                                  rd_error *err) {
    const rd_computation *c = computation;
    options o;
    RD_CHECK(rd_params_read(&rd_answer_params, &c->given, &o, err));
    *out = (rd_write_options){.scratch_dir = c->inputs.engine->options.scratch_dir,
                              .fortran_order = o.order == ORDER_FORTRAN,
                              .zarr_format = 2 + o.zarr_version,
                              .bits = o.bits == RD_UNSET ? 0 : o.bits,
                              .overwrite = o.overwrite};
    const rd_status st = read_window(&o.window, out->window, err);
    rd_params_free(&rd_answer_params, &o);
    RD_CHECK(st);
    if (*c->part_label.text) {
        *out = (rd_write_options){rd_output_format_find("h5"), .scratch_dir = out->scratch_dir,
                                  .bits = c->part_is_exported ? out->bits : 0,
                                  .window = {c->part_is_exported ? out->window[0] : NAN,
                                             c->part_is_exported ? out->window[1] : NAN}};
        return RD_OK;
    }
    const char *format = o.format ? o.format : c->request->preferred_format;
    if (output_file(c) && !o.format)
        return rd_output_format_of_path(output_file(c), &out->format, err);
    out->format = format ? rd_output_format_find(format) : default_format(c, *out);
    return out->format ? RD_OK : rd_output_format_refuse(format, err);
}

static rd_status check_stored(const rd_computation *c, rd_error *err) {
    static const char *const exporting[] = {"bits", "window"};
    const rd_named_arrays *named = c->inputs.named;
    if (!named)
        return rd_fail(err, RD_EINVALID, "output", "only the service holds named arrays");
    for (size_t i = 0; i < RD_COUNT(exporting); i++)
        if (rd_settings_get(&c->given, exporting[i]))
            return rd_fail(err, RD_EINVALID, exporting[i],
                           "a named array keeps its floats; give %s when you fetch it",
                           exporting[i]);
    return named->check_output
               ? named->check_output(named->context, rd_computation_stored_name(c), err)
               : RD_OK;
}

/* The caller frees *path. */
static rd_status find_output_file(const rd_computation *c, char **path, rd_error *err) {
    if (!c->inputs.engine->output_root)
        return rd_fail(
            err, RD_EFORBIDDEN, "output",
            "results can be written to files only when radond is started with --output-root");
    return rd_target_within(c->inputs.engine->output_root, output_file(c), path, err);
}

static rd_status check_place(const rd_computation *c, const char *path, rd_replacing replacing,
                             rd_error *err) {
    rd_write_options writing = {0};
    if (c->spec->result.rank) {
        RD_CHECK(rd_answer_write_options(c, &writing, err));
        writing.path = path;
        RD_CHECK(rd_output_check(&c->spec->result, &writing, err));
    }
    for (const rd_input_array *input = c->inputs.first; input; input = input->next)
        RD_CHECK(rd_target_check_apart(path, input->dataset->files, err));
    return rd_target_check(path, writing.overwrite ? RD_REPLACE_ANY : replacing, err);
}

static rd_status check_checkpoint(const rd_computation *c, const char *name, rd_error *err) {
    const rd_named_arrays *named = c->inputs.named;
    if (!c->spec->keeps_checkpoint)
        return rd_fail(err, RD_EINVALID, "checkpoint", "only an iterative method has a checkpoint");
    if (named)
        return named->check_output
                   ? named->check_output(named->context, name, err)
                   : rd_fail(err, RD_EINVALID, "checkpoint", "a shard keeps no checkpoint");
    for (const rd_input_array *input = c->inputs.first; input; input = input->next)
        if (strcmp(input->role, "resume") != 0)
            RD_CHECK(rd_target_check_apart(name, input->dataset->files, err));
    return rd_target_check(name, RD_REPLACE_RESULTS, err);
}

rd_status rd_answer_open_checkpoint(void *computation, const rd_space *space, rd_output **out,
                                    rd_error *err) {
    const rd_computation *c = computation;
    const rd_named_arrays *named = c->inputs.named;
    const char *name = rd_settings_get(&c->given, "checkpoint");
    const rd_write_options writing = {rd_output_format_find("npy"), name,
                                      .scratch_dir = c->inputs.engine->options.scratch_dir,
                                      .durable = true, .window = {NAN, NAN}};
    return named ? named->open_output(named->context, name, space, out, err)
                 : rd_output_open(space, &writing, out, err);
}

rd_status rd_answer_check(const rd_computation *computation, rd_error *err) {
    const rd_computation *c = computation;
    const rd_space *space = &c->spec->result;
    const size_t limit = c->inputs.engine->options.max_array_size;
    if (space->rank == 0)
        return RD_OK;
    RD_CHECK(rd_space_check(space, err));
    if (rd_space_bytes(space) > limit)
        return rd_fail(err, RD_ETOOBIG, "size",
                       "the result, %s, needs %s, past the limit of %s (--max-array-size)",
                       rd_space_text(space).text, rd_bytes_text((double)rd_space_bytes(space)).text,
                       rd_bytes_text((double)limit).text);
    if (rd_settings_get(&c->given, "checkpoint"))
        RD_CHECK(check_checkpoint(c, rd_settings_get(&c->given, "checkpoint"), err));
    if (rd_computation_stored_name(c))
        return check_stored(c, err);
    rd_write_options writing;
    RD_CHECK(rd_answer_write_options(c, &writing, err));
    RD_CHECK(rd_output_check(space, &writing, err));
    if (!output_file(c) || (c->inputs.named && !c->inputs.named->check_output))
        return RD_OK;
    char *path = NULL;
    RD_CHECK(find_output_file(c, &path, err));
    const rd_status st = check_place(c, path, RD_REPLACE_NONE, err);
    free(path);
    return st;
}

rd_status rd_answer_check_path(const rd_computation *computation, const rd_run_options *run,
                               rd_error *err) {
    if (!run->is_users_path || !run->path)
        return RD_OK;
    return check_place(computation, run->path,
                       computation->spec->result.rank ? RD_REPLACE_RESULTS : RD_REPLACE_TEXT, err);
}

static rd_status open_file(const rd_computation *c, const rd_run_options *run,
                           rd_write_options *writing, rd_result *result, char **file,
                           rd_error *err) {
    if (output_file(c)) {
        RD_CHECK(find_output_file(c, file, err));
        writing->path = *file;
        writing->durable = writing->is_shared = true;
        return check_place(c, *file, RD_REPLACE_NONE, err);
    }
    if (!run->is_users_path && rd_output_format_is_folder(writing->format))
        return rd_fail(err, RD_EINVALID, "format",
                       "%s is several files, so it cannot be sent; give output=file:PATH",
                       writing->format->name);
    if (run->path || rd_space_bytes(&c->spec->result) <=
                         RD_MIN(LARGEST_IN_MEMORY, c->inputs.engine->options.max_memory / 8))
        return RD_OK;
    char unique[17];
    RD_CHECK(rd_random_hex(unique, sizeof unique, err));
    RD_CHECK(rd_string_printf(&result->path, err, "%s/answer-%s", writing->scratch_dir, unique));
    writing->path = result->path;
    return RD_OK;
}

rd_status rd_answer_open(const rd_computation *computation, const rd_run_options *run,
                         rd_result *result, rd_output **out, rd_error *err) {
    const rd_computation *c = computation;
    if (run->open_output)
        return run->open_output(run->context, &c->spec->result, out, err);
    if (rd_computation_stored_name(c))
        return c->inputs.named->open_output(c->inputs.named->context, rd_computation_stored_name(c),
                                            &c->spec->result, out, err);
    rd_status st = RD_OK;
    rd_write_options writing;
    char *file = NULL;
    RD_TRY(rd_answer_write_options(c, &writing, err));
    writing.path = run->path;
    writing.durable = run->durable;
    writing.memory = &result->bytes;
    writing.report = result->report;
    writing.record = result->metadata;
    RD_TRY(open_file(c, run, &writing, result, &file, err));
    result->media_type = writing.format->media_type;
    result->extension = writing.format->extension;
    RD_TRY(rd_output_open(&c->spec->result, &writing, out, err));
done:
    free(file);
    return st;
}

/* Takes over the text. Without any, it sends the record. */
static rd_status send_text(const rd_run_options *run, rd_text *text, rd_result *result,
                           rd_error *err) {
    const bool is_json = text->size == 0;
    result->bytes = *text;
    *text = (rd_text){0};
    if (is_json) {
        rd_json_print(&result->bytes, result->metadata);
        rd_text_puts(&result->bytes, "\n");
    }
    RD_CHECK(rd_text_check(&result->bytes, err));
    result->media_type = is_json ? "application/json" : "text/plain";
    result->extension = is_json ? "json" : "mtx";
    return run->path ? rd_target_write(run->path, &result->bytes, run->durable, err) : RD_OK;
}

/* Answers with what stands in for an array that `output` has put elsewhere. */
static rd_status send_description(const rd_computation *computation, const rd_run_options *run,
                                  rd_result *result, rd_error *err) {
    const rd_space *space = &computation->spec->result;
    const char *file = output_file(computation);
    RD_CHECK(rd_json_set(result->metadata, file ? "file" : "name",
                         cJSON_CreateString(file ? file : rd_computation_stored_name(computation)),
                         err));
    RD_CHECK(rd_json_set(result->metadata, "shape", rd_shape_json(space), err));
    RD_CHECK(rd_json_set(result->metadata, "dtype", cJSON_CreateString(rd_dtype_name(space->dtype)),
                         err));
    return send_text(run, &(rd_text){0}, result, err);
}

rd_status rd_answer_finish(const rd_computation *computation, const rd_run_options *run,
                           rd_outcome *outcome, rd_result *result, rd_error *err) {
    if (!outcome->output)
        return send_text(run, &outcome->text, result, err);
    if (outcome->checkpoint) {
        cJSON *metadata = cJSON_CreateObject();
        const rd_status st = metadata
                                 ? outcome->checkpoint->commit(outcome->checkpoint, metadata, err)
                                 : rd_fail_memory(err);
        cJSON_Delete(metadata);
        RD_CHECK(st);
    }
    RD_CHECK(outcome->output->commit(outcome->output, result->metadata, err));
    return rd_computation_stored_name(computation) || output_file(computation)
               ? send_description(computation, run, result, err)
               : RD_OK;
}
