/* Raw scans for the tests of preparation. All is freed when the test ends. */
#pragma once

#include "operators/examine/center/center.h"
#include "operators/steps/preparation.h"
#include "operators/steps/window.h"
#include "tests/support/fixtures.h"

typedef struct {
    const rd_geometry *geometry;
    const rd_array *data, *flats, *darks;
    size_t flats_before;
} test_scan;

typedef struct {
    rd_array *array;
    double *values;
    rd_report *report;
} test_prepared;

rd_status test_plan_steps(const test_scan *scan, const char *words, rd_preparation **out);
rd_center test_find_center(const rd_geometry *g, const rd_array *data);
/* Prepares all rows, `slab_rows` at a time, or at once for 0. */
test_prepared test_prepare(const test_scan *scan, const char *words, rd_dtype dtype,
                           size_t slab_rows);
rd_array *test_counts(rd_space space, const double *values); /* as uint16 */
double *test_filled(size_t count, double value);
/* The reported number, or NaN. */
double test_fact(const test_prepared *prepared, const char *key);
bool test_warned(const test_prepared *prepared, const char *words);
double test_largest_difference(const double *a, const double *b, size_t count);

/* Adds the exact line integrals of a disc to each row of a parallel or fan-beam scan. */
void test_add_disc(const rd_geometry *g, double x, double y, double radius, double value,
                   double *projections);
