/* Iterative solvers of A x = b. They see an operator and arrays, and know no geometry.
 * All but CGLS take their step sizes from A's row and column sums, so A has no negative entries. */
#pragma once

#include "operators/array/sweep.h"
#include "operators/base/monitor.h"
#include "operators/base/param.h"
#include "operators/base/report.h"
#include "operators/linop/op.h"
#include "operators/solvers/resumption.h"

typedef struct {
    rd_op *op;
    const rd_array *data;
    const rd_array *weights; /* of each datum, 0 to leave it out; or NULL */
    rd_array *image;         /* takes the result */
    bool has_start;          /* the image holds the starting values */
    /* Index k of the image's first axis and of the data's second make a problem of their own, with
     * its own step sizes and stopping test. */
    bool separable;
    const rd_settings *settings;
    const rd_monitor *monitor;
    rd_report *report;
    const rd_array *mask, *min, *max; /* shaped as the image; each may be NULL */
    double slice_spacing;             /* in pixels, unless the settings give it; 0 counts as 1 */
    const rd_array *resume;           /* a checkpoint, or NULL */
    rd_array **checkpoint; /* NULL, or takes the state at the end, for the caller to free */
    const rd_resumption *resumption; /* or NULL */
    /* Where `op` and `data` stand in for a costlier problem: its own, for measuring the noise. */
    rd_op *exact_op;
    const rd_array *exact_data;
    double pixel_size, axis[2]; /* for an `outline`: the column and the row where x and y are 0 */
} rd_problem;

typedef struct rd_run rd_run;

/* The half-axis a, which is 0 for no ellipse, is `angle` degrees from x towards y. */
typedef struct {
    double x, y, a, b, angle;
} rd_ellipse;

/* Every solver's own parameters; its table has rows for those that it takes. */
typedef struct {
    int iterations, subsets, tv_dimensions, prior;
    double relaxation, lambda, smoothing, slice_spacing, direction, anisotropy;
    rd_numbers outline; /* rd_solver_read moves it into `ellipse` */
    rd_ellipse ellipse; /* a solver gets it in columns and rows */
} rd_solver_options;

typedef struct {
    rd_param_group params;
    const char *kernels; /* the source of its element-wise steps */
    /* Scratch arrays at the peak, in multiples of the data and of the image. */
    double data_copies, image_copies;
    double (*extra_images)(const rd_solver_options *options); /* optional: further copies */
    /* Optional: whether these options tie the slices of a separable problem together. */
    bool (*couples_slices)(const rd_solver_options *options);
    int warm_up; /* iterations in which a given start hardly moves, however far from the minimum */
    size_t state_size;
    rd_status (*begin)(rd_run *run, void *state, rd_error *err);
    /* One iteration, which also fills the run's tallies. */
    rd_status (*step)(rd_run *run, void *state, rd_error *err);
    rd_status (*end)(rd_run *run, rd_error *err); /* optional: adds to the report */
} rd_solver;

extern const rd_solver rd_landweber, rd_sirt, rd_sart, rd_cgls, rd_mlem, rd_fista, rd_tv;

/* The parameters that all solvers share. */
typedef struct {
    double tolerance, min, max;
    const char *start, *mask, *resume;
    int noise;
} rd_iteration_options;

extern const rd_param_group rd_iteration_params;

/* Reads both groups, and refuses values that contradict each other. Absent bounds are infinite. */
rd_status rd_solver_read(const rd_solver *solver, const rd_settings *settings,
                         rd_iteration_options *shared, rd_solver_options *own, rd_error *err);

static inline bool rd_solver_couples_slices(const rd_solver *solver, const rd_solver_options *own) {
    return solver->couples_slices && solver->couples_slices(own);
}

/* Reports the series "residual" and "objective", and "iterations". */
rd_status rd_solve(const rd_solver *solver, const rd_problem *problem, rd_error *err);
