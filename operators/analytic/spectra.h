/* The first half of every analytic method: detector rows, weighted, padded and transformed, a chunk
 * at a time. A line holds one row of views 2p and 2p + 1 as its real and imaginary parts, so no
 * slice ever mixes with another. */
#pragma once

#include "operators/analytic/filter.h"
#include "operators/analytic/weighting.h"
#include "operators/array/array.h"

typedef struct {
    const rd_geometry *geometry;
    const rd_array *data;
    size_t length;    /* of a line */
    size_t lead;      /* where bin 0 lies in it */
    size_t capacity;  /* lines in a chunk */
    double *response; /* see rd_filter_response */
    rd_weighting weighting;
    rd_buffer *view_weights, *pad_widths, *chunk;
} rd_spectra;

/* Lines first..first + count - 1 of a run of detector rows, numbered pair * rows + row. */
typedef struct {
    size_t first_row, rows, first, count;
} rd_chunk_lines;

/* How many bins past the first, and past the last, the volume's shadow falls. */
void rd_shadow_margins(const rd_geometry *geometry, double margins[2]);
/* The line length at which filtered values are exact that far out. */
size_t rd_spectra_length(const rd_geometry *geometry, size_t margin);
/* The peak size of a chunk, in multiples of the data. */
double rd_spectra_copies(const rd_geometry *geometry, size_t length);

/* `spectra` starts as {0}, and is closed after a failure too. */
rd_status rd_spectra_open(const rd_geometry *geometry, const rd_settings *settings,
                          const rd_array *data, size_t length, rd_report *report,
                          rd_spectra *spectra, rd_error *err);
void rd_spectra_close(rd_spectra *spectra);
/* Moves on to the next chunk, from a `first` and `count` of 0; false after the last. */
bool rd_spectra_next(const rd_spectra *spectra, rd_chunk_lines *lines);
/* Fills the chunk. */
rd_status rd_spectra_compute(rd_spectra *spectra, const rd_chunk_lines *lines, rd_error *err);
