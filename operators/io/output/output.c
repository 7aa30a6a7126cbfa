/* Blocks go straight to their place in the file where the format allows. Otherwise they gather in
 * a spool, from which the commit writes the file.
 *
 * Integers whose window is the result's own range need all blocks first. A large result has each
 * block exported under its own range, and the commit rewrites it in place. */
#include "operators/array/vector.h"
#include "operators/base/file.h"
#include "operators/io/blocks/transfer.h"
#include "operators/io/output/export.h"
#include "operators/io/output/placing.h"
#include "operators/io/output/target.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

typedef struct draft {
    rd_box box;
    double window[2];
    struct draft *next;
} draft;

struct output {
    rd_output front;
    const rd_writer *format;
    rd_write_options options; /* with the window filled in once it is known */
    char *scratch_dir;
    rd_placing place;
    rd_sink spool; /* in the stored type */
    rd_writing writing;
    bool windowed, spooled;
    bool needs_range; /* the window depends on the samples */
    atomic_size_t clipped;

    pthread_mutex_t lock; /* for the rest, which serves only while the window is open */
    double range[2];
    draft *drafts;
    rd_sink values; /* of a small result, or of one that comes from the host */
};

/* Samples on their way to `sink`, or with none to the format's own place. */
struct placing {
    struct output *output;
    rd_sink *sink;
    rd_space space;
    const char *host;
    rd_dtype host_type;
    rd_scaling scaling;
    const void *table; /* for rewriting a draft */
};

/* TIFF into a folder means the series. */
static const rd_writer *format_of(const rd_write_options *options) {
    const rd_writer *format = (const rd_writer *)options->format;
    return (format == &rd_writer_tiff || format == &rd_writer_zip) &&
                   rd_target_is_folder(options->path)
               ? &rd_writer_series
               : format;
}

rd_status rd_output_check(const rd_space *space, const rd_write_options *options, rd_error *err) {
    const rd_writer *format = format_of(options);
    const rd_space frames = rd_space_as_frames(space);
    const double *window = options->window;
    RD_CHECK(rd_space_check(space, err));
    if (options->bits != 0 && options->bits != 8 && options->bits != 16)
        return rd_fail(err, RD_EINVALID, "bits", "bits must be 8 or 16, not %d", options->bits);
    if (window[0] >= window[1] && (window[0] != 0 || window[1] != 0))
        return rd_fail(err, RD_EINVALID, "window", "the window must rise, not go from %g to %g",
                       window[0], window[1]);
    if (window[0] < window[1] && !options->bits && !format->integers_only)
        return rd_fail(err, RD_EINVALID, "window",
                       "a window is for integers; give bits=8 or bits=16 with it");
    if (format->one_frame && frames.dim[0] > 1 && frames.dim[1] > 1)
        return rd_fail(err, RD_EINVALID, "format",
                       "%s holds one 2-D image, and the result is %s; ask for one slice with "
                       "slices=K, or for format=tiff, npy, h5, mrc or zip",
                       format->info.name, rd_space_text(space).text);
    if (rd_target_is_folder(options->path) && !format->writes_folder)
        return rd_fail(err, RD_EINVALID, "format",
                       "the output is a folder, which takes a TIFF series; name a file for %s",
                       format->info.name);
    return RD_OK;
}

