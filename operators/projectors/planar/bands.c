#include "operators/projectors/planar/bands.h"

#include <math.h>

/* A ray this close to a diagonal goes into two bundles, and the kernel picks one. */
#define DIAGONAL_DOUBT 1e-4
#define STEEPEST 2.0 /* columns per line */

typedef struct {
    double direction;
    size_t index;
    rd_planar_view lines;
    double farthest; /* the greatest depth of a pixel */
} sorted_view;

typedef struct {
    const rd_projection *projection;
    rd_band_limits limits;
    sorted_view *views;
    rd_bands *bands;
    size_t capacity;
} planner;

/* The points where along * column + across * line + offset is 0. */
typedef struct {
    double along, across, offset;
} ray;

/* A ray's column changes monotonically with its bin, so the outer two of a view bound them all. */
static ray outer_ray(const planner *p, const rd_planar_bundle *b, int view, int end) {
    const rd_planar_view *v = &p->views[b->first_view + view].lines;
    const double bin = (double)b->first_bin + end * (b->bins - 1);
    return (ray){v->bin[b->transposed] - bin * v->depth[b->transposed],
                 v->bin[!b->transposed] - bin * v->depth[!b->transposed],
                 v->bin[2] - bin * v->depth[2]};
}

static bool has_own_rays(const planner *p, const rd_planar_bundle *b) {
    for (int view = 0; view < b->views; view++) {
        const ray first = outer_ray(p, b, view, 0);
        const ray last = outer_ray(p, b, view, 1);
        if (fabs(first.across) <= (1 + DIAGONAL_DOUBT) * fabs(first.along) ||
            fabs(last.across) <= (1 + DIAGONAL_DOUBT) * fabs(last.along) ||
            first.across * last.across <= 0)
            return true;
    }
    return false;
}

/* How many pixels of a line one ray meets; infinite if a ray runs too close to the lines. */
static double taps_of(const planner *p, const rd_planar_bundle *b) {
    double reach = 1;
    for (int view = 0; view < b->views; view++) {
        const ray first = outer_ray(p, b, view, 0);
        const ray last = outer_ray(p, b, view, 1);
        if (first.along * last.along <= 0 || fabs(first.across) > STEEPEST * fabs(first.along) ||
            fabs(last.across) > STEEPEST * fabs(last.along))
            return INFINITY;
        if (p->projection->weights != RD_WEIGHTS_JOSEPH)
            reach = fmax(reach, p->views[b->first_view + view].farthest /
                                    fmin(fabs(first.along), fabs(last.along)));
    }
    return ceil(2 * reach);
}

/* The columns between which the rays cross two lines; elsewhere they lie within the chords. */
typedef struct {
    double low[2], high[2];
} outline;

static outline outline_of(const planner *p, const rd_planar_bundle *b, const double lines[2]) {
    outline o = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (int i = 0; i < 2 * b->views; i++) {
        const ray r = outer_ray(p, b, i / 2, i % 2);
        for (int k = 0; k < 2; k++) {
            const double column = -(r.across * lines[k] + r.offset) / r.along;
            o.low[k] = RD_MIN(o.low[k], column);
            o.high[k] = RD_MAX(o.high[k], column);
        }
    }
    return o;
}

/* Narrows `lines` to where a value is positive that goes from `first` to `last` over all `count`.
 */
static void keep_positive(double first, double last, double count, double lines[2]) {
    const double zero = (count - 1) * first / (first - last);
    if (first <= 0 && last <= 0)
        lines[1] = -1;
    else if (first <= 0)
        lines[0] = fmax(lines[0], floor(zero));
    else if (last <= 0)
        lines[1] = fmin(lines[1], ceil(zero));
}

/* Completes the bundle, unless its band is too wide. */
static bool fit_band(const planner *p, rd_planar_bundle *b) {
    const rd_geometry *g = p->projection->geometry;
    const double line_count = (double)(b->transposed ? g->width : g->height);
    const double columns = (double)(b->transposed ? g->height : g->width);
    const double taps = taps_of(p, b);
    if (taps > (double)p->limits.width)
        return false;
    double lines[2] = {0, line_count - 1};
    outline o = outline_of(p, b, lines);
    keep_positive(o.high[0] + taps, o.high[1] + taps, line_count, lines);
    keep_positive(columns + taps - o.low[0], columns + taps - o.low[1], line_count, lines);
    const bool misses = lines[1] < lines[0];
    if (misses)
        lines[0] = lines[1] = 0;

    o = outline_of(p, b, lines);
    const double rounding = 0.125 + (line_count + columns) * 0x1p-20;
    const double span = fmax(o.high[0] - o.low[0], o.high[1] - o.low[1]);
    const double width = floor(span + 2 * rounding) + 1 + taps;
    if (width > (double)p->limits.width)
        return false;
    const double one = 1 << RD_PLANAR_FRACTION_BITS;
    b->first_line = (rd_planar_index)lines[0];
    b->lines = misses ? 0 : (rd_planar_index)(lines[1] - lines[0]) + 1;
    b->edge = llround((o.low[0] - (taps / 2 - 1) - rounding) * one);
    b->slant = llround((o.low[1] - o.low[0]) / fmax(lines[1] - lines[0], 1) * one);
    b->width = (int)width;
    b->taps = (int)taps;
    return true;
}

