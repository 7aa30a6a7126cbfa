/* The way between spokes and images, a batch of slices at a time. The half grid is [across][down].
 * It is transformed down; then only the image's rows are transformed across, two to a complex line.
 */
#pragma once

#include "operators/analytic/device.h"
#include "operators/analytic/gridding.h"

typedef struct {
    rd_queue *queue;
    rd_dtype dtype;
    const rd_geometry *geometry;
    rd_grid_sizes sizes;
    size_t batch;
    rd_gridding tables;
    rd_buffer *gains; /* for each sample of a spoke */
    rd_buffer *lines; /* the spokes' samples, or the image's rows */
    rd_buffer *cells;
    size_t first_slice, slices; /* of the present batch */
} rd_grid;

/* The peak size of its buffers, in multiples of the volume. */
double rd_grid_copies(const rd_geometry *geometry, const rd_grid_sizes *sizes);
/* Start with the first four members. It is closed after a failure too. */
rd_status rd_grid_open(rd_grid *grid, size_t lead, const double *gains, rd_error *err);
void rd_grid_close(rd_grid *grid);
/* Moves on to the next batch; false, and back to the start, after the last. */
bool rd_grid_next(rd_grid *grid);

/* `spectra` holds `count` of the batch's lines, from `first` on, laid out as in spectra.h. */
rd_status rd_grid_take_spectra(rd_grid *grid, rd_buffer *spectra, size_t first, size_t count,
                               rd_error *err);
rd_status rd_grid_give_images(rd_grid *grid, rd_array *volume, rd_error *err);
/* Their transposes. */
rd_status rd_grid_take_images(rd_grid *grid, const rd_array *volume, rd_error *err);
rd_status rd_grid_give_spectra(rd_grid *grid, rd_buffer *spectra, rd_error *err);
