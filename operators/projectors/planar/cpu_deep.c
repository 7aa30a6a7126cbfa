/* Launches kernels/planar/cpu/deep.cl. */
#include "operators/projectors/planar/cpu.h"

#include <math.h>

/* The input of one group of slices, and its interleaved copy. Counts are in samples. */
typedef struct {
    size_t lines, length, line_stride, slice_stride;
    size_t margin, pitch, padded_lines;
} interleaving;

static size_t most_pixels_in_a_line(const rd_cpu_job *job) {
    if (job->projection->weights == RD_WEIGHTS_JOSEPH)
        return 2;
    const double half_width =
        job->survey->pixels_per_bin / (M_SQRT1_2 - job->survey->radians_per_bin);
    return (size_t)fmax(2, ceil(2 * half_width));
}

static interleaving interleaving_for(const rd_cpu_job *job, rd_direction direction) {
    const rd_geometry *g = job->projection->geometry;
    interleaving p = {g->views, g->bins, g->depth * g->bins, g->bins, 0, 0, 0};
    if (direction == RD_FORWARD)
        p = (interleaving){g->height, g->width, g->width, g->height * g->width, 0, 0, 0};
    p.margin = rd_round_up(
        direction == RD_FORWARD ? most_pixels_in_a_line(job) : (size_t)rd_cpu_most_taps(job), 2);
    p.pitch = (p.length + 2 * p.margin) | 1; /* odd, so that lines spread over the whole cache */
    p.padded_lines = p.lines + (direction == RD_FORWARD ? 2 * p.margin : 0);
    return p;
}

static size_t bytes_of(const rd_cpu_job *job, const interleaving *p) {
    return p->padded_lines * p->pitch * job->together * rd_dtype_size(job->projection->dtype);
}

bool rd_cpu_deep_suits(const rd_cpu_job *job, rd_direction direction) {
    const interleaving p = interleaving_for(job, direction);
    const size_t lines_in_reach = direction == RD_FORWARD ? p.padded_lines : RD_PLANAR_VIEW_GROUP;
    return lines_in_reach * p.pitch * job->together <= INT32_MAX &&
           bytes_of(job, &p) <= rd_queue_info(job->projection->queue)->max_buffer_bytes;
}

static rd_status run_group(const rd_cpu_job *job, rd_direction direction, const interleaving *p,
                           size_t first, rd_buffer *packed, rd_error *err) {
    const rd_geometry *g = job->projection->geometry;
    const rd_dtype dtype = job->projection->dtype;
    const size_t slices = RD_MIN(job->together, g->depth - first);
    const rd_label options = rd_cpu_options(job, "FORWARD", direction == RD_FORWARD);
    const rd_call interleave = {
        .source = "kernels/planar/cpu/deep.cl",
        .dtype = dtype,
        .options = options.text,
        .kernel = "planar_interleave",
        .global = {p->padded_lines},
        .local = {1},
        RD_ARGS(RD_BUF(job->in), RD_BUF(packed), RD_U64(first * p->slice_stride), RD_U64(p->lines),
                RD_U64(p->length), RD_I32(slices), RD_U64(p->line_stride), RD_U64(p->slice_stride),
                RD_U64(p->pitch), RD_I32(p->margin), RD_BUF(job->views->groups))};
    RD_CHECK(rd_launch(job->projection->queue, &interleave, err));

    const bool is_forward = direction == RD_FORWARD;
    const size_t across = is_forward ? rd_ceil_div(g->bins, RD_PLANAR_DEEP_BINS)
                                     : rd_ceil_div(g->width, RD_PLANAR_DEEP_TILE);
    const size_t band = is_forward ? rd_cpu_fan_views(job, across) : RD_PLANAR_DEEP_TILE;
    const rd_call project = {
        .source = interleave.source,
        .dtype = dtype,
        .options = options.text,
        .kernel = is_forward ? "planar_forward_deep" : "planar_adjoint_deep",
        .global = {across, rd_ceil_div(is_forward ? g->views : g->height, band)},
        .local = {1, 1},
        .work = rd_cpu_work(job, job->together),
        RD_ARGS(RD_BUF(packed), RD_BUF(job->out), RD_BUF(job->views->groups), RD_U64(g->views),
                RD_U64(g->bins), RD_U64(g->depth), RD_U64(g->height), RD_U64(g->width),
                RD_U64(first), RD_I32(slices), RD_U64(p->pitch), RD_I32(p->margin), RD_I32(band),
                RD_REAL(dtype, job->alpha), RD_REAL(dtype, job->beta))};
    return rd_launch(job->projection->queue, &project, err);
}

rd_status rd_cpu_deep(const rd_cpu_job *job, rd_direction direction, rd_error *err) {
    rd_status st = RD_OK;
    const interleaving p = interleaving_for(job, direction);
    rd_buffer *packed = NULL;
    RD_CHECK(rd_buffer_new(job->projection->queue, bytes_of(job, &p), "packed", &packed, err));
    for (size_t group = 0; group < job->groups; group++)
        RD_TRY(run_group(job, direction, &p, job->first + group * job->together, packed, err));
done:
    rd_buffer_release(packed);
    return st;
}
