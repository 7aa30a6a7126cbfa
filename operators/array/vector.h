/* Arithmetic on float32 and float64 arrays. Operands have the same type and count. */
#pragma once

#include "operators/array/array.h"

typedef struct {
    double min, max, sum; /* of the finite samples */
    size_t not_finite;
} rd_statistics;

rd_status rd_array_fill(rd_array *array, double value, rd_error *err);
/* Uniform between -1 and 1, and the same each time. */
rd_status rd_array_fill_noise(rd_array *array, rd_error *err);
/* y = alpha * x + beta * y; when beta is 0, y is not read. x may be y. */
rd_status rd_array_axpby(double alpha, const rd_array *x, double beta, rd_array *y, rd_error *err);
/* y *= x, sample by sample. */
rd_status rd_array_multiply(rd_array *y, const rd_array *x, rd_error *err);
/* y = alpha * x * factor + beta * y, sample by sample; when beta is 0, y is not read. */
rd_status rd_array_weighted_axpby(double alpha, const rd_array *x, const rd_array *factor,
                                  double beta, rd_array *y, rd_error *err);
rd_status rd_array_clamp(rd_array *array, double low, double high, rd_error *err);
rd_status rd_array_dot(const rd_array *a, const rd_array *b, double *dot, rd_error *err);
rd_status rd_array_statistics(const rd_array *array, rd_statistics *out, rd_error *err);
