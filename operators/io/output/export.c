#include "operators/io/output/export.h"

#include "operators/array/sweep.h"
#include "operators/io/formats/document.h"

#include <math.h>

rd_scaling rd_export_scaling(const double window[2], rd_dtype dtype) {
    const rd_scaling back = rd_window_scaling(window, dtype);
    return (rd_scaling){1 / back.scale, -back.offset / back.scale};
}

void rd_export_settle_window(double window[2], const double range[2]) {
    const bool only_below = isnan(window[0]) && !isnan(window[1]);
    for (int i = 0; i < 2; i++)
        if (isnan(window[i]))
            window[i] = isfinite(range[i]) ? range[i] : 0;
    if (window[1] <= window[0] && only_below)
        window[0] = window[1] - fmax(1, fabs(window[1]));
    else if (window[1] <= window[0])
        window[1] = window[0] + fmax(1, fabs(window[0]));
}

rd_status rd_export_block(const rd_array *block, const double window[2], rd_dtype dtype,
                          rd_array **out, size_t *clipped, rd_error *err) {
    const rd_dtype real = block->space.dtype;
    rd_space space = block->space;
    space.dtype = dtype;
    rd_status st = RD_OK;
    rd_buffer *tally = NULL;
    rd_totals totals;
    double range[2];
    rd_dtype_range(dtype, range);
    RD_TRY(rd_array_new(block->queue, &space, "integers", out, err));
    RD_TRY(rd_tally_new(block->queue, 1, &tally, err));
    RD_TRY(
        rd_sweep_run(&(rd_sweep_call){"kernels/vector/export.cl", "export_integers",
                                      dtype == RD_UINT16  ? "-DSTORED=ushort"
                                      : dtype == RD_UINT8 ? "-DSTORED=uchar"
                                                          : "-DSTORED=char",
                                      block, .tally = tally,
                                      RD_ARGS(rd_array_arg(block), RD_REAL(real, window[0]),
                                              RD_REAL(real, window[1]),
                                              RD_REAL(real, rd_export_scaling(window, dtype).scale),
                                              RD_REAL(real, range[0]), rd_array_arg(*out))},
                     err));
    RD_TRY(rd_tally_read(block->queue, tally, 1, &totals, err));
    *clipped += (size_t)totals.sum;
done:
    rd_buffer_release(tally);
    return st;
}

size_t rd_export_count_clipped(const void *samples, rd_dtype dtype, size_t count,
                               const double window[2]) {
    double values[512];
    size_t clipped = 0;
    for (size_t done = 0; done < count; done += RD_COUNT(values)) {
        const size_t batch = RD_MIN(count - done, RD_COUNT(values));
        rd_samples_convert(values, RD_FLOAT64, (const char *)samples + done * rd_dtype_size(dtype),
                           dtype, batch, RD_UNSCALED);
        for (size_t i = 0; i < batch; i++)
            clipped += values[i] < window[0] || values[i] > window[1];
    }
    return clipped;
}

rd_status rd_export_table(const double from[2], const double to[2], rd_dtype dtype, void **table,
                          rd_error *err) {
    const size_t size = rd_dtype_size(dtype), count = (size_t)1 << (8 * size);
    const rd_scaling back = rd_window_scaling(from, dtype), on = rd_export_scaling(to, dtype);
    uint16_t *integers = *table = calloc(count, size);
    if (!integers)
        return rd_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        if (size == 1)
            ((uint8_t *)integers)[i] = (uint8_t)i;
        else
            integers[i] = (uint16_t)i;
    rd_samples_convert(integers, dtype, integers, dtype, count,
                       (rd_scaling){back.scale * on.scale, back.offset * on.scale + on.offset});
    return RD_OK;
}

void rd_export_look_up(void *samples, size_t sample_size, size_t count, const void *table) {
    uint8_t *bytes = samples;
    uint16_t *words = samples;
    for (size_t i = 0; sample_size == 1 && i < count; i++)
        bytes[i] = ((const uint8_t *)table)[bytes[i]];
    for (size_t i = 0; sample_size == 2 && i < count; i++)
        words[i] = ((const uint16_t *)table)[words[i]];
}
