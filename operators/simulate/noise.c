#include "operators/simulate/noise.h"

#include "operators/array/vector.h"
#include "operators/runtime/launch.h"

#include <math.h>

#define SOURCE "kernels/simulate/noise.cl"
/* About 5 % of the photons pass the densest path, as in a well-exposed scan. */
#define DENSEST_PATH 3.0

static const rd_param params[] = {
    {RD_DOUBLE(rd_noise_options, photons), RD_RANGE(1, 1e15), .automatic = "no noise",
     .common = true,
     .help = "Adds Poisson noise: the mean count in a bin with nothing in the beam"},
    {RD_DOUBLE(rd_noise_options, attenuation), RD_RANGE(1e-30, 1e30),
     .automatic = "such that 5 % of the photons pass the densest path",
     .help = "For the noise: the attenuation per unit length of an image value of 1"},
    {RD_INT(rd_noise_options, seed), RD_RANGE(0, INT_MAX), .fallback = "0",
     .help = "The same seed gives the same noise"},
    {0}};

const rd_param_group rd_noise_params = {"noise", params, sizeof(rd_noise_options)};

rd_status rd_add_noise(const rd_noise_options *options, size_t stream, rd_array *rays,
                       rd_report *report, rd_error *err) {
    const rd_dtype dtype = rays->space.dtype;
    const size_t count = rd_space_count(&rays->space);
    double attenuation = options->attenuation;
    if (isnan(attenuation)) {
        rd_statistics statistics;
        RD_CHECK(rd_array_statistics(rays, &statistics, err));
        attenuation = statistics.max > 1e-30 ? DENSEST_PATH / statistics.max : 1;
    }
    rd_report_number(report, "attenuation", attenuation);
    const uint64_t seed = (uint64_t)stream << 32 | (uint64_t)options->seed;
    return rd_launch(
        rays->queue,
        &(rd_call){.source = SOURCE,
                   .dtype = dtype,
                   .kernel = "count_photons",
                   .global = {count},
                   RD_ARGS(RD_BUF(rays->buffer), RD_U64(count), RD_U64(seed),
                           RD_REAL(dtype, options->photons), RD_REAL(dtype, attenuation))},
        err);
}

rd_status rd_fill_random(rd_array *array, uint64_t seed, rd_error *err) {
    const size_t count = rd_space_count(&array->space);
    return rd_launch(array->queue,
                     &(rd_call){.source = SOURCE,
                                .dtype = array->space.dtype,
                                .kernel = "fill_random",
                                .global = {count},
                                RD_ARGS(RD_BUF(array->buffer), RD_U64(count), RD_U64(seed))},
                     err);
}
