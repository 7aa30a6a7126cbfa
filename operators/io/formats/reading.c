/* What the opening of a file has in common, whatever its format. */
#include "operators/io/formats/document.h"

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

size_t rd_decoding_threads(const rd_read_options *options, size_t bytes_each, size_t pieces) {
    const size_t affordable =
        options->max_decoding ? options->max_decoding / RD_MAX(bytes_each, (size_t)1) : SIZE_MAX;
    const size_t useful = RD_MIN(rd_host_cores(), pieces);
    return RD_MAX(RD_MIN(affordable, useful), (size_t)1);
}

void rd_warn_of_colour(const rd_reading *reading) {
    rd_report_warn(reading->report,
                   "%s has colour, which was read as luminance; save grey values to keep them",
                   reading->in_series ? "an image of the series" : reading->source->name);
}

rd_status rd_dataset_apply_document(rd_dataset *dataset, const rd_read_options *options,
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

rd_status rd_reading_open(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_status st = RD_OK;
    const rd_format *format = NULL;
    if (!dataset->metadata && !(dataset->metadata = cJSON_CreateObject()))
        return rd_fail_memory(err);
    RD_TRY(rd_file_set_add(reading->options->files, reading->source, err));
    RD_TRY(rd_bytes_open(reading->source, &reading->bytes, err));
    if (reading->bytes.size == 0)
        RD_TRY(rd_fail(err, RD_ESYNTAX, NULL, "the file is empty"));
    RD_TRY(rd_format_detect_for(reading->options, &reading->bytes, &format, err));
    if (!format)
        RD_TRY(rd_fail(err, RD_EFORMAT, NULL,
                       "this is not a format that radond reads; use PNG, TIFF, NPY, HDF5, MRC, "
                       "FITS, EDF, BMP, JSON, a table of numbers as text or a ZIP of images, or "
                       "give raw_shape and raw_dtype for bare samples"));
    dataset->format = format->name;
    RD_TRY(format->open(reading, dataset, err));
    RD_TRY(rd_dataset_apply_document(dataset, reading->options, err));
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
