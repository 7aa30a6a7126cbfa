#include "operators/steps/saturation.h"

#include "operators/base/fit.h"

#include <math.h>

enum { NARROWEST_FLANK = 4 };

static void fill_run(double *row, size_t bins, size_t first, size_t end) {
    const size_t flank = RD_MAX((end - first) / 2, (size_t)NARROWEST_FLANK);
    const double middle = (double)(first + end - 1) / 2;
    rd_fit fit = {.terms = first > 0 && end < bins ? 3 : 2};
    for (size_t bin = first - RD_MIN(first, flank); bin < RD_MIN(end + flank, bins); bin++) {
        const double x = ((double)bin - middle) / (double)flank;
        if (isfinite(row[bin]) && row[bin] > 0)
            rd_fit_add(&fit, (const double[]){1, x, x * x}, log(row[bin]), 1);
    }
    double c[3] = {0, 0, 0};
    const bool solved = rd_fit_solve(&fit, c);
    for (size_t bin = first; bin < end; bin++) {
        const double x = ((double)bin - middle) / (double)flank;
        row[bin] = solved ? exp(c[0] + x * (c[1] + x * c[2])) : NAN;
    }
}

void rd_fill_saturated(double *row, size_t bins) {
    for (size_t first = 0, end = 0; first < bins; first = end = RD_MAX(end, first + 1)) {
        while (end < bins && row[end] == INFINITY)
            end++;
        if (end > first)
            fill_run(row, bins, first, end);
    }
}
