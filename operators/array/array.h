/* A dense C-order array on a device. It does its work on the queue that it was made for.
 * A tiled array is one in a pager's buffer, and may exceed the device. It can be swept, copied, cut
 * and pasted into; a cut of it is an ordinary array. */
#pragma once

#include "operators/base/space.h"
#include "operators/runtime/pager.h"

typedef struct rd_array {
    rd_queue *queue;
    rd_buffer *buffer;
    rd_space space;
} rd_array;

/* A block of an array seen as [frames][rows][columns]; see rd_space_as_frames. */
typedef struct {
    size_t first[3], count[3];
} rd_box;

static inline rd_box rd_box_whole(const rd_space *space) {
    const rd_space frames = rd_space_as_frames(space);
    return (rd_box){{0, 0, 0}, {frames.dim[0], frames.dim[1], frames.dim[2]}};
}

/* The values are undefined. `label` names the array in the transfer counts. */
rd_status rd_array_new(rd_queue *queue, const rd_space *space, const char *label, rd_array **out,
                       rd_error *err);
/* Tiled, unless `pager` is NULL. */
rd_status rd_array_new_in(rd_pager *pager, rd_queue *queue, const rd_space *space,
                          const char *label, rd_array **out, rd_error *err);
/* Tiled if the model is. */
rd_status rd_array_like(const rd_array *model, rd_array **out, rd_error *err);
/* An array over an existing buffer, which it retains: also the way to reshape. */
rd_status rd_array_over(rd_queue *queue, rd_buffer *buffer, const rd_space *space, rd_array **out,
                        rd_error *err);
void rd_array_free(rd_array *array);

/* `host` holds the whole array in the array's own type. */
rd_status rd_array_write(rd_array *array, const void *host, rd_error *err);
rd_status rd_array_read(const rd_array *array, void *host, rd_error *err);

/* Equal counts. `from` may have any type; a different `to` must be float32 or float64. */
rd_status rd_array_copy(rd_array *to, const rd_array *from, rd_error *err);
/* Each of these makes a new array, which the caller frees even on failure, and works on any type.
 * Axis i of a permuted array is axis order[i] of the source. A cut has rank 3. */
rd_status rd_array_permute(const rd_array *from, const int *order, rd_array **out, rd_error *err);
rd_status rd_array_cut(const rd_array *from, const rd_box *box, rd_array **out, rd_error *err);
/* The reverse of a cut. */
rd_status rd_array_paste(rd_array *to, const rd_box *box, const rd_array *from, rd_error *err);
/* A cut and a paste in one, a tile at a time. The boxes have the same counts. */
rd_status rd_array_copy_box(rd_array *to, const rd_box *to_box, const rd_array *from,
                            const rd_box *from_box, rd_error *err);
/* Items index, index + count, ... of the first axis, in a new array that is tiled if `from` is. */
rd_status rd_array_every(const rd_array *from, size_t index, size_t count, rd_array **out,
                         rd_error *err);

/* A table of `count` reals of type `dtype`. */
rd_status rd_table_of_reals(rd_queue *queue, rd_dtype dtype, const double *values, size_t count,
                            const char *label, rd_buffer **out, rd_error *err);
