/* Blocks go straight to their place in the file where the format allows. Otherwise they gather in
 * a spool, from which the commit writes the file. */
#include "operators/base/file.h"
#include "operators/io/blocks/transfer.h"
#include "operators/io/output/writer.h"

#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

struct output {
    rd_output front;
    const rd_writer *format;
    rd_write_options options; /* with the window filled in once it is known */
    char *path, *scratch_dir;
    char *folder; /* where a series is written before it gets its name */
    rd_sink file, spool;
    rd_writing writing;
    bool windowed, spooled, in_place;
    bool needs_range; /* the window depends on the samples */
    double range[2];
    pthread_mutex_t range_lock;
};

/* Where a block's samples go, and how they change on the way. */
struct placing {
    struct output *output;
    rd_sink *sink;
    uint64_t offset;
    rd_space space;
    const char *host;
    rd_dtype host_type;
    rd_scaling scaling;
};

static bool is_folder(const char *path) {
    struct stat status;
    return path && *path &&
           (path[strlen(path) - 1] == '/' || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)));
}

static rd_status check_empty(const char *folder, rd_error *err) {
    DIR *listing = opendir(folder);
    size_t entries = 0;
    while (listing && entries <= 2 && readdir(listing))
        entries++;
    if (listing)
        closedir(listing);
    if (entries <= 2)
        return RD_OK;
    return rd_fail(err, RD_ECONFLICT, NULL,
                   "the output folder is not empty; a series needs a new or empty one");
}

/* TIFF into a folder means the series. */
static const rd_writer *format_of(const rd_write_options *options) {
    const rd_writer *format = (const rd_writer *)options->format;
    return format == &rd_writer_tiff && is_folder(options->path) ? &rd_writer_zip : format;
}

bool rd_output_format_holds_one_slice(const rd_format_info *format) {
    return ((const rd_writer *)format)->one_frame;
}

rd_status rd_output_check(const rd_space *space, const rd_write_options *options, rd_error *err) {
    const rd_writer *format = format_of(options);
    const rd_space frames = rd_space_as_frames(space);
    const double *window = options->window;
    RD_CHECK(rd_space_check(space, err));
    if (options->bits != 0 && options->bits != 8 && options->bits != 16)
        return rd_fail(err, RD_EINVALID, "bits", "bits must be 8 or 16, not %d", options->bits);
    if ((options->bits || format->integers_only) && window[0] >= window[1] &&
        (window[0] != 0 || window[1] != 0))
        return rd_fail(err, RD_EINVALID, "window", "the window must rise, not go from %g to %g",
                       window[0], window[1]);
    if (format->one_frame && frames.dim[0] > 1 && frames.dim[1] > 1)
        return rd_fail(err, RD_EINVALID, "format",
                       "%s holds one 2-D image, and the result is %s; ask for one slice with "
                       "slices=K, or for format=tiff, npy, h5, mrc or zip",
                       format->info.name, rd_space_text(space).text);
    if (is_folder(options->path) && !format->encode_folder)
        return rd_fail(err, RD_EINVALID, "format",
                       "the output is a folder, which takes a TIFF series; name a file for %s",
                       format->info.name);
    return is_folder(options->path) ? check_empty(options->path, err) : RD_OK;
}

/* Takes values to the stored integers. */
static rd_scaling export_scaling(const struct output *output) {
    if (!output->windowed)
        return RD_UNSCALED;
    const rd_scaling back = rd_window_scaling(output->options.window, output->writing.space.dtype);
    return (rd_scaling){1 / back.scale, -back.offset / back.scale};
}

static void note_range(struct output *output, const void *samples, size_t count) {
    double range[2] = {INFINITY, -INFINITY};
    rd_samples_range(samples, output->front.space.dtype, count, range);
    pthread_mutex_lock(&output->range_lock);
    output->range[0] = fmin(output->range[0], range[0]);
    output->range[1] = fmax(output->range[1], range[1]);
    pthread_mutex_unlock(&output->range_lock);
}

static rd_status place_run(void *context, size_t index, size_t dense, size_t count, rd_error *err) {
    const struct placing *p = context;
    const size_t size = rd_dtype_size(p->space.dtype);
    const uint64_t offset = p->offset + index * size;
    const char *from = p->host + dense * rd_dtype_size(p->host_type);
    if (p->output->needs_range)
        note_range(p->output, from, count);
    if (p->host_type == p->space.dtype && p->scaling.scale == 1 && p->scaling.offset == 0)
        return rd_sink_write(p->sink, offset, from, count * size, err);
    void *converted = malloc(count * size);
    if (!converted)
        return rd_fail_memory(err);
    rd_samples_convert(converted, p->space.dtype, from, p->host_type, count, p->scaling);
    const rd_status st = rd_sink_write(p->sink, offset, converted, count * size, err);
    free(converted);
    return st;
}

static rd_status place_block(void *context, const rd_box *box, const void *samples, rd_error *err) {
    struct placing *placing = context;
    placing->host = samples;
    return rd_box_runs(&placing->space, box, place_run, placing, err);
}

