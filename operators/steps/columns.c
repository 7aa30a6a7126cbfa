#include "operators/steps/columns.h"

#include <stdio.h>

enum { GPU_SORT_GROUP = 256, SORT_GROUPS_PER_UNIT = 8, MEDIAN_STRETCH = 512 };

rd_status rd_columns_sort(rd_array *columns, rd_buffer **origins, rd_error *err) {
    rd_queue *queue = columns->queue;
    const rd_device_info *device = rd_queue_info(queue);
    const size_t *dim = columns->space.dim, count = dim[0] * dim[1], views = dim[2];
    const size_t lanes = rd_item_width(queue);
    const size_t key_bytes = views * lanes * rd_dtype_size(columns->space.dtype);
    const size_t view_bytes = views * lanes * sizeof(uint32_t);
    /* A driver keeps a little local memory for itself. */
    const bool is_local =
        device->is_gpu && key_bytes + view_bytes + 64 <= device->local_memory_bytes;
    const size_t group =
        device->is_gpu ? RD_MIN((size_t)GPU_SORT_GROUP, device->max_group_size) : 1;
    const size_t groups =
        RD_MIN(rd_ceil_div(count, lanes), device->compute_units * SORT_GROUPS_PER_UNIT);
    rd_status st = RD_OK;
    rd_buffer *keys = NULL, *indices = NULL;
    RD_TRY(rd_buffer_new(queue, count * views * sizeof(uint32_t), "sort order", origins, err));
    if (!is_local) {
        RD_TRY(rd_buffer_new(queue, groups * key_bytes, "sort scratch", &keys, err));
        RD_TRY(rd_buffer_new(queue, groups * view_bytes, "sort scratch", &indices, err));
    }
    const rd_call call = {.source = "kernels/steps/sort.cl",
                          .dtype = columns->space.dtype,
                          .options = is_local ? "-DIN_LOCAL_MEMORY" : NULL,
                          .kernel = "sort_columns",
                          .global = {groups * group},
                          .local = {group, 1, 1},
                          RD_ARGS(rd_array_arg(columns), RD_BUF(*origins), RD_U64(count),
                                  RD_U32(views), is_local ? RD_LOCAL(key_bytes) : RD_BUF(keys),
                                  is_local ? RD_LOCAL(view_bytes) : RD_BUF(indices))};
    RD_TRY(rd_launch(queue, &call, err));
done:
    rd_buffer_release(keys);
    rd_buffer_release(indices);
    return st;
}

rd_status rd_columns_unsort(const rd_array *sorted, rd_buffer *origins, rd_array *out,
                            rd_error *err) {
    const rd_extent size = rd_extent_of(&out->space);
    const rd_call call = {
        .source = "kernels/steps/sort.cl",
        .dtype = out->space.dtype,
        .kernel = "unsort_columns",
        RD_ARGS(rd_array_arg(sorted), RD_BUF(origins), RD_BITS(size), rd_array_arg(out))};
    return rd_launch_lines(out->queue, call, &out->space, err);
}

rd_status rd_columns_median(const rd_array *in, int window, rd_array **out, rd_error *err) {
    const size_t *dim = in->space.dim;
    const rd_extent size = rd_extent_of(&in->space);
    char options[32];
    snprintf(options, sizeof options, "-DWINDOW=%d", window);
    RD_CHECK(rd_array_like(in, out, err));
    const rd_call call = {
        .source = "kernels/steps/median.cl",
        .dtype = in->space.dtype,
        .options = options,
        .kernel = "running_median",
        .global = {rd_ceil_div(dim[2], rd_item_width(in->queue)),
                   rd_ceil_div(dim[1], MEDIAN_STRETCH), dim[0]},
        .local = {rd_group_size(in->queue), 1, 1},
        RD_ARGS(rd_array_arg(in), RD_BITS(size), RD_U64(MEDIAN_STRETCH), rd_array_arg(*out))};
    return rd_launch(in->queue, &call, err);
}
