/* Sizes and launches the kernels of kernels/planar/gpu/matrix.h. */
#include "kernels/planar/gpu/layout.h"
#include "operators/projectors/planar/gpu.h"

#include <stdio.h>

/* As in the kernels. */
enum {
    GROUP = 256,
    TILE_X = 32,
    TILE_Y = 16,
    PEAK_LINES = 64,
    PACKED = 32,
    BUNDLE_VIEWS = 16,
    BUNDLE_BINS = 32,
    MOST_PIXELS = 1 << 28 /* that the forward can count in 32 bits */
};
/* A thinner stack is quicker in full precision. */
enum { FEWEST_SLICES = 24 };
/* In bins: the widest pixels whose patch meets only 8, whose tile meets only 40, and whose tile's
 * window in a fan fits local memory. */
static const double WIDEST_PIXEL = 1.27, NARROW_PIXEL = 1.01, WIDEST_IN_FAN = 1.75;

typedef struct {
    int64_t lines, length, depth, line_stride, slice_stride;
} stack_shape;

/* The input as halves, and what all the launches share. */
typedef struct {
    const char *source, *options;
    rd_buffer *peaks, *halves;
} packing;

bool rd_gpu_matrix_suits(const rd_projection *projection) {
    const rd_geometry *g = projection->geometry;
    return rd_queue_info(projection->queue)->has_matrix_units && projection->dtype == RD_FLOAT32 &&
           g->planar && g->depth >= FEWEST_SLICES;
}

/* In an orbit, these bounds keep a fan's magnifications within half precision's range too. */
bool rd_gpu_matrix_adjoint_suits(const rd_gpu_job *job) {
    const rd_geometry *g = job->projection->geometry;
    const rd_planar_survey *s = job->survey;
    return g->divergent ? g->angles && s->bins_per_pixel <= WIDEST_IN_FAN &&
                              s->pixels_per_bin <= 8 && s->radians_per_bin * TILE_X < 0.25
                        : s->bins_per_pixel <= WIDEST_PIXEL;
}

static rd_status launch(const rd_gpu_job *job, const packing *p, rd_call call, rd_error *err) {
    call.source = p->source;
    call.options = p->options;
    call.local[0] = GROUP;
    return rd_launch(job->projection->queue, &call, err);
}

/* Only the data's packing takes a `unit`. */
static rd_status pack(const rd_gpu_job *job, stack_shape s, double unit, packing *p,
                      rd_error *err) {
    rd_queue *queue = job->projection->queue;
    const size_t stacks = rd_ceil_div(s.depth, RD_MATRIX_SLICES);
    rd_queue_note_mixed_precision(queue);
    RD_CHECK(rd_buffer_new(queue, s.depth * sizeof(uint32_t), "peaks", &p->peaks, err));
    RD_CHECK(rd_buffer_new(queue, stacks * s.lines * s.length * RD_MATRIX_SLICES * sizeof(uint16_t),
                           "halves", &p->halves, err));
    RD_CHECK(rd_buffer_zero(queue, p->peaks, err));
    RD_CHECK(launch(job, p,
                    (rd_call){.kernel = "find_peaks",
                              .groups = {1, s.depth, PEAK_LINES},
                              RD_ARGS(RD_BUF(job->in), RD_BUF(p->peaks), RD_BITS(s))},
                    err));
    rd_call call = {.kernel = unit ? "pack_data" : "pack_volume",
                    .groups = {rd_ceil_div(s.length, PACKED), s.lines, stacks},
                    RD_ARGS(RD_BUF(job->in), RD_BUF(p->peaks), RD_BITS(s), RD_BUF(p->halves),
                            RD_BUF(job->views), RD_F32(unit))};
    call.arg_count -= unit ? 0 : 2;
    return launch(job, p, call, err);
}

static rd_status release(const packing *p, rd_status st) {
    rd_buffer_release(p->halves);
    rd_buffer_release(p->peaks);
    return st;
}

