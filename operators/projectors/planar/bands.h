/* Groups the rays of a scan into bundles whose bands of the image fit in local memory. */
#pragma once

#include "kernels/planar/gpu/layout.h"
#include "operators/projectors/planar/planar.h"

typedef struct {
    size_t views, bins, width; /* the most in one bundle */
} rd_band_limits;

typedef struct {
    rd_planar_index *order; /* the views, by direction */
    rd_planar_bundle *bundles;
    size_t count;
} rd_bands;

/* The widest band that a single ray can need. */
double rd_band_least_width(const rd_projection *projection, const rd_planar_survey *survey);
/* The caller frees both arrays, also after a failure. */
rd_status rd_bands_plan(const rd_projection *projection, rd_band_limits limits, rd_bands *bands,
                        rd_error *err);
