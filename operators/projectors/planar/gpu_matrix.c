/* Launches kernels/planar/gpu/matrix.cl. */
#include "operators/projectors/planar/gpu.h"

#include <stdio.h>

#define KERNELS "kernels/planar/gpu/matrix.cl"
/* As in the kernels. */
enum { GROUP = 256, TILE_X = 32, TILE_Y = 16, PEAK_VIEWS = 16, PACKED_BINS = 32 };
/* A thinner stack is quicker in full precision. */
enum { FEWEST_SLICES = 24 };
/* In bins: the widest pixels whose patch meets only 8, and whose tile meets only 40. */
static const double WIDEST_PIXEL = 1.27, NARROW_PIXEL = 1.01;

bool rd_gpu_matrix_suits(const rd_projection *projection) {
    const rd_geometry *g = projection->geometry;
    return rd_queue_info(projection->queue)->has_matrix_units && projection->dtype == RD_FLOAT32 &&
           g->planar && !g->divergent && g->depth >= FEWEST_SLICES &&
           rd_planar_survey_of(g, 0).bins_per_pixel <= WIDEST_PIXEL;
}

rd_status rd_gpu_matrix_adjoint(const rd_gpu_job *job, rd_error *err) {
    rd_queue *queue = job->projection->queue;
    const rd_geometry *g = job->projection->geometry;
    const bool is_narrow = job->survey->bins_per_pixel <= NARROW_PIXEL;
    const size_t window = is_narrow ? 40 : 48, staged = is_narrow ? 4 : 2;
    const size_t views = rd_round_up(g->views, staged), bins = g->bins + 2 * window;
    const size_t stacks = rd_ceil_div(g->depth, RD_MATRIX_SLICES);
    rd_label options;
    snprintf(options.text, sizeof options.text,
             "-DWEIGHTS=%d -DCOORD=double -DWINDOW=%zu -DSTAGED=%zu", (int)job->projection->weights,
             window, staged);
    rd_status st = RD_OK;
    rd_buffer *peaks = NULL, *packed = NULL;
    RD_TRY(rd_buffer_new(queue, g->depth * sizeof(uint32_t), "peaks", &peaks, err));
    RD_TRY(rd_buffer_new(queue, stacks * views * bins * RD_MATRIX_SLICES * sizeof(uint16_t),
                         "halves", &packed, err));
    RD_TRY(rd_buffer_zero(queue, peaks, err));
    RD_TRY(rd_launch(queue,
                     &(rd_call){KERNELS, RD_FLOAT32, options.text, .kernel = "find_peaks",
                                .groups = {1, g->depth, PEAK_VIEWS}, .local = {GROUP, 1, 1},
                                RD_ARGS(RD_BUF(job->in), RD_BUF(peaks), RD_U64(g->views),
                                        RD_U64(g->depth), RD_U64(g->bins))},
                     err));
    RD_TRY(rd_launch(
        queue,
        &(rd_call){KERNELS, RD_FLOAT32, options.text, .kernel = "pack_halves",
                   .groups = {rd_ceil_div(bins, PACKED_BINS), views, stacks},
                   .local = {GROUP, 1, 1},
                   RD_ARGS(RD_BUF(job->in), RD_BUF(peaks), RD_BUF(job->views), RD_BUF(packed),
                           RD_U64(g->views), RD_U64(views), RD_U64(g->depth), RD_U64(g->bins))},
        err));
    st = rd_launch(
        queue,
        &(rd_call){
            KERNELS, RD_FLOAT32, options.text, .kernel = "planar_adjoint_matrix",
            .groups = {rd_ceil_div(g->width, TILE_X) * rd_ceil_div(g->height, TILE_Y), stacks},
            .local = {GROUP, 1}, .work = rd_geometry_updates(g),
            RD_ARGS(RD_BUF(packed), RD_BUF(peaks), RD_BUF(job->views), RD_BUF(job->out),
                    RD_I32(g->views), RD_I32(views), RD_I32(g->bins), RD_U64(g->depth),
                    RD_U64(g->height), RD_U64(g->width), RD_F32(job->alpha), RD_F32(job->beta))},
        err);
done:
    rd_buffer_release(packed);
    rd_buffer_release(peaks);
    return st;
}
