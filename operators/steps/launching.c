#include "operators/steps/launching.h"

#include "operators/base/ranking.h"

enum { GPU_SAMPLES_PER_ITEM = 8 };

rd_status rd_launch_lines(rd_queue *queue, rd_call call, const rd_space *lines, rd_error *err) {
    const rd_device_info *device = rd_queue_info(queue);
    call.global[0] = device->is_gpu ? rd_ceil_div(lines->dim[2], GPU_SAMPLES_PER_ITEM) : 1;
    call.global[1] = lines->dim[1];
    call.global[2] = lines->dim[0];
    call.local[0] = rd_group_size(queue);
    call.local[1] = call.local[2] = 1;
    return rd_launch(queue, &call, err);
}

rd_status rd_counters_new(rd_queue *queue, size_t counts, rd_buffer **out, rd_error *err) {
    RD_CHECK(rd_buffer_new(queue, counts * sizeof(uint64_t), "repair counts", out, err));
    return rd_buffer_zero(queue, *out, err);
}

rd_status rd_read_reals(const rd_array *array, double **out, rd_error *err) {
    const size_t count = rd_space_count(&array->space);
    RD_CHECK(RD_ALLOC(*out, count, err));
    if (array->space.dtype == RD_FLOAT64)
        return rd_array_read(array, *out, err);
    float *narrow;
    RD_CHECK(RD_ALLOC(narrow, count, err));
    const rd_status st = rd_array_read(array, narrow, err);
    for (size_t i = 0; i < count; i++)
        (*out)[i] = narrow[i];
    free(narrow);
    return st;
}

rd_status rd_view_order_table(const rd_stage *stage, const rd_step_block *block, rd_buffer **out,
                              rd_error *err) {
    const double *angles = stage->recording->geometry->angles;
    const size_t views = block->given.count[RD_VIEWS];
    uint64_t *order = NULL;
    RD_CHECK(
        rd_sort_order(angles ? angles + block->given.first[RD_VIEWS] : NULL, views, &order, err));
    const rd_status st =
        rd_buffer_new_table(block->in->queue, order, views * sizeof *order, "view order", out, err);
    free(order);
    return st;
}

rd_status rd_list_check(const char *name, const rd_numbers *list, size_t each, size_t count,
                        const char *frames, rd_error *err) {
    if (list->count == 0 || list->count == each * count)
        return RD_OK;
    return rd_fail(err, RD_EINVALID, name,
                   "%s has %zu numbers, but needs %zu for each of the %zu %s", name, list->count,
                   each, count, frames);
}
