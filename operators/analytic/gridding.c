#include "operators/analytic/gridding.h"

#include "operators/analytic/device.h"
#include "operators/analytic/spectra.h"
#include "operators/fft/fft.h"
#include "operators/geometry/vec3.h"

#include <math.h>

/* These, and the two tables' layouts, are repeated in kernels/fourier/gridding.h. */
#define SHARPNESS 9.1
enum { PHASES = 2048, TABLE_TAPS = 8, BUCKETS_PER_VIEW = 2 };
#define OVERSAMPLING 1.25
enum { SMALLEST_GRID = 256, LONGEST_ROW = 1 << 24, QUADRATURE_NODES = 24 };

typedef struct {
    float step[2], inverse[2]; /* cells per sample, across and down; across is never negative */
} spoke;

typedef struct {
    uint32_t spoke, samples;
    uint32_t phase; /* per sample, in 2^-32 turns */
    float sign;     /* of the imaginary part; it tells whether the spoke was turned round */
} placement;

typedef struct {
    double step[2], direction;
    size_t view;
} spoke_order;

/* The "exponential of semicircle" of Barnett, Magland and af Klinteberg (2019), as good as
 * Kaiser-Bessel and cheaper. */
static double kernel_at(double cells) {
    const double x = cells / (RD_GRID_TAPS / 2.0);
    return fabs(x) < 1 ? exp(SHARPNESS * (sqrt(1 - x * x) - 1)) : 0;
}

/* Gives the bin that the grid's origin, pixel (width / 2, height / 2), lands on. */
static double find_step(const rd_geometry *g, const rd_grid_sizes *sizes, size_t view,
                        double step[2]) {
    double matrix[3][4];
    rd_geometry_projection(g, view, matrix);
    step[0] = matrix[0][0] * (double)sizes->width / (double)sizes->length;
    step[1] = matrix[0][1] * (double)sizes->height / (double)sizes->length;
    return matrix[0][0] * floor((double)g->width / 2) +
           matrix[0][1] * floor((double)g->height / 2) + matrix[0][3];
}

/* A spoke ends at the detector's Nyquist frequency, or where its kernel would leave the grid. */
static size_t samples_on_grid(const rd_grid_sizes *sizes, const double step[2]) {
    const double across = (double)(sizes->width - RD_GRID_TAPS) / 2 / fabs(step[0]);
    const double down = (double)(sizes->height - RD_GRID_TAPS) / 2 / fabs(step[1]);
    return (size_t)fmin(fmin(across, down) + 1, (double)sizes->samples);
}

static size_t grid_length(size_t pixels) {
    return rd_fft_length((size_t)fmax(ceil(OVERSAMPLING * (double)pixels), SMALLEST_GRID));
}

rd_status rd_grid_sizes_choose(const rd_geometry *geometry, bool filters, rd_grid_sizes *sizes,
                               rd_error *err) {
    double margins[2];
    rd_shadow_margins(geometry, margins);
    const double margin = fmax(margins[0], margins[1]);
    if (2 * ((double)geometry->bins + margin) > LONGEST_ROW)
        return rd_fail(
            err, RD_EINVALID, filters ? "method" : "model",
            "the image spans %.3g bins, too many for Fourier gridding; check pixel_size, "
            "detector_spacing and center",
            (double)geometry->bins + margin);
    *sizes = (rd_grid_sizes){
        grid_length(geometry->width), grid_length(geometry->height),
        .length = filters ? rd_spectra_length(geometry, (size_t)margin)
                          : rd_fft_length(RD_MAX(geometry->bins + (size_t)margin + RD_MAX_LANES,
                                                 (size_t)SMALLEST_GRID))};
    double widest_bin = 0; /* squared */
    for (const rd_view *view = geometry->view; view < geometry->view + geometry->views; view++)
        widest_bin = RD_MAX(widest_bin, rd_dot3(view->u, view->u));
    /* The longest spoke is a diagonal one. */
    const double share = fmin(sqrt(2 * widest_bin) / geometry->pixel_size, 1);
    sizes->samples = rd_round_up((size_t)ceil(share * (double)sizes->length / 2), RD_MAX_LANES);
    return RD_OK;
}

static int by_direction(const void *a, const void *b) {
    const spoke_order *x = a;
    const spoke_order *y = b;
    if (x->direction != y->direction)
        return x->direction < y->direction ? -1 : 1;
    return (x->view > y->view) - (x->view < y->view);
}

static void place_views(const rd_geometry *g, const rd_grid_sizes *sizes, size_t lead,
                        spoke_order *order, placement *placements, spoke *spokes) {
    for (size_t view = 0; view < g->views; view++) {
        double step[2];
        const double turns =
            (find_step(g, sizes, view, step) + (double)lead) / (double)sizes->length;
        const double way = step[0] < 0 ? -1 : 1;
        order[view] = (spoke_order){
            {fabs(step[0]), way * step[1]}, atan2(way * step[1], fabs(step[0])), view};
        /* The conjugate lets the forward transform serve as the inverse. */
        placements[view] = (placement){.samples = (uint32_t)samples_on_grid(sizes, step),
                                       .phase = (uint32_t)llround(ldexp(turns, 32)),
                                       .sign = (float)-way};
    }
    qsort(order, g->views, sizeof *order, by_direction);
    for (size_t i = 0; i < g->views; i++) {
        placements[order[i].view].spoke = (uint32_t)i;
        for (int k = 0; k < 2; k++) {
            const double step = order[i].step[k];
            spokes[i].step[k] = (float)step;
            spokes[i].inverse[k] = (float)(fabs(step) > 1e-20 ? 1 / step : 1e20);
        }
    }
}

