/* Seeded random numbers on the device. A sample's number depends on the seed and its index alone.
 */
#pragma once

#include "operators/array/array.h"
#include "operators/base/param.h"
#include "operators/base/report.h"

typedef struct {
    double photons, attenuation;
    int seed;
} rd_noise_options;

extern const rd_param_group rd_noise_params;

/* Replaces line integrals by those that counting photons would give. Arrays with different `stream`
 * get independent noise from one seed. */
rd_status rd_add_noise(const rd_noise_options *options, size_t stream, rd_array *rays,
                       rd_report *report, rd_error *err);
/* Between -1 and 1. */
rd_status rd_fill_random(rd_array *array, uint64_t seed, rd_error *err);