rd_status rd_gpu_matrix_adjoint(const rd_gpu_job *job, rd_error *err) {
    const rd_geometry *g = job->projection->geometry;
    const rd_weights weights = job->projection->weights;
    const bool is_narrow = !g->divergent && job->survey->bins_per_pixel <= NARROW_PIXEL;
    const double unit = g->divergent ? g->source_origin / g->source_detector : 1;
    rd_label options;
    snprintf(options.text, sizeof options.text,
             "-DWEIGHTS=%d -DCOORD=double -DDIVERGENT=%d -DWINDOW=%d -DSTAGED=%d", (int)weights,
             g->divergent,
             is_narrow      ? 40
             : g->divergent ? 76
                            : 48,
             is_narrow ? 4 : 2);
    packing p = {"kernels/planar/gpu/matrix_adjoint.cl", .options = options.text};
    rd_status st =
        pack(job, (stack_shape){g->views, g->bins, g->depth, g->depth * g->bins, g->bins}, unit, &p,
             err);
    if (st == RD_OK)
        st = launch(
            job, &p,
            (rd_call){
                .kernel = "planar_adjoint_matrix",
                .groups = {rd_ceil_div(g->width, TILE_X) * rd_ceil_div(g->height, TILE_Y),
                           rd_ceil_div(g->depth, RD_MATRIX_SLICES)},
                .work = rd_geometry_updates(g),
                RD_ARGS(RD_BUF(p.halves), RD_BUF(p.peaks), RD_BUF(job->views), RD_BUF(job->out),
                        RD_I32(g->views), RD_I32(g->bins), RD_U64(g->depth), RD_U64(g->height),
                        RD_U64(g->width), RD_F32(unit),
                        RD_F32(weights == RD_WEIGHTS_FBP ? job->alpha / (unit * unit) : job->alpha),
                        RD_F32(job->beta))},
            err);
    return release(&p, st);
}

rd_status rd_gpu_matrix_plan_forward(const rd_gpu_job *job, rd_gpu_bundles *bundles, bool *suits,
                                     rd_error *err) {
    const rd_geometry *g = job->projection->geometry;
    *suits = job->projection->weights == RD_WEIGHTS_JOSEPH && g->height * g->width <= MOST_PIXELS;
    if (*suits && !bundles->order)
        RD_CHECK(rd_gpu_bundles_make(
            job->projection, (rd_band_limits){BUNDLE_VIEWS, BUNDLE_BINS, RD_PLANAR_MATRIX_COLUMNS},
            bundles, err));
    /* Views that lie far apart make small bundles, which leave most of a group idle. */
    *suits &= bundles->count <=
              2 * rd_ceil_div(g->views, BUNDLE_VIEWS) * rd_ceil_div(g->bins, BUNDLE_BINS);
    return RD_OK;
}

rd_status rd_gpu_matrix_forward(const rd_gpu_job *job, const rd_gpu_bundles *bundles,
                                rd_error *err) {
    const rd_geometry *g = job->projection->geometry;
    packing p = {"kernels/planar/gpu/matrix_forward.cl", .options = "-DCOORD=double"};
    rd_status st =
        pack(job, (stack_shape){g->height, g->width, g->depth, g->width, g->height * g->width}, 0,
             &p, err);
    if (st == RD_OK)
        st = launch(
            job, &p,
            (rd_call){.kernel = "planar_forward_matrix",
                      .groups = {bundles->count, rd_ceil_div(g->depth, RD_MATRIX_SLICES)},
                      .work = rd_geometry_updates(g),
                      RD_ARGS(RD_BUF(p.halves), RD_BUF(p.peaks), RD_BUF(job->views),
                              RD_BUF(job->out), RD_BUF(bundles->order), RD_BUF(bundles->bundles),
                              RD_U64(g->bins), RD_U64(g->depth), RD_U64(g->height),
                              RD_U64(g->width), RD_F32(job->alpha), RD_F32(job->beta))},
            err);
    return release(&p, st);
}
