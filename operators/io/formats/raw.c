/* Samples with no header of a known kind, laid out as the user says. */
#include "operators/io/formats/raw.h"

#include "operators/io/formats/format.h"

#include <math.h>

typedef struct {
    rd_numbers raw_shape;
    const char *raw_dtype;
    size_t raw_offset;
} raw_options;

static const rd_param params[] = {
    {RD_NUMBERS(raw_options, raw_shape), RD_RANGE(1, INT_MAX), .automatic = "the file has a header",
     .help = "The shape of a raw binary file: ROWS,COLUMNS or FRAMES,ROWS,COLUMNS"},
    {RD_TEXT(raw_options, raw_dtype), .automatic = "required with raw_shape",
     .help = "Its samples: a little-endian type such as uint16 or float32, or a NumPy code such "
             "as >u2"},
    {RD_BYTES(raw_options, raw_offset), .automatic = "0",
     .help = "The number of bytes before its first sample"},
    {0}};

const rd_param_group rd_raw_params = {"raw binary input", params, sizeof(raw_options)};

static rd_status lay_out(const raw_options *given, rd_raw_layout *layout, rd_error *err) {
    const rd_numbers *shape = &given->raw_shape;
    if (shape->count < 2 || shape->count > 3)
        return rd_fail(err, RD_EINVALID, "raw_shape",
                       "a raw file needs raw_shape, as ROWS,COLUMNS or FRAMES,ROWS,COLUMNS");
    for (size_t i = 0; i < shape->count; i++) {
        if (shape->values[i] != floor(shape->values[i]))
            return rd_fail(err, RD_EINVALID, "raw_shape", "raw_shape must be whole numbers");
        layout->space.dim[layout->space.rank++] = (size_t)shape->values[i];
    }
    const char *type = given->raw_dtype ? given->raw_dtype : "";
    if (!rd_dtype_parse(type, &layout->space.dtype) &&
        !rd_dtype_parse_code(type, &layout->space.dtype, &layout->big_endian))
        return rd_fail(err, RD_EINVALID, "raw_dtype",
                       "a raw file needs raw_dtype, such as uint16, float32 or >u2, not '%.40s'",
                       type);
    layout->offset = given->raw_offset;
    return rd_space_check(&layout->space, err);
}

rd_status rd_raw_layout_read(const rd_settings *settings, rd_raw_layout *layout, rd_error *err) {
    raw_options given;
    *layout = (rd_raw_layout){0};
    RD_CHECK(rd_params_read(&rd_raw_params, settings, &given, err));
    const bool any = given.raw_shape.count || given.raw_dtype || given.raw_offset;
    const rd_status st = any ? lay_out(&given, layout, err) : RD_OK;
    rd_params_free(&rd_raw_params, &given);
    return st;
}

size_t rd_raw_frames_in(const rd_raw_layout *layout, uint64_t file_size) {
    const rd_space frames = rd_space_as_frames(&layout->space);
    const size_t frame_bytes = rd_space_bytes(&frames) / frames.dim[0];
    const uint64_t size = file_size - RD_MIN(file_size, layout->offset);
    return size % frame_bytes == 0 ? size / frame_bytes : 0;
}

static rd_status open_raw(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    rd_raw_layout layout = reading->options->raw;
    const rd_space stated = rd_space_as_frames(&layout.space);
    const size_t found = rd_raw_frames_in(&layout, reading->bytes.size);
    if (found != stated.dim[0]) {
        if (found == 0 || !(reading->in_series || reading->options->raw_any_count))
            return rd_fail(err, RD_EINVALID, "raw_shape",
                           "the file has %.0f bytes, but %s after an offset of %.0f takes %.0f; "
                           "check raw_shape, raw_dtype and raw_offset",
                           (double)reading->bytes.size, rd_space_text(&layout.space).text,
                           (double)layout.offset,
                           (double)layout.offset + (double)rd_space_bytes(&stated));
        layout.space = rd_space3(stated.dtype, found, stated.dim[1], stated.dim[2]);
    }
    return rd_frames_raw(&reading->bytes, &layout, &dataset->data, err);
}

const rd_format rd_format_raw = {.name = "raw", .open = open_raw};
