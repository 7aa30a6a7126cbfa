/* Linear least squares with a few terms. */
#pragma once

#include "operators/base/error.h"

enum { RD_MOST_TERMS = 8 };

/* Start it with `terms` alone. */
typedef struct {
    size_t terms;
    double normal[RD_MOST_TERMS][RD_MOST_TERMS], right[RD_MOST_TERMS];
    double squares, weight; /* of the values */
} rd_fit;

void rd_fit_add(rd_fit *fit, const double *basis, double value, double weight);
/* False when the terms cannot be told apart. */
bool rd_fit_solve(const rd_fit *fit, double *coefficients);
/* The weighted mean square of what those coefficients leave. */
double rd_fit_misfit(const rd_fit *fit, const double *coefficients);
