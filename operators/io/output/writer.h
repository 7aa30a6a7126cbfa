/* What a format provides for writing. output.c does all that writers have in common. */
#pragma once

#include "operators/io/files/sink.h"
#include "operators/io/formats/document.h"
#include "operators/io/output/output.h"

/* A file being written. */
typedef struct {
    const rd_write_options *options;
    rd_space space; /* as it is stored */
    rd_sink *sink;
    uint64_t data_offset;
    const cJSON *document; /* for `finish` and `encode` */
    const char *folder;    /* where a writer of folders works */
    void *state;           /* the writer's own */
} rd_writing;

typedef struct {
    rd_format_info info;
    const char *aliases; /* other extensions and media types, between spaces */

    bool one_frame;     /* holds only two dimensions */
    bool integers_only; /* so floats are always exported through a window */
    bool signed_bytes;  /* it has no unsigned ones */
    bool has_fortran_order;
    bool needs_path; /* it cannot be one stream of bytes */
    bool needs_name; /* its library opens the file by name */
    bool writes_folder;
    const char *samples_file; /* the extension of a second file, which holds the samples; or NULL */
    /* Optional: the type that stores samples of `dtype`. */
    rd_dtype (*stored_type)(rd_dtype dtype);
    /* A format that stores samples as they lie in memory has them written in place: `begin` sets
     * data_offset, and `finish` writes all that surrounds them. */
    rd_status (*begin)(rd_writing *writing, rd_error *err);
    rd_status (*finish)(rd_writing *writing, rd_error *err);
    /* Any other writes the file from the finished array. With both ways, this one is for memory. */
    rd_status (*encode)(rd_writing *writing, rd_frames *samples, rd_error *err);
    /* A format with a file for each frame says where the samples of one go. */
    rd_label (*frame_file)(const rd_writing *writing, size_t frame);
    /* One that encodes as it goes takes blocks as they come, from several threads at once. */
    rd_status (*put)(rd_writing *writing, const rd_box *box, const void *samples, rd_error *err);
    void (*release)(rd_writing *writing);
} rd_writer;

#define RD_WRITER(name) extern const rd_writer rd_writer_##name;
#include "operators/io/output/writers.def"
#undef RD_WRITER
extern const rd_writer rd_writer_series; /* TIFF into a folder */
