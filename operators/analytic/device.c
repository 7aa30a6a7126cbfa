#include "operators/analytic/device.h"

#include "operators/fft/fft.h"

rd_status rd_transform_lines(rd_queue *queue, rd_buffer *buffer, rd_dtype dtype, size_t lines,
                             size_t length, rd_error *err) {
    rd_array part = {queue, buffer, rd_space3(dtype, lines, length, 2)};
    return rd_fft_rows(&part, RD_FFT_FORWARD, err);
}
