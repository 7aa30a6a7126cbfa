/* Work on the columns of sinograms, held as [rows][bins][views] so that each is contiguous. */
#pragma once

#include "operators/steps/launching.h"

/* Sorts each column in place. *origins gets the view of each sample; on failure too, the caller
 * releases it. */
rd_status rd_columns_sort(rd_array *columns, rd_buffer **origins, rd_error *err);
/* Returns sorted samples to their views. */
rd_status rd_columns_unsort(const rd_array *sorted, rd_buffer *origins, rd_array *out,
                            rd_error *err);
/* The median of `window` neighbouring bins, an odd number. On failure too, the caller frees
 * *out. */
rd_status rd_columns_median(const rd_array *in, int window, rd_array **out, rd_error *err);

/* Each array is [rows][bins]. */
typedef struct {
    size_t rows, bins;
    double *measures; /* which give a row's usual spread */
    double *suspects; /* which are held against it */
    double ratio;     /* by which an outlier exceeds the spread */
    uint8_t *marks;   /* zeroed */
} rd_outliers;

/* Marks the runs of suspects that lie abruptly far off their row's spread, and the bins beside
 * them. Neither end of a row is marked, and nor is a row with over a third of such bins. */
rd_status rd_mark_outliers(rd_outliers *search, rd_error *err);