static struct placing placing_of(struct output *output, rd_dtype host_type) {
    struct placing placing = {output, &output->spool, 0,          output->front.space,
                              NULL,   host_type,      RD_UNSCALED};
    if (!output->spooled) {
        placing.sink = &output->file;
        placing.offset = output->writing.data_offset;
        placing.space = output->writing.space;
        placing.scaling = export_scaling(output);
    }
    return placing;
}

rd_status rd_output_put_host(rd_output *output, const rd_box *box, const void *host,
                             rd_error *err) {
    struct placing placing = placing_of((struct output *)output, output->space.dtype);
    RD_CHECK(rd_box_check(&output->space, box, err));
    return place_block(&placing, box, host, err);
}

static rd_status put(rd_output *output, const rd_box *box, const rd_array *block, rd_error *err) {
    struct placing placing = placing_of((struct output *)output, output->space.dtype);
    RD_CHECK(rd_box_check(&output->space, box, err));
    if (block->space.dtype != output->space.dtype ||
        rd_space_count(&block->space) != rd_box_count(box))
        return rd_fail(err, RD_EINTERNAL, NULL, "a block of %s does not fit its place in %s",
                       rd_space_text(&block->space).text, rd_space_text(&output->space).text);
    return rd_block_download(block, box, place_block, &placing, err);
}

/* Fills in the ends that were left open, and keeps the window from being empty. */
static void settle_window(struct output *output) {
    double *window = output->options.window;
    const bool open_below = isnan(window[0]);
    const bool open_above = isnan(window[1]);
    for (int i = 0; i < 2; i++)
        if (isnan(window[i]))
            window[i] = isfinite(output->range[i]) ? output->range[i] : 0;
    if (window[1] <= window[0] && open_below && !open_above)
        window[0] = window[1] - fmax(1, fabs(window[1]));
    else if (window[1] <= window[0])
        window[1] = window[0] + fmax(1, fabs(window[0]));
    output->needs_range = false;
}

static rd_status state_window(const struct output *output, cJSON *metadata, rd_error *err) {
    cJSON_DeleteItemFromObjectCaseSensitive(metadata, "window");
    if (!output->windowed)
        return RD_OK;
    const double *window = output->options.window;
    const double bits = 8.0 * (double)rd_dtype_size(output->writing.space.dtype);
    RD_CHECK(rd_json_set(metadata, "window", cJSON_CreateDoubleArray(window, 2), err));
    cJSON *info = rd_json_section(metadata, "info");
    RD_CHECK(rd_json_set(info, "window", cJSON_CreateDoubleArray(window, 2), err));
    return rd_json_set(info, "bits", cJSON_CreateNumber(bits), err);
}

/* Goes by rows, which lie in long runs in both orders. */
static rd_status place_reversed(struct placing *placing, rd_frames **samples, rd_error *err) {
    placing->space = rd_space_reversed(&placing->space);
    RD_CHECK(rd_frames_to_fortran(samples, err));
    const rd_space from = (*samples)->space;
    const size_t step = rd_ceil_div(RD_SMALL_BYTES, rd_space_bytes(&from) / from.dim[1]);
    for (rd_box box = rd_box_whole(&from); box.first[1] < from.dim[1]; box.first[1] += step) {
        void *block = NULL;
        box.count[1] = RD_MIN(step, from.dim[1] - box.first[1]);
        RD_CHECK(rd_frames_fetch(*samples, &box, &block, err));
        const rd_status st = place_block(placing, &box, block, err);
        free(block);
        RD_CHECK(st);
    }
    return RD_OK;
}

static rd_status write_from_spool(struct output *output, rd_error *err) {
    rd_status st = RD_OK;
    rd_writing *writing = &output->writing;
    rd_frames *samples = NULL;
    rd_bytes bytes = rd_sink_bytes(&output->spool);
    RD_TRY(rd_frames_raw(&bytes, &(rd_raw_layout){.space = output->front.space}, &samples, err));
    if (output->in_place) {
        output->spooled = false;
        struct placing placing = placing_of(output, samples->space.dtype);
        RD_TRY(output->options.fortran_order ? place_reversed(&placing, &samples, err)
                                             : rd_frames_scan(samples, place_block, &placing, err));
    } else {
        RD_TRY(rd_frames_convert(&samples, writing->space.dtype, export_scaling(output), err));
        RD_TRY(output->folder ? output->format->encode_folder(writing, samples, output->folder, err)
                              : output->format->encode(writing, samples, err));
    }
done:
    rd_frames_close(samples);
    return st;
}

static rd_status publish(struct output *output, rd_error *err) {
    const rd_write_options *options = &output->options;
    if (output->folder) {
        if (rd_file_commit(output->folder, output->path, options->durable, err))
            return rd_error_without_path(err, rd_base_name(output->path));
        free(output->folder);
        output->folder = NULL;
        return RD_OK;
    }
    if (output->path)
        return rd_sink_commit(&output->file, output->path, options->durable, err);
    rd_text_free(options->memory);
    *options->memory = output->file.memory;
    output->file.memory = (rd_text){0};
    return RD_OK;
}

