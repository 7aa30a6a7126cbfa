/* The ramp filter and its windows. */
#pragma once

#include "operators/base/param.h"

typedef struct {
    int filter, pad;
    double cutoff;
    rd_numbers filter_gains;
    double bins_per_pixel; /* not a parameter; 0 counts as 1 */
} rd_filter_options;

/* The gain at k / length cycles a bin, for k from 0 to length / 2, divided by the length so that it
 * also normalises a pair of transforms. `length` is a multiple of 4. */
void rd_filter_response(const rd_filter_options *options, size_t length, double *response);
/* sin(pi x) / (pi x) */
double rd_sinc(double x);
