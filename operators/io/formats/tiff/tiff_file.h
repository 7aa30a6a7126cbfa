/* libtiff over radond's own files, and what the TIFF reader and writer share. */
#pragma once

#include "operators/io/formats/format.h"

#include <tiffio.h>

/* The key of the metadata document among ImageJ's lines in the image description. */
#define RD_TIFF_DOCUMENT_KEY "radond="

typedef struct {
    TIFF *tiff;
    const rd_bytes *bytes; /* for reading */
    rd_sink *sink;         /* for writing */
    uint64_t position;
    uint64_t first_directory; /* in place of the file's own, unless 0 */
    /* While not 0: where the next strip already lies. libtiff is told that the file ends there,
     * and what it writes is dropped. */
    uint64_t strip_in_place;
    rd_error *err;
    bool failed; /* *err describes a failed write */
} rd_tiff;

/* Takes `file` with `bytes` or `sink` set. */
rd_status rd_tiff_open(rd_tiff *file, const char *mode, rd_error *err);
void rd_tiff_close(rd_tiff *file);
/* Describes libtiff's last failure on this thread. */
void rd_tiff_describe(const rd_tiff *file, rd_error *err);
#define rd_tiff_fail(file, err) (rd_tiff_describe(file, err), rd_error_status(err))

rd_status rd_tiff_read(rd_reading *reading, rd_dataset *dataset, rd_error *err);