/* Writes a run, or with `reads` reads it back. */
static rd_status move_run(const struct placing *p, size_t index, char *samples, size_t count,
                          bool reads, rd_error *err) {
    const rd_writing *writing = &p->output->writing;
    const size_t size = rd_dtype_size(p->space.dtype);
    if (p->sink || !writing->folder) {
        rd_sink *sink = p->sink ? p->sink : writing->sink;
        const uint64_t offset = (p->sink ? 0 : writing->data_offset) + index * size;
        const rd_bytes bytes = rd_sink_bytes(sink);
        return reads ? rd_bytes_read(&bytes, offset, count * size, samples, err)
                     : rd_sink_write(sink, offset, samples, count * size, err);
    }
    const size_t frame = rd_space_count(&p->space) / rd_space_as_frames(&p->space).dim[0];
    for (size_t done = 0, part = 0; done < count; done += part) {
        const size_t within = (index + done) % frame;
        part = RD_MIN(count - done, frame - within);
        const int fd = openat(p->output->place.folder_fd,
                              p->output->format->frame_file(writing, (index + done) / frame).text,
                              O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        const uint64_t offset = writing->data_offset + within * size;
        const rd_status st =
            fd < 0  ? rd_fail_errno(err, "cannot create a file of the series")
            : reads ? rd_file_pread(fd, samples + done * size, part * size, offset, err)
                    : rd_file_pwrite(fd, samples + done * size, part * size, offset, err);
        if (fd >= 0)
            close(fd);
        RD_CHECK(st);
    }
    return RD_OK;
}

static void widen_range(struct output *output, const double range[2]) {
    output->range[0] = fmin(output->range[0], range[0]);
    output->range[1] = fmax(output->range[1], range[1]);
}

static rd_status place_run(void *context, size_t index, size_t dense, size_t count, rd_error *err) {
    const struct placing *p = context;
    const size_t size = rd_dtype_size(p->space.dtype);
    const char *from = p->table ? NULL : p->host + dense * rd_dtype_size(p->host_type);
    if (from && p->sink == &p->output->values) {
        double range[2] = {INFINITY, -INFINITY};
        rd_samples_range(from, p->host_type, count, range);
        pthread_mutex_lock(&p->output->lock);
        widen_range(p->output, range);
        pthread_mutex_unlock(&p->output->lock);
    }
    if (from && p->host_type == p->space.dtype && p->scaling.scale == 1 && p->scaling.offset == 0)
        return move_run(p, index, (char *)from, count, false, err);
    char *converted = malloc(count * size);
    rd_status st = !converted ? rd_fail_memory(err)
                   : from     ? RD_OK
                              : move_run(p, index, converted, count, true, err);
    if (st == RD_OK && from)
        rd_samples_convert(converted, p->space.dtype, from, p->host_type, count, p->scaling);
    else if (st == RD_OK)
        rd_export_look_up(converted, size, count, p->table);
    if (st == RD_OK && from && p->output->windowed)
        p->output->clipped +=
            rd_export_count_clipped(from, p->host_type, count, p->output->options.window);
    if (st == RD_OK)
        st = move_run(p, index, converted, count, false, err);
    free(converted);
    return st;
}

static rd_status place_block(void *context, const rd_box *box, const void *samples, rd_error *err) {
    struct placing placing = *(struct placing *)context;
    placing.host = samples;
    if (!placing.sink && placing.output->format->put)
        return placing.output->format->put(&placing.output->writing, box, samples, err);
    return rd_box_runs(&placing.space, box, place_run, &placing, err);
}

static struct placing stored_placing(struct output *output) {
    return (struct placing){output,
                            output->spooled ? &output->spool : NULL,
                            output->writing.space,
                            NULL,
                            output->writing.space.dtype,
                            .scaling = RD_UNSCALED};
}

static rd_status value_placing(struct output *output, struct placing *placing, rd_error *err) {
    rd_status st = RD_OK;
    *placing = stored_placing(output);
    placing->host_type = output->front.space.dtype;
    if (output->windowed && !output->needs_range)
        placing->scaling = rd_export_scaling(output->options.window, placing->space.dtype);
    if (!output->needs_range)
        return RD_OK;
    placing->sink = &output->values;
    placing->space = output->front.space;
    pthread_mutex_lock(&output->lock);
    if (output->values.size == 0)
        st = rd_sink_scratch(&output->values, output->scratch_dir, rd_space_bytes(&placing->space),
                             err);
    pthread_mutex_unlock(&output->lock);
    return st;
}

rd_status rd_output_put_host(rd_output *output, const rd_box *box, const void *host,
                             rd_error *err) {
    struct placing placing;
    RD_CHECK(rd_box_check(&output->space, box, err));
    RD_CHECK(value_placing((struct output *)output, &placing, err));
    return place_block(&placing, box, host, err);
}

static rd_status add_draft(struct output *output, const rd_box *box, const rd_array *block,
                           double window[2], rd_error *err) {
    rd_statistics values;
    draft *d = NULL;
    RD_CHECK(rd_array_statistics(block, &values, err));
    RD_CHECK(RD_ALLOC(d, 1, err));
    const double range[2] = {values.min, values.max};
    rd_export_settle_window(window, range);
    pthread_mutex_lock(&output->lock);
    *d = (draft){*box, {window[0], window[1]}, output->drafts};
    output->drafts = d;
    widen_range(output, range);
    pthread_mutex_unlock(&output->lock);
    return RD_OK;
}

static rd_status put_exported(struct output *output, const rd_box *box, const rd_array *block,
                              rd_error *err) {
    rd_status st = RD_OK;
    struct placing placing = stored_placing(output);
    double window[2] = {output->options.window[0], output->options.window[1]};
    rd_array *integers = NULL;
    size_t clipped = 0;
    if (output->needs_range)
        RD_TRY(add_draft(output, box, block, window, err));
    RD_TRY(rd_export_block(block, window, placing.space.dtype, &integers, &clipped, err));
    output->clipped += clipped;
    RD_TRY(rd_block_download(integers, box, place_block, &placing, err));
done:
    rd_array_free(integers);
    return st;
}

static rd_status put(rd_output *front, const rd_box *box, const rd_array *block, rd_error *err) {
    struct output *output = (struct output *)front;
    struct placing placing;
    RD_CHECK(rd_box_check(&front->space, box, err));
    if (block->space.dtype != front->space.dtype ||
        rd_space_count(&block->space) != rd_box_count(box))
        return rd_fail(err, RD_EINTERNAL, NULL, "a block of %s does not fit its place in %s",
                       rd_space_text(&block->space).text, rd_space_text(&front->space).text);
    if (output->windowed && block->space.dtype <= RD_FLOAT64 &&
        rd_space_bytes(&front->space) > RD_SMALL_BYTES)
        return put_exported(output, box, block, err);
    RD_CHECK(value_placing(output, &placing, err));
    return rd_block_download(block, box, place_block, &placing, err);
}

static rd_status open_sink(rd_sink *sink, const rd_space *space, rd_frames **out, rd_error *err) {
    rd_bytes bytes = rd_sink_bytes(sink);
    return rd_frames_raw(&bytes, &(rd_raw_layout){.space = *space}, out, err);
}

static rd_status apply_window(struct output *output, rd_error *err) {
    rd_status st = RD_OK;
    rd_frames *values = NULL;
    struct placing placing;
    rd_export_settle_window(output->options.window, output->range);
    output->needs_range = false;
    for (const draft *d = output->drafts; d && st == RD_OK; d = d->next) {
        void *table = NULL;
        placing = stored_placing(output);
        RD_CHECK(
            rd_export_table(d->window, output->options.window, placing.space.dtype, &table, err));
        placing.table = table;
        st = rd_box_runs(&placing.space, &d->box, place_run, &placing, err);
        free(table);
    }
    if (st != RD_OK || output->values.size == 0)
        return st;
    RD_TRY(value_placing(output, &placing, err));
    RD_TRY(open_sink(&output->values, &output->front.space, &values, err));
    RD_TRY(rd_frames_scan(values, place_block, &placing, err));
done:
    rd_frames_close(values);
    return st;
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
    RD_CHECK(rd_json_set(info, "clipped", cJSON_CreateNumber((double)output->clipped), err));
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

static bool is_encoded_at_end(const struct output *output) {
    return output->format->encode && !(output->format->begin && output->place.path);
}

static rd_status write_from_spool(struct output *output, rd_error *err) {
    rd_frames *samples = NULL;
    RD_CHECK(open_sink(&output->spool, &output->writing.space, &samples, err));
    output->spooled = false;
    struct placing placing = stored_placing(output);
    const rd_status st =
        is_encoded_at_end(output)       ? output->format->encode(&output->writing, samples, err)
        : output->options.fortran_order ? place_reversed(&placing, &samples, err)
                                        : rd_frames_scan(samples, place_block, &placing, err);
    rd_frames_close(samples);
    rd_sink_close(&output->spool);
    return st;
}

static rd_status commit(rd_output *front, cJSON *metadata, rd_error *err) {
    struct output *output = (struct output *)front;
    rd_status st = RD_OK;
    cJSON *document = NULL;
    if (output->needs_range)
        RD_TRY(apply_window(output, err));
    if (metadata)
        RD_TRY(state_window(output, metadata, err));
    RD_TRY(rd_document_make(metadata, &output->writing.space, &document, err));
    RD_TRY(state_window(output, document, err));
    output->writing.document = document;
    if (output->spooled)
        RD_TRY(write_from_spool(output, err));
    if (!is_encoded_at_end(output))
        RD_TRY(output->format->finish(&output->writing, err));
    RD_TRY(rd_placing_publish(&output->place, &output->options, err));
done:
    cJSON_Delete(document);
    return st;
}

static void close_output(rd_output *front) {
    struct output *output = (struct output *)front;
    if (!output)
        return;
    if (output->writing.state)
        output->format->release(&output->writing);
    while (output->drafts) {
        draft *d = output->drafts;
        output->drafts = d->next;
        free(d);
    }
    rd_placing_close(&output->place);
    rd_sink_close(&output->spool);
    rd_sink_close(&output->values);
    pthread_mutex_destroy(&output->lock);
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

static rd_status prepare(struct output *output, const rd_write_options *options, rd_error *err) {
    const rd_writer *format = output->format;
    rd_writing *writing = &output->writing;
    RD_CHECK(
        rd_string_printf(&output->scratch_dir, err, "%s", rd_scratch_folder(options->scratch_dir)));
    if (options->path)
        RD_CHECK(rd_placing_open(&output->place, format, options->path, err));
    else if (format->needs_path)
        return rd_fail(err, RD_EINVALID, "format", "%s is several files, so it cannot be sent",
                       format->info.name);
    writing->folder = output->place.folder;
    output->options.path = output->place.path;
    output->options.scratch_dir = output->scratch_dir;
    output->options.fortran_order &= format->has_fortran_order && writing->space.rank > 1;
    choose_type(output);
    /* Only an image comes in whole frames. */
    const bool takes_blocks =
        !format->put ||
        (!output->windowed && strcmp(rd_json_text(options->record, "content"), "image") == 0);
    output->spooled = is_encoded_at_end(output) || output->options.fortran_order || !takes_blocks;
    if (!is_encoded_at_end(output))
        RD_CHECK(format->begin(writing, err));
    if (!is_encoded_at_end(output) && !writing->folder) {
        RD_CHECK(rd_sink_share(writing->sink,
                               writing->data_offset + rd_space_bytes(&writing->space), err));
        rd_sink_allocate(writing->sink);
    }
    return output->spooled ? rd_sink_scratch(&output->spool, output->scratch_dir,
                                             rd_space_bytes(&writing->space), err)
                           : RD_OK;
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
        .writing = {.options = &output->options, .space = *space, .sink = &output->place.file},
        .range = {INFINITY, -INFINITY}};
    pthread_mutex_init(&output->lock, NULL);
    const rd_status st = prepare(output, options, err);
    if (st == RD_OK)
        *out = &output->front;
    else
        close_output(&output->front);
    return st;
}
