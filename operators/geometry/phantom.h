/* The Shepp-Logan head phantom, with the higher contrast of Toft (1996): values from 0 to 1. */
#pragma once

#include <stddef.h>

/* Fills rows first_row..first_row + rows - 1 of one slice. A depth of 1 gives the 2-D phantom. */
void rd_phantom_rows(const size_t size[3], size_t slice, size_t first_row, size_t rows,
                     float *pixels);

static inline void rd_phantom(size_t height, size_t width, float *pixels) {
    rd_phantom_rows((const size_t[3]){1, height, width}, 0, 0, height, pixels);
}
