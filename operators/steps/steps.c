#include "operators/steps/steps.h"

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

rd_call rd_stored_call(const rd_pass *pass, rd_dtype stored, rd_call call) {
    static const char *const options[RD_DTYPE_COUNT] = {[RD_FLOAT32] = "-DSTORED=float",
                                                        [RD_FLOAT64] = "-DSTORED=double",
                                                        [RD_FLOAT16] =
                                                            "-DSTORED=half -DSTORED_HALF",
                                                        [RD_UINT8] = "-DSTORED=uchar",
                                                        [RD_INT8] = "-DSTORED=char",
                                                        [RD_UINT16] = "-DSTORED=ushort",
                                                        [RD_INT16] = "-DSTORED=short",
                                                        [RD_UINT32] = "-DSTORED=uint",
                                                        [RD_INT32] = "-DSTORED=int",
                                                        [RD_UINT64] = "-DSTORED=ulong",
                                                        [RD_INT64] = "-DSTORED=long"};
    call.source = "kernels/steps/correct.cl";
    call.dtype = pass->dtype;
    call.options = options[stored];
    return call;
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

rd_status rd_view_order_table(const rd_pass *pass, rd_buffer **out, rd_error *err) {
    const rd_preparation *p = pass->preparation;
    return rd_buffer_new_table(pass->queue, p->view_order, p->views * sizeof *p->view_order,
                               "view order", out, err);
}
