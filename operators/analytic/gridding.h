/* The tables for Fourier gridding. A view's spectrum lies on a spoke through the origin of the
 * image's spectrum; a small kernel spreads it onto a grid, of which a real image needs one half. */
#pragma once

#include "operators/geometry/geometry.h"
#include "operators/runtime/buffer.h"

enum { RD_GRID_TAPS = 5 }; /* the kernel's width in cells, as in kernels/fourier/gridding.h */

typedef struct {
    size_t width, height; /* of the whole grid, which is also the period of the image */
    size_t length;        /* of a transformed row */
    size_t samples;       /* kept on each spoke */
} rd_grid_sizes;

typedef struct {
    rd_buffer *spokes;     /* sorted by direction */
    rd_buffer *placements; /* each view's spoke, phase and band limit */
    rd_buffer *lookup;     /* on a GPU the first spoke of each direction, else the kernel's taps */
    rd_buffer *correction; /* undoes the kernel's shading: for each column, then each row */
} rd_gridding;

/* Rows that are to be filtered need more padding. */
rd_status rd_grid_sizes_choose(const rd_geometry *geometry, bool filters, rd_grid_sizes *sizes,
                               rd_error *err);
/* `lead` is where bin 0 lies in a transformed row. `gridding` starts as {0}, and is closed after a
 * failure too. */
rd_status rd_gridding_open(rd_queue *queue, const rd_geometry *geometry, const rd_grid_sizes *sizes,
                           size_t lead, rd_dtype dtype, rd_gridding *gridding, rd_error *err);
void rd_gridding_close(rd_gridding *gridding);