static rd_status append(planner *p, const rd_planar_bundle *bundle, rd_error *err) {
    rd_bands *bands = p->bands;
    if (bands->count == p->capacity) {
        p->capacity = 2 * p->capacity + 256;
        void *larger = realloc(bands->bundles, p->capacity * sizeof *bundle);
        if (!larger)
            return rd_fail(err, RD_ETOOBIG, NULL, "out of memory for %zu bundles", p->capacity);
        bands->bundles = larger;
    }
    bands->bundles[bands->count++] = *bundle;
    return RD_OK;
}

/* Halves the views, and then the bins, until the parts fit. */
static rd_status divide(planner *p, rd_planar_bundle whole, rd_error *err) {
    rd_planar_bundle waiting[32] = {whole};
    for (size_t count = 1; count > 0;) {
        rd_planar_bundle b = waiting[--count];
        if (!has_own_rays(p, &b))
            continue;
        if (fit_band(p, &b)) {
            RD_CHECK(append(p, &b, err));
            continue;
        }
        if (b.views == 1 && b.bins == 1)
            return rd_fail(err, RD_EINTERNAL, NULL, "the band of a single ray is too wide");
        rd_planar_bundle rest = b;
        if (b.views > 1) {
            b.views /= 2;
            rest.first_view += b.views;
            rest.views -= b.views;
        } else {
            b.bins /= 2;
            rest.first_bin += b.bins;
            rest.bins -= b.bins;
        }
        waiting[count++] = rest;
        waiting[count++] = b;
    }
    return RD_OK;
}

static int by_direction(const void *left, const void *right) {
    const sorted_view *a = left;
    const sorted_view *b = right;
    if (a->direction != b->direction)
        return a->direction < b->direction ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static void sort_views(const rd_geometry *g, sorted_view *views) {
    const double middle = (double)g->bins / 2;
    for (size_t i = 0; i < g->views; i++) {
        const rd_planar_view v = rd_planar_view_of(g, i);
        views[i] = (sorted_view){
            atan2(v.bin[1] - middle * v.depth[1], v.bin[0] - middle * v.depth[0]), i, v,
            v.depth[2] + fmax(v.depth[0] * (double)(g->width - 1), 0) +
                fmax(v.depth[1] * (double)(g->height - 1), 0)};
    }
    qsort(views, g->views, sizeof *views, by_direction);
}

double rd_band_least_width(const rd_projection *projection, const rd_planar_survey *survey) {
    const rd_geometry *g = projection->geometry;
    const double reach =
        projection->weights == RD_WEIGHTS_JOSEPH ? 1 : fmax(1, 1.5 * survey->pixels_per_bin);
    return 2 * reach + 3 + (double)(g->height + g->width) * 0x1p-19;
}

rd_status rd_bands_plan(const rd_projection *projection, rd_band_limits limits, rd_bands *bands,
                        rd_error *err) {
    rd_status st = RD_OK;
    const rd_geometry *g = projection->geometry;
    planner p = {.projection = projection, .limits = limits, .bands = bands};
    RD_TRY(RD_ALLOC(p.views, g->views, err));
    RD_TRY(RD_ALLOC(bands->order, g->views, err));
    sort_views(g, p.views);
    for (size_t i = 0; i < g->views; i++)
        bands->order[i] = (rd_planar_index)p.views[i].index;

    /* Groups that run together then read the same part of the image, and share the cache. */
    for (int transposed = 0; transposed < 2; transposed++)
        for (size_t bin = 0; bin < g->bins; bin += limits.bins)
            for (size_t view = 0; view < g->views; view += limits.views) {
                const rd_planar_bundle whole = {.first_view = (rd_planar_index)view,
                                                .first_bin = (rd_planar_index)bin,
                                                .views = (int)RD_MIN(limits.views, g->views - view),
                                                .bins = (int)RD_MIN(limits.bins, g->bins - bin),
                                                .transposed = transposed};
                RD_TRY(divide(&p, whole, err));
            }
done:
    free(p.views);
    return st;
}
