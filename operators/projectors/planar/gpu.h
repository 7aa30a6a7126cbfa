/* What the host code of the GPU kernels shares. */
#pragma once

#include "operators/projectors/planar/bands.h"
#include "operators/runtime/launch.h"

enum { RD_GPU_STACK_BYTES = 32 /* of one sample of all the slices that share their weights */ };

enum { RD_MATRIX_SLICES = 64 };

/* One run of a kernel over `stacks` of `together` slices, from slice `first` on. */
typedef struct {
    const rd_projection *projection;
    const rd_planar_survey *survey;
    rd_buffer *views, *in, *out;
    double alpha, beta;
    size_t side; /* a group has side x side work-items */
    size_t first, stacks, together;
} rd_gpu_job;

/* The build options of kernels/planar/gpu/common.h, followed by `more`. */
rd_label rd_gpu_options(const rd_gpu_job *job, size_t room, const char *more);
/* The local memory that one group should take, so that several share a compute unit. */
size_t rd_gpu_local_bytes(const rd_projection *projection);
/* Enough groups to keep the device busy. */
size_t rd_gpu_groups_wanted(const rd_projection *projection);
/* The rd_call.work of the job, in either direction. */
double rd_gpu_work(const rd_gpu_job *job);

bool rd_gpu_adjoint_suits(const rd_gpu_job *job);
rd_status rd_gpu_adjoint(const rd_gpu_job *job, rd_error *err);

/* The rays of a scan, shared out among groups. It is filled on first use. */
typedef struct {
    rd_buffer *order, *bundles;
    size_t count, rays;
    bool uses_copy[2]; /* the image as it is, and transposed */
} rd_gpu_bundles;

rd_status rd_gpu_bundles_make(const rd_projection *projection, rd_band_limits limits,
                              rd_gpu_bundles *made, rd_error *err);
bool rd_gpu_forward_suits(const rd_gpu_job *job);
rd_status rd_gpu_forward(const rd_gpu_job *job, rd_gpu_bundles *bundles, rd_error *err);

/* The kernels for matrix units take all the slices. The first of these is about the device and the
 * stack, and the next two about the rays. */
bool rd_gpu_matrix_suits(const rd_projection *projection);
bool rd_gpu_matrix_adjoint_suits(const rd_gpu_job *job);
rd_status rd_gpu_matrix_plan_forward(const rd_gpu_job *job, rd_gpu_bundles *bundles, bool *suits,
                                     rd_error *err);
rd_status rd_gpu_matrix_adjoint(const rd_gpu_job *job, rd_error *err);
rd_status rd_gpu_matrix_forward(const rd_gpu_job *job, const rd_gpu_bundles *bundles,
                                rd_error *err);