static rd_status index_directions(rd_queue *queue, const spoke_order *order, size_t views,
                                  rd_buffer **out, rd_error *err) {
    const size_t buckets = BUCKETS_PER_VIEW * views;
    uint32_t *starts = NULL;
    RD_CHECK(RD_ALLOC(starts, buckets, err));
    for (size_t bucket = 0, i = 0; bucket < buckets; bucket++) {
        while (i < views && order[i].direction < M_PI * ((double)bucket / (double)buckets - 0.5))
            i++;
        starts[bucket] = (uint32_t)i;
    }
    const rd_status st =
        rd_buffer_new_table(queue, starts, buckets * sizeof *starts, "directions", out, err);
    free(starts);
    return st;
}

static rd_status tabulate_kernel(rd_queue *queue, rd_dtype dtype, rd_buffer **out, rd_error *err) {
    double(*taps)[TABLE_TAPS] = NULL;
    RD_CHECK(RD_ALLOC(taps, PHASES + 1, err));
    for (int phase = 0; phase < PHASES; phase++)
        for (int tap = 0; tap < RD_GRID_TAPS; tap++)
            taps[phase][TABLE_TAPS - RD_GRID_TAPS + tap] =
                kernel_at(tap + 1 - RD_GRID_TAPS / 2.0 - (double)phase / PHASES);
    const rd_status st = rd_table_of_reals(queue, dtype, taps[0], (PHASES + 1) * TABLE_TAPS,
                                           "gridding kernel", out, err);
    free(taps);
    return st;
}

/* 1 over the kernel's transform, by the midpoint rule, outward from the origin. */
static void undo_shading(size_t pixels, size_t period, double *correction) {
    const double spacing = RD_GRID_TAPS / 2.0 / QUADRATURE_NODES;
    double step[QUADRATURE_NODES];
    double previous[QUADRATURE_NODES];
    double term[QUADRATURE_NODES];
    for (int i = 0; i < QUADRATURE_NODES; i++) {
        const double node = (i + 0.5) * spacing;
        step[i] = 2 * cos(2 * M_PI * node / (double)period);
        term[i] = 2 * spacing * kernel_at(node);
        previous[i] = term[i] * step[i] / 2;
    }
    const size_t origin = pixels / 2;
    for (size_t distance = 0; distance <= origin; distance++) {
        double sum = 0;
        for (int i = 0; i < QUADRATURE_NODES; i++) {
            const double next = step[i] * term[i] - previous[i];
            sum += term[i];
            previous[i] = term[i];
            term[i] = next;
        }
        correction[origin - distance] = 1 / sum;
        if (origin + distance < pixels)
            correction[origin + distance] = 1 / sum;
    }
}

rd_status rd_gridding_open(rd_queue *queue, const rd_geometry *geometry, const rd_grid_sizes *sizes,
                           size_t lead, rd_dtype dtype, rd_gridding *gridding, rd_error *err) {
    rd_status st = RD_OK;
    const size_t views = geometry->views;
    const size_t corrections = geometry->width + geometry->height + RD_MAX_LANES;
    spoke_order *order = NULL;
    placement *placements = NULL;
    spoke *spokes = NULL;
    double *correction = NULL;
    RD_TRY(RD_ALLOC(order, views, err));
    RD_TRY(RD_ALLOC(placements, views, err));
    RD_TRY(RD_ALLOC(spokes, views, err));
    RD_TRY(RD_ALLOC(correction, corrections, err));
    place_views(geometry, sizes, lead, order, placements, spokes);
    undo_shading(geometry->width, sizes->width, correction);
    undo_shading(geometry->height, sizes->height, correction + geometry->width);
    RD_TRY(rd_buffer_new_table(queue, spokes, views * sizeof *spokes, "spokes", &gridding->spokes,
                               err));
    RD_TRY(rd_buffer_new_table(queue, placements, views * sizeof *placements, "spoke placements",
                               &gridding->placements, err));
    RD_TRY(rd_table_of_reals(queue, dtype, correction, corrections, "shading",
                             &gridding->correction, err));
    st = rd_queue_info(queue)->is_gpu
             ? index_directions(queue, order, views, &gridding->lookup, err)
             : tabulate_kernel(queue, dtype, &gridding->lookup, err);
done:
    free(order);
    free(placements);
    free(spokes);
    free(correction);
    return st;
}

void rd_gridding_close(rd_gridding *gridding) {
    rd_buffer_release(gridding->spokes);
    rd_buffer_release(gridding->placements);
    rd_buffer_release(gridding->lookup);
    rd_buffer_release(gridding->correction);
}
