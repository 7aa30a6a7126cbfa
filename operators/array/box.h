/* Blocks of arrays in host memory, and host work spread over the cores. */
#pragma once

#include "operators/array/array.h"
#include "operators/base/parallel.h"

static inline size_t rd_box_count(const rd_box *box) {
    return box->count[0] * box->count[1] * box->count[2];
}

/* A part that is counted from the corner of `whole`, counted as `whole` is. */
static inline rd_box rd_box_moved(rd_box part, const rd_box *whole) {
    for (int axis = 0; axis < 3; axis++)
        part.first[axis] += whole->first[axis];
    return part;
}

rd_status rd_box_check(const rd_space *space, const rd_box *box, rd_error *err);
/* False when they share nothing. */
bool rd_box_intersect(const rd_box *a, const rd_box *b, rd_box *shared);
/* Copies the samples that two dense blocks of one array share. */
void rd_box_copy(void *to, const rd_box *to_box, const void *from, const rd_box *from_box,
                 size_t sample_size);
/* Steps through an array in storage order, in blocks of whole rows and of about `bytes`. Start
 * `box` as {0}; false past the end. */
bool rd_box_next(const rd_space *space, size_t bytes, rd_box *box);

/* `count` samples that lie together, at `index` in the array and at `dense` in the block. */
typedef rd_status rd_stretch_fn(void *context, size_t index, size_t dense, size_t count,
                                rd_error *err);
/* Covers a block with runs of moderate length, on several threads if it is large. */
rd_status rd_box_runs(const rd_space *space, const rd_box *box, rd_stretch_fn *visit, void *context,
                      rd_error *err);

/* rd_parallel_for, with as many threads as work on `bytes` of samples is worth; but with one when
 * it is called from such work. */
rd_status rd_spread(size_t count, size_t bytes, rd_item_fn *work, void *context, rd_error *err);
/* The same for decoding, which is worth a thread for fewer bytes, on at most `threads`. */
rd_status rd_spread_decoding(size_t count, size_t bytes, size_t threads, rd_item_fn *work,
                             void *context, rd_error *err);
