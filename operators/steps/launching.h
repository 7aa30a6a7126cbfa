/* How the steps launch their kernels, and read what those count. */
#pragma once

#include "operators/array/sweep.h"
#include "operators/steps/step.h"

/* A rank-3 shape as a kernel's ulong4. */
typedef struct {
    uint64_t dim[4];
} rd_extent;

static inline rd_extent rd_extent_of(const rd_space *space) {
    return (rd_extent){{space->dim[0], space->dim[1], space->dim[2]}};
}

/* One axis of a box as a kernel's ulong2. */
typedef struct {
    uint64_t first, end;
} rd_bounds;

static inline rd_bounds rd_bounds_of(const rd_box *box, int axis) {
    return (rd_bounds){box->first[axis], box->first[axis] + box->count[axis]};
}

/* Samples that one work-item takes at a time; see kernels/steps/lanes.h. */
static inline size_t rd_item_width(const rd_queue *queue) {
    return rd_queue_info(queue)->is_gpu ? 1 : 16;
}

static inline size_t rd_group_size(const rd_queue *queue) {
    const rd_device_info *device = rd_queue_info(queue);
    return device->is_gpu ? RD_MIN((size_t)128, device->max_group_size) : 1;
}

/* Launches a kernel whose work-items stride along a line (dimension 0) of a row (1) of a view
 * (2). */
rd_status rd_launch_lines(rd_queue *queue, rd_call call, const rd_space *lines, rd_error *err);
/* Counts for kernels/steps/tally.h, all 0. On failure too, the caller releases *out. */
rd_status rd_counters_new(rd_queue *queue, size_t counts, rd_buffer **out, rd_error *err);
/* A float32 or float64 array on the host. On failure too, the caller frees *out. */
rd_status rd_read_reals(const rd_array *array, double **out, rd_error *err);
/* Refuses a list, unless it is empty or has `each` numbers for every one of `count` frames. */
rd_status rd_list_check(const char *name, const rd_numbers *list, size_t each, size_t count,
                        const char *frames, rd_error *err);
/* The block's views by rising angle. */
rd_status rd_view_order_table(const rd_stage *stage, const rd_step_block *block, rd_buffer **out,
                              rd_error *err);
