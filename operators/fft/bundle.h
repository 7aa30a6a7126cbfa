/* VkFFT writes for GPUs: one complex number to a work-item, which a CPU runs as scalar code. Its
 * arithmetic is all by components, though, so the same text transforms a bundle of rows at once
 * when each component is made a vector. */
#pragma once

#include "operators/fft/recipe.h"

/* Rows in a bundle, whose complex sample fills a cache line. */
static inline size_t rd_fft_bundle_rows(rd_dtype dtype) {
    return 32 / rd_dtype_size(dtype);
}

/* Rewrites a recipe for rows. Its kernel then takes the number of rows as its first argument, and
 * a group for each bundle. False, with the recipe unchanged, for one that does not lend itself. */
bool rd_fft_bundle(rd_fft_recipe *recipe, const rd_fft_problem *problem);
