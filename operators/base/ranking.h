/* Order statistics on the host. */
#pragma once

#include "operators/base/error.h"

#include <stdint.h>

/* Sorts in rising order. No value may be NaN. */
void rd_sort(double *values, size_t count);
/* The indices that would sort `values`; equal values keep their order, as all do when `values` is
 * NULL. The caller frees *order. */
rd_status rd_sort_order(const double *values, size_t count, uint64_t **order, rd_error *err);
