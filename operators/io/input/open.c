#include "operators/io/files/memo.h"
#include "operators/io/formats/document.h"
#include "operators/io/input/listing.h"
#include "operators/io/input/series.h"
#include "operators/io/scanners/side_files.h"

#include <string.h>

/* Arrays refer to the options for as long as they live. */
struct opened {
    rd_dataset dataset;
    rd_read_options options;
    char texts[];
};

const char *rd_scratch_folder(const char *given) {
    const char *folder = given ? given : getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

rd_read_options rd_read_options_complete(const rd_read_options *options) {
    rd_read_options complete = options ? *options : (rd_read_options){0};
    complete.scratch_dir = rd_scratch_folder(complete.scratch_dir);
    complete.max_bytes = complete.max_bytes ? complete.max_bytes : SIZE_MAX;
    complete.max_memory = complete.max_memory ? complete.max_memory : SIZE_MAX;
    return complete;
}

rd_status rd_shape_check(const rd_space *space, const rd_read_options *options, rd_error *err) {
    RD_CHECK(rd_space_check(space, err));
    if (rd_space_bytes(space) <= options->max_bytes)
        return RD_OK;
    return rd_fail(err, RD_ETOOBIG, NULL,
                   "an array of %s takes %s, over the limit of %s (--max-array-size)",
                   rd_space_text(space).text, rd_bytes_text((double)rd_space_bytes(space)).text,
                   rd_bytes_text((double)options->max_bytes).text);
}

void rd_warn_of_colour(const rd_reading *reading) {
    rd_report_warn(reading->report,
                   "%s has colour, which was read as luminance; save grey values to keep them",
                   reading->in_series ? "an image of the series" : reading->source->name);
}

/* Gives the array the rank that it was written with, and the values that its integers stand for. */
static rd_status apply_document(rd_dataset *dataset, const rd_read_options *options,
                                rd_error *err) {
    rd_space *space = &dataset->data->space;
    rd_space shape = {.dtype = space->dtype};
    rd_error ignored;
    RD_CHECK(rd_shape_check(space, options, err));
    if (rd_shape_from_json(rd_json_get(dataset->metadata, "shape"), &shape) &&
        rd_space_check(&shape, &ignored) == RD_OK && space->rank <= 3) {
        const rd_space written = rd_space_as_frames(&shape);
        const rd_space found = rd_space_as_frames(space);
        if (rd_space_equal(&written, &found) && rd_frames_reshape(&dataset->data, &shape, err))
            return rd_error_status(err);
    }
    double window[2];
    if (rd_document_window(dataset->metadata, window) && rd_dtype_kind(shape.dtype) != 'f') {
        const rd_scaling scaling = rd_window_scaling(window, shape.dtype);
        if (scaling.scale != 1 || scaling.offset != 0)
            RD_CHECK(rd_frames_convert(&dataset->data, RD_FLOAT32, scaling, err));
    }
    cJSON_DeleteItemFromObjectCaseSensitive(dataset->metadata, "shape");
    cJSON_DeleteItemFromObjectCaseSensitive(dataset->metadata, "dtype");
    cJSON_DeleteItemFromObjectCaseSensitive(dataset->metadata, "window");
    return RD_OK;
}

static rd_status start(rd_dataset *dataset, rd_error *err) {
    if (!dataset->metadata)
        dataset->metadata = cJSON_CreateObject();
    return dataset->metadata ? RD_OK : rd_fail_memory(err);
}

rd_status rd_reading_open(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_status st = RD_OK;
    const rd_format *format = NULL;
    RD_TRY(start(dataset, err));
    RD_TRY(rd_file_set_add(reading->options->files, reading->source, err));
    RD_TRY(rd_bytes_open(reading->source, &reading->bytes, err));
    if (reading->bytes.size == 0)
        RD_TRY(rd_fail(err, RD_ESYNTAX, NULL, "the file is empty"));
    RD_TRY(rd_format_detect(&reading->bytes, &format, err));
    if (!format)
        RD_TRY(rd_fail(err, RD_EFORMAT, NULL,
                       "this is not a format that radond reads; use PNG, TIFF, NPY, HDF5, MRC, "
                       "JSON, a table of numbers as text, or a ZIP of images"));
    dataset->format = format->name;
    RD_TRY(format->open(reading, dataset, err));
    RD_TRY(apply_document(dataset, reading->options, err));
done:
    rd_bytes_close(&reading->bytes);
    return st;
}

void rd_dataset_clear(rd_dataset *dataset) {
    rd_frames_close(dataset->flats);
    rd_frames_close(dataset->darks);
    rd_frames_close(dataset->data);
    cJSON_Delete(dataset->metadata);
    rd_file_set_free(dataset->files);
    *dataset = (rd_dataset){0};
}

void rd_dataset_close(rd_dataset *dataset) {
    if (dataset)
        rd_dataset_clear(dataset);
    free(dataset);
}

/* One allocation, so that any dataset, wherever it was made, is closed in the same way. */
static rd_status new_dataset(const rd_read_options *given, struct opened **out, rd_error *err) {
    const rd_read_options options = rd_read_options_complete(given);
    const size_t size = strlen(options.scratch_dir) + 1;
    const size_t path_size = options.dataset ? strlen(options.dataset) + 1 : 0;
    struct opened *opened = *out = calloc(1, sizeof *opened + size + path_size);
    if (!opened)
        return rd_fail_memory(err);
    opened->options = options;
    opened->options.scratch_dir = memcpy(opened->texts, options.scratch_dir, size);
    if (options.dataset)
        opened->options.dataset = memcpy(opened->texts + size, options.dataset, path_size);
    RD_CHECK(rd_file_set_new(&opened->options.files, err));
    return start(&opened->dataset, err);
}

static rd_status hand_over(struct opened *opened, rd_status st, rd_dataset **out) {
    if (opened) {
        opened->dataset.files = opened->options.files;
        opened->options.files = NULL;
    }
    if (st != RD_OK) {
        rd_dataset_close((rd_dataset *)opened);
        return st;
    }

    *out = &opened->dataset;
    return RD_OK;
}

/* A scanner's settings file stands for the folder that it is in. */
static rd_status open_file(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_source folder = *reading->source;
    reading->version = rd_source_version(reading->source, reading->options->dataset);
    const rd_status st = rd_reading_open(reading, dataset, err);
    if (st == RD_OK)
        dataset->version = reading->version;
    reading->version = (rd_digest){0};
    rd_bytes bytes = {0};
    rd_error ignored;
    const bool settings = st != RD_OK && rd_bytes_open(&folder, &bytes, &ignored) == RD_OK &&
                          rd_is_scanner_file(&bytes);
    rd_bytes_close(&bytes);
    if (!settings)
        return st;
    if (!folder.path || !folder.root)
        return rd_fail(err, RD_EINVALID, "data",
                       "these are a scanner's settings, with no projections; send them as "
                       "geometry, or in a ZIP with the projections");
    char *path = NULL;
    RD_CHECK(rd_path_beside(folder.root, folder.path, ".", &path, err));
    folder.path = path;
    const rd_status series_status = rd_series_open(&folder, 1, reading, dataset, err);
    free(path);
    return series_status;
}

rd_status rd_dataset_open(const rd_source *sources, size_t count, const rd_read_options *options,
                          rd_report *report, rd_dataset **out, rd_error *err) {
    rd_status st = RD_OK;
    struct opened *opened = NULL;
    RD_TRY(new_dataset(options, &opened, err));
    rd_reading reading = {.source = sources, .options = &opened->options, .report = report};
    if (count == 0)
        RD_TRY(rd_fail(err, RD_EINVALID, "data", "no file was given"));
    st = count > 1 || rd_source_is_folder(sources)
             ? rd_series_open(sources, count, &reading, &opened->dataset, err)
             : open_file(&reading, &opened->dataset, err);
    if (st != RD_OK && count == 1)
        rd_error_prefix(err, "%s", sources->name);
done:
    return hand_over(opened, st, out);
}

rd_status rd_dataset_from_json(const cJSON *value, const rd_read_options *options,
                               rd_report *report, rd_dataset **out, rd_error *err) {
    rd_status st = RD_OK;
    struct opened *opened = NULL;
    RD_TRY(new_dataset(options, &opened, err));
    rd_reading reading = {.options = &opened->options, .report = report};
    opened->dataset.format = rd_format_json.name;
    RD_TRY(rd_json_array_open(value, &reading, &opened->dataset, err));
    RD_TRY(apply_document(&opened->dataset, &opened->options, err));
done:
    return hand_over(opened, st, out);
}
