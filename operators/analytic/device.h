/* What the analytic methods' launches have in common. */
#pragma once

#include "operators/array/array.h"
#include "operators/runtime/launch.h"

enum { RD_MAX_LANES = 16 };

/* For kernels that give each line to one work-group; see kernels/filter/lanes.h. */
static inline size_t rd_line_workers(const rd_queue *queue) {
    const rd_device_info *device = rd_queue_info(queue);
    return device->is_gpu ? RD_MIN(device->max_group_size, (size_t)128) : 1;
}

#define RD_PER_LINE(queue, lines) .groups = {lines}, .local = {rd_line_workers(queue)}

/* Transforms the first `lines` rows of `length` complex samples in a buffer. */
rd_status rd_transform_lines(rd_queue *queue, rd_buffer *buffer, rd_dtype dtype, size_t lines,
                             size_t length, rd_error *err);
