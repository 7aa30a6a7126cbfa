#include "operators/analytic/device.h"

#include "operators/fft/fft.h"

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

rd_status rd_transform_lines(rd_queue *queue, rd_buffer *buffer, rd_dtype dtype, size_t lines,
                             size_t length, rd_error *err) {
    rd_array part = {queue, buffer, rd_space3(dtype, lines, length, 2)};
    return rd_fft_rows(&part, RD_FFT_FORWARD, err);
}