static rd_status commit(rd_output *front, cJSON *metadata, rd_error *err) {
    struct output *output = (struct output *)front;
    rd_status st = RD_OK;
    cJSON *document = NULL;
    if (output->windowed)
        settle_window(output);
    if (metadata)
        RD_TRY(state_window(output, metadata, err));
    RD_TRY(rd_document_make(metadata, &output->writing.space, &document, err));
    RD_TRY(state_window(output, document, err));
    output->writing.document = document;
    if (output->spooled)
        RD_TRY(write_from_spool(output, err));
    rd_sink_close(&output->spool);
    if (output->in_place)
        RD_TRY(output->format->finish(&output->writing, err));
    RD_TRY(publish(output, err));
done:
    cJSON_Delete(document);
    return st;
}

static void close_output(rd_output *front) {
    struct output *output = (struct output *)front;
    if (!output)
        return;
    rd_sink_close(&output->file);
    rd_sink_close(&output->spool);
    if (output->folder)
        rd_path_remove(output->folder);
    pthread_mutex_destroy(&output->range_lock);
    free(output->folder);
    free(output->path);
    free(output->scratch_dir);
    free(output);
}

static void choose_type(struct output *output) {
    const rd_dtype given = output->front.space.dtype;
    const int bits = output->options.bits ? output->options.bits : 16;
    double *window = output->options.window;
    rd_dtype dtype = given;
    output->windowed = output->options.bits || output->format->integers_only;
    if (output->windowed)
        dtype = bits == 16 ? RD_UINT16 : output->format->signed_bytes ? RD_INT8 : RD_UINT8;
    if (window[0] == window[1]) /* as in options that start as {0} */
        window[0] = window[1] = NAN;
    if (isnan(window[0]) && isnan(window[1]) &&
        (given == dtype || (given == RD_UINT8 && dtype == RD_UINT16)))
        rd_dtype_range(dtype, window); /* integers that fit stay as they are */
    output->needs_range = output->windowed && isnan(window[0] + window[1]);
    if (output->format->stored_type)
        dtype = output->format->stored_type(dtype);
    if (dtype == RD_FLOAT32 && given != dtype && rd_dtype_size(given) >= 4)
        rd_report_warn(output->options.report,
                       "%s has no %s samples, so they are stored as float32",
                       output->format->info.name, rd_dtype_name(given));
    output->writing.space.dtype = dtype;
}

static rd_status create_target(struct output *output, const char *path, rd_error *err) {
    if (!is_folder(path)) {
        RD_CHECK(rd_string_printf(&output->path, err, "%s", path));
        return rd_sink_create(&output->file, output->path, err);
    }
    int length = (int)strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    if (!(output->path = realpath(path, NULL)))
        RD_CHECK(rd_string_printf(&output->path, err, "%.*s", length, path));
    return rd_folder_temporary(output->path, &output->folder, err);
}

static rd_status prepare(struct output *output, const rd_write_options *options, rd_error *err) {
    const rd_writer *format = output->format;
    const rd_space *space = &output->front.space;
    rd_writing *writing = &output->writing;
    RD_CHECK(
        rd_string_printf(&output->scratch_dir, err, "%s", rd_scratch_folder(options->scratch_dir)));
    if (options->path)
        RD_CHECK(create_target(output, options->path, err));
    output->options.path = output->path;
    output->options.scratch_dir = output->scratch_dir;
    output->options.fortran_order &= format->has_fortran_order && space->rank > 1;
    choose_type(output);
    output->in_place = format->begin && (options->path || !format->encode);
    output->spooled = !output->in_place || output->needs_range || output->options.fortran_order;
    if (output->in_place) {
        RD_CHECK(format->begin(writing, err));
        RD_CHECK(rd_sink_share(&output->file,
                               writing->data_offset + rd_space_bytes(&writing->space), err));
        rd_sink_allocate(&output->file);
    }
    if (output->spooled)
        RD_CHECK(rd_sink_scratch(&output->spool, output->scratch_dir, rd_space_bytes(space), err));
    return RD_OK;
}

rd_status rd_output_open(const rd_space *space, const rd_write_options *options, rd_output **out,
                         rd_error *err) {
    struct output *output = NULL;
    RD_CHECK(rd_output_check(space, options, err));
    RD_CHECK(RD_ALLOC(output, 1, err));
    *output = (struct output){
        .front = {.space = *space, .put = put, .commit = commit, .close = close_output},
        .format = format_of(options),
        .options = *options,
        .writing = {.options = &output->options, .space = *space, .sink = &output->file},
        .range = {INFINITY, -INFINITY}};
    pthread_mutex_init(&output->range_lock, NULL);
    const rd_status st = prepare(output, options, err);
    if (st == RD_OK)
        *out = &output->front;
    else
        close_output(&output->front);
    return st;
}
