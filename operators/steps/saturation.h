/* Flats that overflowed the detector. */
#pragma once

#include <stddef.h>

/* Replaces each run of infinite values in a row by the bell curve that its two flanks lie on, or by
 * NaN where they show none. */
void rd_fill_saturated(double *row, size_t bins);
