/* From what the detector recorded to line integrals, one slab of detector rows at a time. A row's
 * result does not depend on how the rows were split into slabs. */
#pragma once

#include "operators/array/array.h"
#include "operators/geometry/geometry.h"

extern const rd_param_group rd_prepare_params;

typedef struct rd_preparation rd_preparation;

/* The cropping and binning that the settings ask for, on a detector of this size. */
rd_status rd_prepare_window(const rd_settings *settings, size_t rows, size_t bins,
                            rd_detector_window *window, rd_error *err);

/* `raw` is the geometry before cropping and binning. A preparation is read-only once made, so
 * threads share it. */
rd_status rd_preparation_new(const rd_settings *settings, const rd_geometry *raw, bool has_flats,
                             rd_preparation **out, rd_error *err);
void rd_preparation_free(rd_preparation *preparation);
/* Whether the data is transmitted intensity, of which the logarithm is taken. */
bool rd_preparation_takes_log(const rd_preparation *preparation);
/* Peak device memory, in multiples of the raw slab in the computing precision. */
double rd_preparation_copies(const rd_preparation *preparation);
/* The raw rows, margins included, that these prepared rows are made from. */
void rd_preparation_rows(const rd_preparation *preparation, size_t first_row, size_t rows,
                         size_t *first_raw_row, size_t *raw_rows);

/* Each array is [frames][the raw rows][all raw bins], in its stored type, and stays unchanged. */
typedef struct {
    const rd_array *data;
    const rd_array *flats, *darks; /* or NULL */
    /* How many of the flats were taken before the scan, when the rest were taken after it; else
     * 0. */
    size_t flats_before;
    size_t first_row, rows; /* the prepared rows wanted */
    /* How many of those, from the first on, another slab counts the repairs of, as when the slabs
     * of a cone-beam scan overlap. */
    size_t rows_counted_elsewhere;
} rd_raw_slab;

/* *out is [views][rows][bins] in `dtype`, finite, and to be read only: it may share the data's
 * buffer. Repairs are counted in the report. */
rd_status rd_prepare(const rd_preparation *preparation, const rd_raw_slab *slab, rd_dtype dtype,
                     rd_report *report, rd_array **out, rd_error *err);
