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
} rd_writing;

typedef struct {
    rd_format_info info;
    const char *aliases; /* other extensions and media types, between spaces */

    bool one_frame;     /* holds only two dimensions */
    bool integers_only; /* so floats are always exported through a window */
    bool signed_bytes;  /* it has no unsigned ones */
    bool has_fortran_order;
    /* Optional: the type that stores samples of `dtype`. */
    rd_dtype (*stored_type)(rd_dtype dtype);
    /* A format that stores samples as they lie in memory has them written in place: `begin` sets
     * data_offset, and `finish` writes all that surrounds them. */
    rd_status (*begin)(rd_writing *writing, rd_error *err);
    rd_status (*finish)(rd_writing *writing, rd_error *err);
    /* Any other writes the file from the finished array. With both ways, this one is for memory. */
    rd_status (*encode)(rd_writing *writing, rd_frames *samples, rd_error *err);
    /* Optional: writes the array as files in an empty folder. */
    rd_status (*encode_folder)(rd_writing *writing, rd_frames *samples, const char *folder,
                               rd_error *err);
} rd_writer;

#define RD_WRITER(name) extern const rd_writer rd_writer_##name;
#include "operators/io/output/writers.def"
#undef RD_WRITER
