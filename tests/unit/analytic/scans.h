/* Exact scans of simple shapes, and measures of what comes back from them. */
#pragma once

#include "operators/analytic/analytic.h"
#include "tests/support/fixtures.h"

#include <math.h>

/* An ellipsoid of value 1, or with `smooth` the bell exp(-r^2 / 2) with these deviations. Under a
 * planar geometry it is a cylinder, and slice k has k + 1 times its value. */
typedef struct {
    double center[3], radii[3];
    bool smooth;
} shape;

#define BALL(radius, x, y, z) ((shape){{x, y, z}, {radius, radius, radius}, false})
#define DISC(radius) BALL(radius, 0, 0, 0)
#define SPOT BALL(4, 12, 7, 0)
#define ELLIPSE ((shape){{0, 0, 0}, {24, 8, 8}, false})
#define BELL(deviation, x, y, z) ((shape){{x, y, z}, {deviation, deviation, deviation}, true})

typedef struct {
    const rd_geometry *geometry;
    const double *values;
    size_t count;
    const char *weighting, *warning; /* the first; empty when there is none */
} picture;

typedef struct {
    double low, high, mean;
} spread;

double *exact_scan(const rd_geometry *geometry, shape object);
double *exact_bell(const rd_geometry *geometry, shape object);
picture reconstruct_data(const rd_analytic *method, const rd_geometry *geometry,
                         const rd_array *data, const char *words);
/* From the object's exact scan, in float32. */
picture reconstruct(const rd_analytic *method, const rd_geometry *geometry, shape object,
                    const char *words);
/* Over the pixels between `from` and `to` times the shape's size from its centre. */
spread spread_within(picture image, shape region, double from, double to);
double core_mean(picture image, shape object);
double largest_difference(picture a, picture b, double radius);
/* Of the values above a tenth of the peak: row, then column. */
void find_centroid(picture image, double centroid[2]);
/* "a,b,c", for a parameter. */
const char *number_list(const double *values, size_t count);
/* The same values on a device that takes the kernels written for GPUs. */
rd_array *as_on_a_gpu(const rd_array *array);
