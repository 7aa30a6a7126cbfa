/* A problem cut into interleaved subsets of the data's first axis, for SART and OSEM. */
#pragma once

#include "operators/solvers/run.h"

typedef struct {
    rd_op *op;
    const rd_array *data, *weights;
    rd_array *work;       /* shaped as the data; all subsets share its memory */
    rd_array *ray_scales; /* SART's: 1 / the row sums */
} rd_subset;

typedef struct {
    rd_subset *items; /* in the order of their use */
    size_t count;
    /* For each pixel, the largest weighted column sum of any subset. A step that is divided by it
     * is safe for all of them, and one image serves however many there are. */
    rd_array *coverage;
    rd_array *update; /* scratch, shaped as the image */
} rd_subsets;

#define RD_SUBSETS(count)                                                                          \
    RD_INT(rd_solver_options, subsets),                                                            \
        .fallback = #count, RD_RANGE(1, 1000000),                                                  \
        .help = "Update the image this many times in a pass, each time from a share of the views " \
                "(at least one view); more is faster and noisier"

/* There are fewer than `wanted` if the data has fewer frames. */
rd_status rd_subsets_new(rd_run *run, size_t wanted, rd_subsets *out, rd_error *err);

/* Measures one subset's projection, which is in its `work`, and leaves there what is to be
 * backprojected. `accumulate` is for the run's `fit`. */
typedef rd_status rd_compare_fn(rd_run *run, void *state, size_t index, bool accumulate,
                                rd_error *err);
/* One pass: for each subset, project, compare, backproject, and call `kernel` with the arguments
 * (update, coverage, relaxation, low, high, image). A single subset is compared last instead, so
 * that the fit is the new image's; the solver then compares once before the first pass. */
rd_status rd_subsets_pass(rd_run *run, const rd_subsets *subsets, rd_compare_fn *compare,
                          void *state, const char *kernel, rd_error *err);
