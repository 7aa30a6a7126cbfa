/* How well a geometry explains a scan: opposite rays cross the same matter. */
#pragma once

#include "operators/examine/center/center.h"
#include "operators/examine/sample.h"

/* The centre from the rows that lie nearest to the central plane; or from one row, if `row` is one.
 */
rd_status rd_sample_center(const rd_geometry *geometry, const rd_sample *integrals, size_t row,
                           rd_center *center, rd_error *err);
/* The mean square difference of opposite rays, or NaN when there are few. The axis's shadow is at
 * the bin `shadow`, and the detector is nearest to the source at `foot`. */
rd_status rd_opposites_mismatch(const rd_geometry *geometry, const rd_sample *integrals,
                                double shadow, double foot, double *mismatch, rd_error *err);
/* The mean square difference of two views. */
double rd_view_difference(const rd_sample *integrals, size_t a, size_t b);
