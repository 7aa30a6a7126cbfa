/* Launches kernels/planar/cpu/adjoint.cl. */
#include "operators/projectors/planar/cpu.h"

#include <math.h>

enum { MOST_ITEM_WORK = 1 << 27 }; /* pixels times views: no launch is shorter than a work-item */

/* The largest tile whose bins fit on the stage; 0 if there is none. */
static size_t largest_tile(const rd_cpu_job *job) {
    const double density = job->survey->bins_per_pixel;
    for (size_t side = RD_PLANAR_TILE; side >= RD_PLANAR_PATCH; side /= 2)
        if ((M_SQRT2 * (double)side + 2) * density + 6 + RD_PLANAR_OVERREAD <= RD_PLANAR_STAGE)
            return side;
    return 0;
}

bool rd_cpu_adjoint_suits(const rd_cpu_job *job) {
    return largest_tile(job) > 0;
}

/* How many vectors hold the bins that a patch meets; 0 for more than can be picked from. With
 * narrower vectors than these, the patch is smaller in step. */
static int patch_windows(const rd_cpu_job *job) {
    const double extent = M_SQRT2 * (RD_PLANAR_PATCH - 1) * job->survey->bins_per_pixel + 1.25;
    for (int windows = 1; windows <= 4; windows *= 2)
        if (extent <= 16 * windows)
            return windows;
    return 0;
}

static rd_status launch_tiles(const rd_cpu_job *job, rd_error *err) {
    const rd_geometry *g = job->projection->geometry;
    const rd_dtype dtype = job->projection->dtype;
    size_t side = largest_tile(job);
    while (side > 2 * (size_t)RD_PLANAR_PATCH &&
           rd_ceil_div(g->width, side) * rd_ceil_div(g->height, side) * job->groups <
               rd_cpu_items_wanted(job))
        side /= 2;
    while (side > RD_PLANAR_PATCH &&
           side * side * job->together * job->views->count > MOST_ITEM_WORK)
        side /= 2;
    const rd_label options = rd_cpu_options(job, "WINDOWS", patch_windows(job));
    const rd_call call = {
        .source = "kernels/planar/cpu/adjoint.cl",
        .dtype = dtype,
        .options = options.text,
        .kernel = "planar_adjoint_tiles",
        .global = {rd_ceil_div(g->width, side), rd_ceil_div(g->height, side), job->groups},
        .local = {1, 1, 1},
        .work = rd_cpu_work(job, job->groups * job->together),
        RD_ARGS(RD_BUF(job->in), RD_BUF(job->out), RD_BUF(job->views->groups),
                RD_BUF(job->views->members), RD_U64(job->views->count), RD_U64(g->bins),
                RD_U64(g->depth), RD_U64(g->height), RD_U64(g->width), RD_U64(job->first),
                RD_I32(side), RD_REAL(dtype, job->survey->bins_per_pixel),
                RD_I32(rd_cpu_most_taps(job)), RD_REAL(dtype, job->alpha),
                RD_REAL(dtype, job->beta))};
    return rd_launch(job->projection->queue, &call, err);
}

static rd_status unfold(const rd_cpu_job *job, rd_buffer *copies, rd_error *err) {
    const size_t side = job->projection->geometry->width;
    const rd_dtype dtype = job->projection->dtype;
    const rd_label options = rd_cpu_options(job, "WINDOWS", patch_windows(job));
    const rd_call call = {.source = "kernels/planar/cpu/adjoint.cl",
                          .dtype = dtype,
                          .options = options.text,
                          .kernel = "planar_unfold",
                          .global = {rd_ceil_div(side, RD_PLANAR_BLOCK)},
                          .local = {1},
                          RD_ARGS(RD_BUF(copies), RD_BUF(job->out), RD_U64(side),
                                  RD_U64(job->first), RD_BITS(job->views->maps),
                                  RD_REAL(dtype, job->alpha), RD_REAL(dtype, job->beta))};
    return rd_launch(job->projection->queue, &call, err);
}

rd_status rd_cpu_adjoint(const rd_cpu_job *job, rd_error *err) {
    if (!job->views->members)
        return launch_tiles(job, err);
    rd_status st = RD_OK;
    const rd_geometry *g = job->projection->geometry;
    const rd_space copies = rd_space3(job->projection->dtype, job->together, g->height, g->width);
    rd_cpu_job folded = *job;
    folded.alpha = 1;
    folded.beta = 0;
    RD_CHECK(
        rd_buffer_new(job->projection->queue, rd_space_bytes(&copies), "folded", &folded.out, err));
    RD_TRY(launch_tiles(&folded, err));
    RD_TRY(unfold(job, folded.out, err));
done:
    rd_buffer_release(folded.out);
    return st;
}
