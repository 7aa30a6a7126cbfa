#include "server/http/export.h"

#include "operators/io/blocks/frames.h"
#include "operators/text/json.h"
#include "server/http/reply.h"
#include "server/http/slice.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MEMORY_ANSWER_BYTES = 16 << 20, LONGEST_STEM = 160 };

typedef struct {
    int part, axis, index, step, bits, if_any;
    const char *format, *stem;
    rd_numbers window;
} export_options;

static const char *const part_names[] = {"data", "flats", "darks", NULL};

/* clang-format off */
#define WRITING_PARAMS \
    {RD_INT(export_options, step), RD_RANGE(1, INT_MAX), .fallback = "1", \
     .help = "Keep every step-th sample along each remaining axis; of a pyramid, their means"}, \
    {RD_TEXT(export_options, format), .automatic = "as Accept asks, else the array's own", \
     .help = "The answer's format; /v1/methods lists the formats"}, \
    {RD_INT(export_options, bits), RD_RANGE(8, 16), .automatic = "the samples as they are", \
     .help = "Export as integers of 8 or 16 bits"}, \
    {RD_NUMBERS(export_options, window), .automatic = "the data's range", \
     .help = "LOW,HIGH: the values of the lowest and the highest integer"}, \
    {RD_TEXT(export_options, stem), .automatic = "the array's name or the job's id", \
     .help = "The file name that the answer suggests, less its extension"}
/* clang-format on */

static const rd_param export_params[] = {
    {RD_CHOICE(export_options, part, part_names), .fallback = "data",
     .help = "Which frames of a stored scan"},
    {RD_INT(export_options, axis), RD_RANGE(0, 2), .automatic = "0 with index, else no slicing",
     .help = "Give one slice across this axis"},
    {RD_INT(export_options, index), RD_RANGE(0, INT_MAX), .automatic = "the middle",
     .help = "The slice's position along the axis"},
    WRITING_PARAMS,
    {0}};

static const rd_param preview_params[] = {
    {RD_FLAG(export_options, if_any), .fallback = "false",
     .help = "Answer 204, not 409, when the job has no picture"},
    WRITING_PARAMS,
    {0}};

const rd_param_group rd_export_params = {"export", export_params, sizeof(export_options)};
const rd_param_group rd_preview_params = {"export", preview_params, sizeof(export_options)};

/* The weight that Accept gives a format by name, or for NULL to the rest; -1 if it gives none. */
static double weight_of(const char *accept, const rd_format_info *format) {
    for (size_t length = 0; *(accept += strspn(accept, ", \t")); accept += length) {
        char item[128];
        length = strcspn(accept, ",");
        snprintf(item, sizeof item, "%.*s", (int)length, accept);
        const char *weight = strstr(item, "q=");
        const double quality = weight ? strtod(weight + 2, NULL) : 1;
        item[strcspn(item, "; \t")] = '\0';
        if (format ? rd_output_format_find(item) == format : strcmp(item, "*/*") == 0)
            return quality;
    }
    return -1;
}

const rd_format_info *rd_accepted_format(const rd_exchange *exchange) {
    const char *accept = rd_header(exchange, "Accept");
    /* A browser that follows a link lists picture types, but has no wish of its own. */
    if (!accept || strstr(accept, "text/html"))
        return NULL;
    const double rest = weight_of(accept, NULL);
    const rd_format_info *best = NULL, *unnamed = NULL, *format = NULL;
    bool shuns_some = false;
    for (size_t i = 0; (format = rd_output_format(i)); i++) {
        const double weight = weight_of(accept, format);
        const bool is_earlier =
            best && strstr(accept, format->media_type) &&
            strstr(accept, format->media_type) < strstr(accept, best->media_type);
        if (weight > 0 && weight >= rest &&
            (!best || weight > weight_of(accept, best) ||
             (weight == weight_of(accept, best) && is_earlier)))
            best = format;
        unnamed = unnamed || weight >= 0 ? unnamed : format;
        shuns_some |= weight == 0;
    }
    /* The default could be one that the client shuns. */
    return best ? best : shuns_some ? unnamed : NULL;
}

static bool is_plain_name(const char *name) {
    size_t length = 0;
    while (name[length] && (isalnum((unsigned char)name[length]) || strchr("_.-", name[length])))
        length++;
    return length > 0 && length <= LONGEST_STEM && !name[length];
}

static rd_status settle(const rd_exchange *exchange, const export_options *options,
                        const rd_space *space, const char *own_format, rd_write_options *writing,
                        rd_error *err) {
    if (options->window.count != 0 && options->window.count != 2)
        return rd_fail(err, RD_EINVALID, "window", "window must be two numbers, LOW,HIGH");
    if (options->stem && !is_plain_name(options->stem))
        return rd_fail(err, RD_EINVALID, "stem",
                       "stem must be up to %d letters, digits, '_', '.' and '-'", LONGEST_STEM);
    for (size_t i = 0; i < 2; i++)
        writing->window[i] = options->window.count ? options->window.values[i] : NAN;
    writing->bits = options->bits == RD_UNSET ? 0 : options->bits;
    writing->scratch_dir = rd_service_of(exchange)->engine->options.scratch_dir;
    writing->format =
        options->format ? rd_output_format_find(options->format) : rd_accepted_format(exchange);
    if (options->format && !writing->format)
        return rd_output_format_refuse(options->format, err);
    if (writing->format && rd_output_format_is_folder(writing->format))
        return rd_fail(err, RD_EINVALID, "format", "%s is several files, so it cannot be sent",
                       writing->format->name);
    if (!writing->format) {
        writing->format = rd_output_format_find(own_format);
        if (!writing->format || rd_output_check(space, writing, err) != RD_OK)
            writing->format = rd_output_format_find("npy");
    }
    return rd_output_check(space, writing, err);
}

