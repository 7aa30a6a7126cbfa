/* Sizes and launches kernels/planar/gpu/adjoint.cl. */
#include "kernels/planar/gpu/layout.h"
#include "operators/projectors/planar/gpu.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    size_t patch, repeat;
    size_t room, pitch; /* in samples: all of local memory, and one view's share */
} tiling;

static size_t tile_side(const rd_gpu_job *job, const tiling *t) {
    return job->side * t->patch * t->repeat;
}

static size_t tile_count(const rd_gpu_job *job, const tiling *t) {
    const rd_geometry *g = job->projection->geometry;
    return rd_ceil_div(g->height, tile_side(job, t)) * rd_ceil_div(g->width, tile_side(job, t));
}

/* A bound on sight.count. */
static size_t bins_met(const rd_gpu_job *job, const tiling *t) {
    const double rate = job->survey->bins_per_pixel;
    const double diagonal = M_SQRT2 * (double)(tile_side(job, t) - 1);
    return (size_t)fmin(ceil((diagonal + 2) * rate + 2 * fmax(rate, 1)) + 4, 1e9);
}

static size_t room_of(const rd_gpu_job *job) {
    const rd_projection *projection = job->projection;
    const size_t real = rd_dtype_size(projection->dtype);
    const size_t sights = (size_t)RD_PLANAR_SIGHTS * RD_PLANAR_SIGHT_REALS * real + 64;
    const size_t bytes = rd_gpu_local_bytes(projection);
    const bool has_bin_widths =
        projection->geometry->divergent && projection->weights == RD_WEIGHTS_JOSEPH;
    return bytes > sights ? (bytes - sights) / ((job->together + has_bin_widths) * real) : 0;
}

/* The largest tile that leaves no compute unit idle and lets a few views fit; else the smallest. */
static tiling tiling_of(const rd_gpu_job *job) {
    /* Pixels that are much larger than bins share none. */
    const bool shares_bins = job->survey->bins_per_pixel < 2;
    tiling t = {.patch = shares_bins ? 2 : 1, .room = room_of(job)};
    t.repeat = (job->together > 1 ? 2 : 4) / t.patch;
    while (t.patch * t.repeat > 1 &&
           (tile_count(job, &t) * job->stacks < rd_gpu_groups_wanted(job->projection) ||
            4 * bins_met(job, &t) > t.room)) {
        if (t.repeat > 1)
            t.repeat /= 2;
        else
            t.patch = 1;
    }
    t.pitch = bins_met(job, &t);
    return t;
}

bool rd_gpu_adjoint_suits(const rd_gpu_job *job) {
    return bins_met(job, &(tiling){.patch = 1, .repeat = 1}) <= room_of(job);
}

rd_status rd_gpu_adjoint(const rd_gpu_job *job, rd_error *err) {
    const rd_geometry *g = job->projection->geometry;
    const rd_dtype dtype = job->projection->dtype;
    const tiling t = tiling_of(job);
    const size_t group = job->side * job->side;
    const size_t copied_at_once = group / RD_PLANAR_COPIERS;
    size_t staged = RD_MIN(t.room / t.pitch, RD_MIN(group, RD_PLANAR_SIGHTS));
    if (staged > copied_at_once)
        staged -= staged % copied_at_once;

    char sizes[40];
    snprintf(sizes, sizeof sizes, "-DPATCH=%d -DREPEAT=%d", (int)t.patch, (int)t.repeat);
    const rd_label options = rd_gpu_options(job, t.room, sizes);
    const rd_call call = {.source = "kernels/planar/gpu/adjoint.cl",
                          .dtype = dtype,
                          .options = options.text,
                          .kernel = "planar_adjoint_tiles",
                          .groups = {tile_count(job, &t), job->stacks},
                          .local = {group, 1},
                          .work = rd_gpu_work(job),
                          RD_ARGS(RD_BUF(job->in), RD_BUF(job->out), RD_BUF(job->views),
                                  RD_U64(g->views), RD_U64(g->bins), RD_U64(g->depth),
                                  RD_U64(g->height), RD_U64(g->width), RD_U64(job->first),
                                  RD_I32(t.pitch), RD_I32(staged), RD_REAL(dtype, job->alpha),
                                  RD_REAL(dtype, job->beta))};
    return rd_launch(job->projection->queue, &call, err);
}
