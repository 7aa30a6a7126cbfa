/* A file's bytes, read at any offset and from any thread, wherever they are. */
#pragma once

#include "operators/base/text.h"
#include "operators/io/files/source.h"

#include <stdint.h>

/* Start it as {0}, which is closed. */
typedef struct {
    const uint8_t *memory; /* or NULL: they are in `fd` */
    int fd;
    uint64_t size;
    bool owned; /* closing frees the memory or closes the descriptor */
} rd_bytes;

rd_status rd_bytes_open(const rd_source *source, rd_bytes *bytes, rd_error *err);
void rd_bytes_close(rd_bytes *bytes);
/* Fails with RD_ESYNTAX unless the file has this range. */
rd_status rd_bytes_check(const rd_bytes *bytes, uint64_t offset, uint64_t size, rd_error *err);
rd_status rd_bytes_read(const rd_bytes *bytes, uint64_t offset, size_t size, void *to,
                        rd_error *err);
/* Appends a range, if it is within `max_memory` (--max-decoded-size). */
rd_status rd_bytes_load(const rd_bytes *bytes, uint64_t offset, uint64_t size, size_t max_memory,
                        rd_text *text, rd_error *err);
