/* How a set of angles, in any order and with repeats, covers a circle. */
#pragma once

#include "operators/base/error.h"

typedef struct {
    size_t wedges;  /* gaps that are missing data, not just coarse steps */
    double covered; /* the sum of the weights */
    double start;   /* where the views begin, past the widest wedge */
} rd_coverage;

/* Each angle's weight reaches halfway to its neighbours, modulo `period`, and repeats share theirs.
 * A wedge goes to no one; a gap of up to `bridge` is never one. All are in radians. */
rd_status rd_cover(const double *angles, size_t count, double period, double bridge,
                   double *weights, rd_coverage *coverage, rd_error *err);
/* Into [0, period). */
double rd_wrap_angle(double angle, double period);
