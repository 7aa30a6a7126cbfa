/* VkFFT writes for GPUs: one complex number to a work-item, which a CPU runs as scalar code. Its
 * arithmetic is all by components, though, so the same text transforms a bundle of rows at once
 * when each component is made a vector. One work-item then stands for the whole group: the text
 * between two barriers becomes a loop over the group's items, and each variable an array. PoCL
 * would do much the same, but with new arrays at every barrier, which overflow the cache. */
#pragma once

#include "operators/fft/recipe.h"

/* Rows in a bundle, whose complex sample fills a cache line. */
static inline size_t rd_fft_bundle_rows(rd_dtype dtype) {
    return 32 / rd_dtype_size(dtype);
}

/* Rewrites a recipe for rows. Its kernel then takes the data, the twiddles and the number of rows,
 * and a work-item for each bundle. False, with the recipe unchanged, for one that does not lend
 * itself. */
bool rd_fft_bundle(rd_fft_recipe *recipe, const rd_fft_problem *problem);

/* The twiddles' place among the operands of a rewritten recipe. */
enum { RD_FFT_BUNDLE_TWIDDLES = 2 };
