/* Inside the variant for CPUs: explicit vectors, and a block of work for each work-item. */
#pragma once

#include "kernels/planar/cpu/layout.h"
#include "operators/projectors/planar/symmetry.h"
#include "operators/runtime/launch.h"

enum { RD_CPU_DEEP_BYTES = 128 /* of one sample of all the slices of a deep group */ };

typedef struct {
    rd_buffer *groups; /* of rd_planar_view_group */
    size_t count;
    bool uses_copy[2]; /* whether any ray steps through the rows, and through the columns */
    /* Only for the base views of a fold. */
    rd_buffer *members;
    int32_t maps[RD_FOLD_COPIES];
} rd_cpu_views;

/* A part of one application: `groups` times `together` slices from `first` on, as far as there
 * are any. With the views of a fold, it is the `together` copies of one slice. */
typedef struct {
    const rd_projection *projection;
    const rd_planar_survey *survey;
    const rd_cpu_views *views;
    size_t first, groups, together;
    double alpha, beta;
    rd_buffer *in, *out;
} rd_cpu_job;

/* Each `suits` says whether the kernels can do the job's geometry; they need a regular one. */
bool rd_cpu_adjoint_suits(const rd_cpu_job *job);
rd_status rd_cpu_adjoint(const rd_cpu_job *job, rd_error *err);
bool rd_cpu_forward_suits(const rd_cpu_job *job);
rd_status rd_cpu_forward(const rd_cpu_job *job, rd_error *err);
bool rd_cpu_deep_suits(const rd_cpu_job *job, rd_direction direction);
rd_status rd_cpu_deep(const rd_cpu_job *job, rd_direction direction, rd_error *err);

/* The options of kernels/planar/cpu/common.h, and one more. */
rd_label rd_cpu_options(const rd_cpu_job *job, const char *name, int value);
/* Enough work-items for an even load. */
size_t rd_cpu_items_wanted(const rd_cpu_job *job);
/* The rd_call.work of projecting this many slices, in either direction. */
double rd_cpu_work(const rd_cpu_job *job, size_t slices);
/* The views for each work-item of a forward kernel, which has `items_per_view` otherwise. */
size_t rd_cpu_fan_views(const rd_cpu_job *job, size_t items_per_view);
/* The most bins that a pixel meets in a view. */
int rd_cpu_most_taps(const rd_cpu_job *job);
