#include "operators/array/array.h"

#include "operators/array/sweep.h"

static const char *const stored_as[RD_DTYPE_COUNT] = {
    [RD_FLOAT32] = "-DSTORED=float", [RD_FLOAT64] = "-DSTORED_DOUBLE",
    [RD_FLOAT16] = "-DSTORED_HALF",  [RD_UINT8] = "-DSTORED=uchar",
    [RD_INT8] = "-DSTORED=char",     [RD_UINT16] = "-DSTORED=ushort",
    [RD_INT16] = "-DSTORED=short",   [RD_UINT32] = "-DSTORED=uint",
    [RD_INT32] = "-DSTORED=int",     [RD_UINT64] = "-DSTORED=ulong",
    [RD_INT64] = "-DSTORED=long",
};

rd_status rd_array_over(rd_queue *queue, rd_buffer *buffer, const rd_space *space, rd_array **out,
                        rd_error *err) {
    RD_CHECK(rd_space_check(space, err));
    if (rd_space_bytes(space) > rd_buffer_bytes(buffer))
        return rd_fail(err, RD_EINVALID, NULL, "an array of %s does not fit in %zu bytes",
                       rd_space_text(space).text, rd_buffer_bytes(buffer));
    RD_CHECK(RD_ALLOC(*out, 1, err));
    **out = (rd_array){queue, rd_buffer_retain(buffer), *space};
    return RD_OK;
}

rd_status rd_array_new_in(rd_pager *pager, rd_queue *queue, const rd_space *space,
                          const char *label, rd_array **out, rd_error *err) {
    rd_buffer *buffer = NULL;
    RD_CHECK(rd_space_check(space, err));
    RD_CHECK(rd_pager_buffer(pager, queue, rd_space_bytes(space), label, &buffer, err));
    const rd_status st = rd_array_over(queue, buffer, space, out, err);
    rd_buffer_release(buffer);
    return st;
}

rd_status rd_array_new(rd_queue *queue, const rd_space *space, const char *label, rd_array **out,
                       rd_error *err) {
    return rd_array_new_in(NULL, queue, space, label, out, err);
}

rd_status rd_array_like(const rd_array *model, rd_array **out, rd_error *err) {
    return rd_array_new_in(rd_buffer_pager(model->buffer), model->queue, &model->space, "scratch",
                           out, err);
}

void rd_array_free(rd_array *array) {
    if (!array)
        return;
    rd_buffer_release(array->buffer);
    free(array);
}

rd_status rd_array_write(rd_array *array, const void *host, rd_error *err) {
    return rd_buffer_write(array->queue, array->buffer, 0, rd_space_bytes(&array->space), host,
                           err);
}

rd_status rd_array_read(const rd_array *array, void *host, rd_error *err) {
    return rd_buffer_read(array->queue, array->buffer, 0, rd_space_bytes(&array->space), host, err);
}

rd_status rd_array_copy(rd_array *to, const rd_array *from, rd_error *err) {
    const rd_dtype dtype = to->space.dtype;
    const bool same_type = dtype == from->space.dtype;
    if (rd_space_count(&to->space) != rd_space_count(&from->space) ||
        !(same_type || dtype == RD_FLOAT32 || dtype == RD_FLOAT64))
        return rd_fail(err, RD_EINVALID, NULL, "cannot copy an array of %s into one of %s",
                       rd_space_text(&from->space).text, rd_space_text(&to->space).text);
    if (same_type && to->buffer == from->buffer)
        return RD_OK;
    if (same_type)
        return rd_buffer_copy(to->queue, to->buffer, 0, from->buffer, 0, rd_space_bytes(&to->space),
                              err);

    return rd_sweep_run(&(rd_sweep_call){.source = "kernels/vector/convert.cl",
                                         .kernel = "convert",
                                         .options = stored_as[from->space.dtype],
                                         .over = to,
                                         RD_ARGS(rd_array_arg(from), rd_array_arg(to))},
                        err);
}

rd_status rd_table_of_reals(rd_queue *queue, rd_dtype dtype, const double *values, size_t count,
                            const char *label, rd_buffer **out, rd_error *err) {
    if (dtype == RD_FLOAT64)
        return rd_buffer_new_table(queue, values, count * sizeof *values, label, out, err);
    float *narrow = NULL;
    RD_CHECK(RD_ALLOC(narrow, count, err));
    for (size_t i = 0; i < count; i++)
        narrow[i] = (float)values[i];
    const rd_status st =
        rd_buffer_new_table(queue, narrow, count * sizeof *narrow, label, out, err);
    free(narrow);
    return st;
}
