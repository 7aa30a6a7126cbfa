/* Values as integers, through a window. */
#pragma once

#include "operators/array/array.h"
#include "operators/io/blocks/samples.h"

/* Takes values to the integers of `dtype` that stand for them. */
rd_scaling rd_export_scaling(const double window[2], rd_dtype dtype);
/* Fills the NaN ends of the window from the values' range, and keeps it from being empty. */
void rd_export_settle_window(double window[2], const double range[2]);
/* On the device. Adds the samples that lie outside the window to *clipped. */
rd_status rd_export_block(const rd_array *block, const double window[2], rd_dtype dtype,
                          rd_array **out, size_t *clipped, rd_error *err);
/* On the host: how many samples lie outside the window. */
size_t rd_export_count_clipped(const void *samples, rd_dtype dtype, size_t count,
                               const double window[2]);
/* A table of every integer under the window `from`, as one under `to`. The caller frees it. */
rd_status rd_export_table(const double from[2], const double to[2], rd_dtype dtype, void **table,
                          rd_error *err);
void rd_export_look_up(void *samples, size_t sample_size, size_t count, const void *table);
