/* Sizes and launches kernels/planar/gpu/forward.cl. */
#include "operators/projectors/planar/bands.h"
#include "operators/projectors/planar/gpu.h"

#include <stdio.h>

enum {
    MOST_RAYS = 4,         /* for each work-item */
    MOST_STACKED_RAYS = 2, /* whose sums take many registers */
    FEWEST_LINES = 4,      /* of the widest band, at a time */
    WAVES = 16             /* of groups in one launch, so that its tail matters little */
};

static size_t room_of(const rd_projection *projection, size_t together) {
    return rd_gpu_local_bytes(projection) / (together * rd_dtype_size(projection->dtype));
}

/* Stacks and lone slices use the same bundles. */
static size_t widest_band(const rd_projection *projection) {
    const size_t room = rd_gpu_local_bytes(projection) / RD_GPU_STACK_BYTES;
    return RD_MIN(room / FEWEST_LINES, RD_PLANAR_WRAP - 1);
}

bool rd_gpu_forward_suits(const rd_gpu_job *job) {
    return rd_band_least_width(job->projection, job->survey) <=
           (double)widest_band(job->projection);
}

/* Fewer rays, where bins are much wider than pixels or the device would be idle. */
static size_t rays_of(const rd_gpu_job *job, size_t views_at_once) {
    const rd_geometry *g = job->projection->geometry;
    const size_t rows = rd_ceil_div(g->views, views_at_once) * job->stacks;
    size_t rays = job->together > 1 ? MOST_STACKED_RAYS : MOST_RAYS;
    for (; rays > 1; rays /= 2) {
        const size_t bins = rays * RD_PLANAR_ABREAST;
        if (rows * rd_ceil_div(g->bins, bins) >= rd_gpu_groups_wanted(job->projection) &&
            2 * (double)bins * job->survey->pixels_per_bin <= (double)widest_band(job->projection))
            break;
    }
    return rays;
}

rd_status rd_gpu_bundles_make(const rd_projection *projection, rd_band_limits limits,
                              rd_gpu_bundles *made, rd_error *err) {
    rd_status st = RD_OK;
    rd_bands bands = {0};
    rd_buffer *order = NULL;
    RD_TRY(rd_bands_plan(projection, limits, &bands, err));
    RD_TRY(rd_buffer_new_table(projection->queue, bands.order,
                               projection->geometry->views * sizeof *bands.order, "order", &order,
                               err));
    RD_TRY(rd_buffer_new_table(projection->queue, bands.bundles,
                               bands.count * sizeof *bands.bundles, "bundles", &made->bundles,
                               err));
    made->order = rd_buffer_retain(order);
    made->count = bands.count;
    for (size_t i = 0; i < bands.count; i++)
        made->uses_copy[bands.bundles[i].transposed] = true;
done:
    rd_buffer_release(order);
    free(bands.bundles);
    free(bands.order);
    return st;
}

static int copies_of(const rd_gpu_bundles *bundles) {
    return bundles->uses_copy[0] + bundles->uses_copy[1];
}

static rd_status project(const rd_gpu_job *job, const rd_gpu_bundles *bundles, rd_buffer *packed,
                         rd_error *err) {
    const rd_projection *projection = job->projection;
    const rd_geometry *g = projection->geometry;
    const rd_dtype dtype = projection->dtype;
    const int copies = copies_of(bundles);
    char rays[40];
    snprintf(rays, sizeof rays, "-DRAYS=%d", (int)bundles->rays);
    const rd_label options = rd_gpu_options(job, room_of(projection, job->together), rays);
    const char *source = "kernels/planar/gpu/forward.cl";

    for (int transposed = 0; transposed < 2; transposed++) {
        const rd_call pack = {.source = source,
                              .dtype = dtype,
                              .options = options.text,
                              .kernel = "planar_pack",
                              .global = {transposed ? g->height : g->width,
                                         transposed ? g->width : g->height, job->stacks},
                              .local = {8, 8, 1},
                              RD_ARGS(RD_BUF(job->in), RD_BUF(packed), RD_U64(g->depth),
                                      RD_U64(g->height), RD_U64(g->width), RD_U64(job->first),
                                      RD_I32(copies), RD_I32(RD_MIN(transposed, copies - 1)),
                                      RD_I32(transposed))};
        if (bundles->uses_copy[transposed])
            RD_CHECK(rd_launch(projection->queue, &pack, err));
    }
    const rd_call call = {.source = source,
                          .dtype = dtype,
                          .options = options.text,
                          .kernel = "planar_forward_bands",
                          .groups = {bundles->count, job->stacks},
                          .local = {job->side * job->side, 1},
                          .work = rd_gpu_work(job),
                          RD_ARGS(RD_BUF(packed), RD_BUF(job->out), RD_BUF(job->views),
                                  RD_BUF(bundles->order), RD_BUF(bundles->bundles), RD_U64(g->bins),
                                  RD_U64(g->depth), RD_U64(g->height), RD_U64(g->width),
                                  RD_U64(job->first), RD_I32(copies), RD_REAL(dtype, job->alpha),
                                  RD_REAL(dtype, job->beta))};
    return rd_launch(projection->queue, &call, err);
}

rd_status rd_gpu_forward(const rd_gpu_job *job, rd_gpu_bundles *bundles, rd_error *err) {
    const rd_projection *projection = job->projection;
    const rd_geometry *g = projection->geometry;
    if (!bundles->order) {
        const size_t views = job->side * job->side / RD_PLANAR_ABREAST;
        bundles->rays = rays_of(job, views);
        RD_CHECK(rd_gpu_bundles_make(
            projection,
            (rd_band_limits){views, bundles->rays * RD_PLANAR_ABREAST, widest_band(projection)},
            bundles, err));
    }

    const size_t stack_bytes = (size_t)copies_of(bundles) * g->height * g->width * job->together *
                               rd_dtype_size(projection->dtype);
    const size_t fitting = rd_queue_info(projection->queue)->max_buffer_bytes / 8 / stack_bytes;
    const size_t wanted = rd_ceil_div(WAVES * rd_gpu_groups_wanted(projection), bundles->count);
    const size_t at_once = RD_MAX(RD_MIN(RD_MIN(wanted, fitting), job->stacks), 1);
    rd_buffer *packed = NULL;
    rd_status st = rd_buffer_new(projection->queue, at_once * stack_bytes, "packed", &packed, err);
    rd_gpu_job part = *job;
    for (size_t done = 0; st == RD_OK && done < job->stacks; done += at_once) {
        part.first = job->first + done * job->together;
        part.stacks = RD_MIN(at_once, job->stacks - done);
        st = project(&part, bundles, packed, err);
    }
    rd_buffer_release(packed);
    return st;
}
