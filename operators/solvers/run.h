/* What the driver gives a solver. Everything that a solver gets from its run is freed with it. */
#pragma once

#include "operators/array/vector.h"
#include "operators/solvers/solver.h"

/* One of the first four is set. */
typedef struct rd_owned {
    rd_array *array;
    rd_buffer *buffer;
    rd_op *op;
    void *memory;
    struct rd_owned *next;
} rd_owned;

struct rd_run {
    const char *kernels;
    rd_op *op, *exact_op;
    const rd_array *data, *exact_data, *weights;
    rd_array *image;
    bool has_start, is_zero; /* of the image when the solver begins */
    int iterations;          /* done so far, those before a checkpoint included */
    rd_solver_options options;
    double low, high;
    const rd_array *lows, *highs; /* in their place, for each pixel; or NULL */
    rd_report *report;

    /* The problems that are solved side by side are the groups of every sweep. */
    size_t groups;
    bool separable;
    /* After each step: sum = |Ax - b|^2, weighted, and other_sum = the objective's data term. */
    rd_buffer *fit;
    /* Made by a solver whose objective has a second term, which it keeps in `sum`. */
    rd_buffer *penalty;

    rd_totals *totals;         /* room to read one tally */
    rd_owned *owned, *drivers; /* the newest first; from the second on, they are the driver's */
};

#define RD_ITERATIONS(count)                                                                       \
    RD_INT(rd_solver_options, iterations), .fallback = #count, RD_RANGE(1, 1000000),               \
                                           .common = true, .help = "The most passes over the data"
#define RD_RELAXATION                                                                              \
    RD_DOUBLE(rd_solver_options, relaxation),                                                      \
        .fallback = "1", RD_RANGE(0.001, 1.999),                                                   \
        .help = "A factor on the automatic step: above 1 is faster, below 1 is calmer"
#define RD_SOLVER_PARAMS(title, table) .params = {title, table, sizeof(rd_solver_options)}

/* These take over their object, even on failure. */
rd_status rd_run_own_array(rd_run *run, rd_array *array, rd_error *err);
rd_status rd_run_own_op(rd_run *run, rd_op *op, rd_error *err);
rd_status rd_run_own_memory(rd_run *run, void *memory, rd_error *err);
void rd_run_release(rd_run *run);

rd_status rd_run_array(rd_run *run, const rd_array *like, rd_array **out, rd_error *err);
rd_status rd_run_zeros(rd_run *run, const rd_array *like, rd_array **out, rd_error *err);
rd_status rd_run_tally(rd_run *run, rd_buffer **out, rd_error *err);
/* Reads a tally into run->totals. */
rd_status rd_run_read(rd_run *run, rd_buffer *tally, rd_error *err);

/* Kernel arguments in the run's precision. */
#define RD_RUN_REAL(run, x) RD_REAL((run)->image->space.dtype, x)
#define RD_RUN_BOUNDS(run)                                                                         \
    RD_RUN_REAL(run, (run)->low), RD_RUN_REAL(run, (run)->high), rd_array_in((run)->lows),         \
        rd_array_in((run)->highs)

/* Run one of the solver's kernels over the image, or over the data or a subset of it
 * (`pass.over`, if it is set), with a group for each problem. */
rd_status rd_run_on_image(const rd_run *run, rd_sweep_call pass, rd_error *err);
rd_status rd_run_on_data(const rd_run *run, rd_sweep_call pass, rd_error *err);

/* As rd_op_apply_then, with a solver's passes. */
typedef rd_status rd_passes_fn(rd_run *run, void *state, rd_error *err);
rd_status rd_run_apply(rd_run *run, rd_op *op, rd_direction direction, const rd_array *in,
                       rd_array *out, rd_passes_fn *then, void *state, rd_error *err);

/* start.c: what the driver does before the solver begins. */
rd_status rd_run_start(rd_run *run, const rd_problem *problem, bool weighs_by_counts,
                       rd_error *err);

/* A x for the starting image. */
rd_status rd_run_project_start(rd_run *run, rd_array *out, rd_error *err);
/* A tally whose `max` is an upper bound on |A'WA|, for each problem. Overwrites both arrays. */
rd_status rd_run_curvature(rd_run *run, rd_array *like_data, rd_array *like_image, rd_buffer **out,
                           rd_error *err);
