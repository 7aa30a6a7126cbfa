/* Shapes and sample types. Every array is dense and in C order. */
#pragma once

#include "operators/base/error.h"

#define RD_MAX_RANK 8

typedef enum {
    RD_FLOAT32,
    RD_FLOAT64,
    /* The rest are only stored and uploaded; nothing computes in them. */
    RD_FLOAT16,
    RD_UINT8,
    RD_INT8,
    RD_UINT16,
    RD_INT16,
    RD_UINT32,
    RD_INT32,
    RD_UINT64,
    RD_INT64,
    RD_DTYPE_COUNT
} rd_dtype;

typedef struct {
    rd_dtype dtype;
    int rank;
    size_t dim[RD_MAX_RANK];
} rd_space;

/* A short text returned by value, for messages: rd_space_text(&s).text. */
typedef struct {
    char text[192];
} rd_label;

size_t rd_dtype_size(rd_dtype dtype);
const char *rd_dtype_name(rd_dtype dtype); /* NumPy's name */
bool rd_dtype_parse(const char *name, rd_dtype *dtype);

static inline rd_space rd_space3(rd_dtype dtype, size_t frames, size_t rows, size_t columns) {
    return (rd_space){dtype, 3, {frames, rows, columns}};
}

/* Refuses an empty shape, and one whose byte count overflows. Call it on what a user claims. */
rd_status rd_space_check(const rd_space *space, rd_error *err);
size_t rd_space_count(const rd_space *space);
size_t rd_space_bytes(const rd_space *space);
bool rd_space_equal(const rd_space *a, const rd_space *b);
/* The same samples as [frames][rows][columns]: leading axes are merged, missing ones are 1. */
rd_space rd_space_as_frames(const rd_space *space);
rd_label rd_space_text(const rd_space *space); /* "3 x 4 float32" */
rd_label rd_bytes_text(double bytes);          /* "1.5 GiB" */
/* Refuses to hold more than `max_memory` (--max-decoded-size) in one piece. */
rd_status rd_memory_check(double needed, size_t max_memory, rd_error *err);

static inline size_t rd_ceil_div(size_t value, size_t step) {
    return (value + step - 1) / step;
}

static inline size_t rd_round_up(size_t value, size_t step) {
    return rd_ceil_div(value, step) * step;
}
