/* Reconstruction in one pass: filtered backprojection (FDK for cone beam) and Fourier gridding.
 * Both take line integrals as [views][rows][bins], and give values per unit of length. */
#pragma once

#include "operators/array/array.h"
#include "operators/geometry/geometry.h"

extern const rd_param_group rd_filter_params;

typedef struct {
    /* Refuses what it cannot do, and gives its peak device memory, beyond the data and the result,
     * in multiples of each. */
    rd_status (*plan)(const rd_geometry *geometry, double *data_copies, double *volume_copies,
                      rd_error *err);
    rd_status (*run)(const rd_geometry *geometry, const rd_settings *settings, const rd_array *data,
                     rd_array *volume, rd_report *report, rd_error *err);
} rd_analytic;

extern const rd_analytic rd_fbp, rd_fourier;

/* The angle in radians that each view stands for; over a half turn of parallel rays they sum to
 * pi. `weights` has one item per view. */
rd_status rd_angle_weights(const rd_geometry *geometry, double *weights, rd_error *err);

/* The transpose of rd_fbp, for a planar geometry and settings with pad=false. */
rd_status rd_fbp_transposed(const rd_geometry *geometry, const rd_settings *settings,
                            const rd_array *volume, rd_array *data, rd_error *err);
