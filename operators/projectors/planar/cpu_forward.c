/* Launches kernels/planar/cpu/forward.cl. */
#include "operators/projectors/planar/cpu.h"

enum { PACKED_BYTES = 8 << 20 }; /* slices are packed in batches that stay in the cache */

/* Where the copies of a group of slices lie, in samples: see `sheet` in the kernels. */
typedef struct {
    uint64_t starts[2], pitches[2], size;
} packing;

/* The positions in a bundle of 16 rays must not overflow, and it must open by well under a right
 * angle. Pixel-driven weights narrow as pixels grow, and magnify the positions' rounding. */
bool rd_cpu_forward_suits(const rd_cpu_job *job) {
    if (job->projection->weights == RD_WEIGHTS_PIXEL && job->survey->bins_per_pixel > 16)
        return false;
    return job->survey->pixels_per_bin <= 8 && job->survey->radians_per_bin <= 1.0 / 24;
}

static packing packing_for(const rd_cpu_job *job) {
    const size_t sides[2] = {job->projection->geometry->width, job->projection->geometry->height};
    packing p = {0};
    for (int copy = 0; copy < 2; copy++) {
        /* An odd number of blocks, so that the lines spread over the whole cache. */
        const size_t blocks = rd_ceil_div(RD_PLANAR_OVERREAD + sides[copy], RD_PLANAR_BLOCK) | 1;
        p.pitches[copy] = blocks * RD_PLANAR_BLOCK;
        p.starts[copy] = p.size;
        if (job->views->uses_copy[copy])
            p.size += sides[!copy] * job->together * p.pitches[copy] + RD_PLANAR_OVERREAD;
    }
    return p;
}

static rd_status pack_and_project(const rd_cpu_job *job, const packing *p, rd_buffer *packed,
                                  rd_error *err) {
    const rd_geometry *g = job->projection->geometry;
    const rd_cpu_views *views = job->views;
    const rd_dtype dtype = job->projection->dtype;
    const rd_label options = rd_cpu_options(job, "FORWARD", 1);
    const rd_call pack = {
        .source = "kernels/planar/cpu/forward.cl",
        .dtype = dtype,
        .options = options.text,
        .kernel = "planar_pack",
        .global = {rd_ceil_div(RD_MAX(g->height, g->width), RD_PLANAR_BLOCK),
                   (size_t)views->uses_copy[0] + views->uses_copy[1], job->groups * job->together},
        .local = {1, 1, 1},
        RD_ARGS(RD_BUF(job->in), RD_BUF(packed), RD_U64(views->members ? job->first + 1 : g->depth),
                RD_U64(g->height), RD_U64(g->width), RD_U64(job->first), RD_U64(p->size),
                RD_BITS(p->starts), RD_BITS(p->pitches), RD_I32(!views->uses_copy[0]),
                RD_BITS(views->maps))};
    RD_CHECK(rd_launch(job->projection->queue, &pack, err));

    const size_t fans = rd_ceil_div(g->bins, RD_PLANAR_FAN_BINS);
    const size_t fan_views = rd_cpu_fan_views(job, fans * job->groups);
    const rd_call project = {.source = pack.source,
                             .dtype = dtype,
                             .options = options.text,
                             .kernel = "planar_forward_bundles",
                             .global = {fans, rd_ceil_div(views->count, fan_views), job->groups},
                             .local = {1, 1, 1},
                             .work = rd_cpu_work(job, job->groups * job->together),
                             RD_ARGS(RD_BUF(packed), RD_BUF(job->out), RD_BUF(views->groups),
                                     RD_BUF(views->members), RD_U64(views->count), RD_U64(g->bins),
                                     RD_U64(g->depth), RD_U64(g->height), RD_U64(g->width),
                                     RD_U64(job->first), RD_U64(p->size), RD_BITS(p->starts),
                                     RD_BITS(p->pitches), RD_I32(fan_views),
                                     RD_REAL(dtype, job->alpha), RD_REAL(dtype, job->beta))};
    return rd_launch(job->projection->queue, &project, err);
}

rd_status rd_cpu_forward(const rd_cpu_job *job, rd_error *err) {
    rd_status st = RD_OK;
    const packing p = packing_for(job);
    const size_t group_bytes = p.size * rd_dtype_size(job->projection->dtype);
    const size_t fitting = PACKED_BYTES / RD_MAX(group_bytes, 1);
    const size_t batch = fitting > job->groups ? job->groups : RD_MAX(fitting, 1);
    rd_buffer *packed = NULL;
    RD_CHECK(rd_buffer_new(job->projection->queue, batch * group_bytes, "packed", &packed, err));
    for (size_t group = 0; group < job->groups; group += batch) {
        rd_cpu_job part = *job;
        part.first += group * job->together;
        part.groups = RD_MIN(batch, job->groups - group);
        RD_TRY(pack_and_project(&part, &p, packed, err));
    }
done:
    rd_buffer_release(packed);
    return st;
}