static rd_status put_block(void *output, const rd_box *box, const void *samples, rd_error *err) {
    return rd_output_put_host(output, box, samples, err);
}

static rd_status write_all(rd_frames *frames, const rd_write_options *writing, cJSON *metadata,
                           rd_error *err) {
    rd_status st = RD_OK;
    rd_output *output = NULL;
    RD_CHECK(rd_output_open(&frames->space, writing, &output, err));
    RD_TRY(rd_frames_scan(frames, put_block, output, err));
    RD_TRY(output->commit(output, metadata, err));
done:
    output->close(output);
    return st;
}

/* `metadata` may be NULL. */
static rd_status send_frames(rd_exchange *exchange, const export_options *options,
                             rd_frames *frames, const cJSON *metadata, const char *own_format,
                             const char *stem, rd_error *err) {
    rd_status st = RD_OK;
    rd_write_options writing = {0};
    rd_text bytes = {0};
    char *path = NULL;
    cJSON *document = metadata ? cJSON_Duplicate(metadata, true) : cJSON_CreateObject();
    RD_TRY(document ? rd_report_new(&writing.report, err) : rd_fail_memory(err));
    RD_TRY(settle(exchange, options, &frames->space, own_format, &writing, err));
    if (rd_space_bytes(&frames->space) > MEMORY_ANSWER_BYTES)
        RD_TRY(rd_string_printf(&path, err, "%s/answer-%s", writing.scratch_dir, exchange->id));
    writing.path = path;
    writing.memory = &bytes;
    RD_TRY(write_all(frames, &writing, document, err));
    RD_TRY(path ? rd_reply_file(exchange, path, writing.format->media_type, err)
                : rd_reply_text(exchange, MHD_HTTP_OK, &bytes, writing.format->media_type, err));
    rd_reply_file_name(exchange, options->stem ? options->stem : stem, writing.format->extension);
    rd_reply_findings(exchange, &(rd_result){.report = writing.report, .metadata = document});
done:
    if (path)
        unlink(path);
    free(path);
    rd_text_free(&bytes);
    rd_report_free(writing.report);
    cJSON_Delete(document);
    return st;
}

static rd_status send_part(rd_exchange *exchange, const export_options *options,
                           const rd_dataset *dataset, const char *stem, rd_error *err) {
    rd_frames *frames =
        (rd_frames *[]){dataset->data, dataset->flats, dataset->darks}[options->part];
    if (!frames)
        return rd_fail(err, RD_ENOTFOUND, "part", "'%s' has no %s", stem,
                       part_names[options->part]);
    const bool sliced = options->axis != RD_UNSET || options->index != RD_UNSET;
    if (!sliced && options->step == 1)
        return send_frames(exchange, options, frames,
                           frames == dataset->data ? dataset->metadata : NULL, dataset->format,
                           stem, err);
    const int axis = RD_MAX(options->axis, 0);
    size_t index =
        options->index == RD_UNSET ? frames->space.dim[axis] / 2 : (size_t)options->index;
    size_t step = (size_t)options->step;
    for (; step % 2 == 0 && frames->coarser; step /= 2, index /= 2)
        frames = frames->coarser;
    rd_slice_view view;
    RD_CHECK(rd_slice_view_init(&view, frames, sliced ? axis : -1, index, step, err));
    /* The geometry of the whole would be untrue of the part, so no metadata goes with it. */
    return send_frames(exchange, options, &view.frames, NULL, dataset->format, stem, err);
}

rd_status rd_export_dataset(rd_exchange *exchange, const rd_dataset *dataset, const char *stem,
                            rd_error *err) {
    export_options options;
    if (rd_entity_is_known(exchange, dataset->version.hex))
        return rd_reply_not_modified(exchange, err);
    RD_CHECK(rd_read_query(exchange, &options, err));
    const rd_status st = send_part(exchange, &options, dataset, stem, err);
    rd_params_free(&rd_export_params, &options);
    return st;
}

rd_status rd_export_preview(rd_exchange *exchange, const rd_dataset *dataset, const char *stem,
                            rd_error *err) {
    export_options options;
    RD_CHECK(rd_read_query(exchange, &options, err));
    options.axis = dataset->data->space.rank > 2 ? 0 : RD_UNSET;
    options.index = RD_UNSET;
    const rd_dataset picture = {.data = dataset->data, .format = "png"};
    const rd_status st = send_part(exchange, &options, &picture, stem, err);
    rd_params_free(&rd_preview_params, &options);
    return st;
}

rd_status rd_export_no_preview(rd_exchange *exchange, rd_error *err) {
    export_options options;
    RD_CHECK(rd_read_query(exchange, &options, err));
    const bool is_allowed = options.if_any;
    rd_params_free(&rd_preview_params, &options);
    return is_allowed ? rd_reply_nothing(exchange, err) : RD_ECONFLICT;
}
