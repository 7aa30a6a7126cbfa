#include "operators/examine/center/rays.h"

#include "operators/base/parallel.h"
#include "operators/base/ranking.h"

#include <math.h>

enum { PAIRS = 128, FEWEST_ANGLES = 16, MOST_VIEWS_PER_LINE = 4, ROUGHNESS_VIEWS = 8 };
enum { FEWEST_SHARED_SAMPLES = 1 << 16, MOST_THREADS = 8 };

static const double TURN = 2 * M_PI;
static const double SAME_ANGLE = 1e-5;
static const double WIDEST_GAP = 2.5; /* in a full turn, against the next widest */

static inline double sample(const rd_rays *rays, size_t place, size_t row, size_t bin) {
    const size_t *dim = rays->space.dim;
    const size_t at = (rays->view[place] * dim[1] + rays->row[row]) * dim[2] + bin;
    return rays->space.dtype == RD_FLOAT32 ? ((const float *)rays->samples)[at]
                                           : ((const double *)rays->samples)[at];
}

/* Sorts `gaps`, the angles between neighbouring views around the circle. */
static void measure_arc(rd_rays *rays, double *gaps) {
    const size_t views = rays->geometry->views;
    size_t repeats = 0;
    rd_sort(gaps, views);
    while (gaps[repeats] < SAME_ANGLE && repeats + 1 < views)
        repeats++;
    rays->step = gaps[(repeats + views - 1) / 2];
    rays->is_full_turn = views > 1 && gaps[views - 1] <= WIDEST_GAP * gaps[views - 2];
    rays->count = views + rays->is_full_turn;
    rays->span = rays->angle[rays->count - 1] - rays->angle[0];
}

static rd_status order_views(rd_rays *rays, rd_error *err) {
    const size_t views = rays->geometry->views;
    rd_status st = RD_OK;
    double *wrapped = NULL, *gaps = NULL;
    uint64_t *order = NULL;
    RD_TRY(RD_ALLOC(wrapped, views, err));
    RD_TRY(RD_ALLOC(gaps, views, err));
    RD_TRY(RD_ALLOC(rays->view, views + 1, err));
    RD_TRY(RD_ALLOC(rays->angle, views + 1, err));
    for (size_t i = 0; i < views; i++)
        wrapped[i] = rays->geometry->angles[i] - TURN * floor(rays->geometry->angles[i] / TURN);
    RD_TRY(rd_sort_order(wrapped, views, &order, err));
    size_t first = 0;
    for (size_t i = 0; i < views; i++) {
        gaps[i] =
            wrapped[order[i]] - (i ? wrapped[order[i - 1]] : wrapped[order[views - 1]] - TURN);
        first = gaps[i] > gaps[first] ? i : first;
    }
    for (size_t place = 0, i = first; place <= views; place++, i = i + 1 < views ? i + 1 : 0) {
        rays->view[place] = order[i];
        rays->angle[place] = wrapped[order[i]] + (first + place < views ? 0 : TURN);
    }
    measure_arc(rays, gaps);
done:
    free(wrapped);
    free(gaps);
    free(order);
    return st;
}

static double roughness(const rd_rays *rays, size_t row) {
    double sum = 0;
    for (size_t i = 0; i < ROUGHNESS_VIEWS; i++) {
        const size_t place = i * rays->count / ROUGHNESS_VIEWS;
        for (size_t bin = 2; bin < rays->space.dim[2]; bin++)
            sum += fabs(sample(rays, place, row, bin) - 2 * sample(rays, place, row, bin - 1) +
                        sample(rays, place, row, bin - 2));
    }
    return isfinite(sum) ? sum : 0;
}

/* A row behind a slit is all noise, and would drown the others at full weight. */
static void choose_rows(rd_rays *rays) {
    const size_t given = rays->space.dim[1];
    double rough[RD_MOST_CENTER_ROWS], sorted[RD_MOST_CENTER_ROWS] = {0};
    size_t live = 0;
    rays->rows = RD_MIN(given, (size_t)RD_MOST_CENTER_ROWS);
    for (size_t i = 0; i < rays->rows; i++) {
        rays->row[i] = (2 * i + 1) * given / (2 * rays->rows);
        if ((rough[i] = roughness(rays, i)) > 0)
            sorted[live++] = rough[i];
    }
    rd_sort(sorted, live);
    const double limit = 2 * sorted[live ? (live - 1) / 2 : 0];
    for (size_t i = 0; i < rays->rows; i++)
        rays->weight[i] = rough[i] > limit ? limit / rough[i] : 1;
}

rd_status rd_rays_open(const rd_geometry *geometry, const rd_space *space, const void *samples,
                       rd_rays *rays, rd_error *err) {
    *rays = (rd_rays){.geometry = geometry, .samples = samples, .space = *space};
    RD_CHECK(order_views(rays, err));
    choose_rows(rays);
    return RD_OK;
}

void rd_rays_close(rd_rays *rays) {
    free(rays->view);
    free(rays->angle);
}

/* The angle that a bin spans at the middle of the fan; 0 for parallel rays. */
static double bin_angle(const rd_rays *rays) {
    const rd_geometry *g = rays->geometry;
    return g->divergent ? g->detector_spacing / g->source_detector : 0;
}

static double fan_angle(const rd_rays *rays, double trial, double bin) {
    return atan((bin - trial) * bin_angle(rays));
}

double rd_rays_bin(const rd_rays *rays, double trial, double position) {
    const double step = bin_angle(rays);
    return step ? trial + tan(fan_angle(rays, trial, 0) + position * step) / step : position;
}

double rd_rays_half_fan(const rd_rays *rays) {
    return fan_angle(rays, 0, (double)rays->space.dim[2] / 2);
}

/* Finds `angle` on the arc, between *place and the next, starting the search at *place. */
static bool locate(const rd_rays *rays, double angle, size_t *place, double *fraction) {
    double along = angle - rays->angle[0];
    if (rays->is_full_turn && (along < 0 || along > TURN))
        along -= TURN * floor(along / TURN);
    if (along < -SAME_ANGLE || along > rays->span + SAME_ANGLE)
        return false;
    angle = rays->angle[0] + along;
    while (*place > 0 && rays->angle[*place] > angle)
        --*place;
    while (*place + 2 < rays->count && rays->angle[*place + 1] <= angle)
        ++*place;
    const double gap = rays->angle[*place + 1] - rays->angle[*place];
    *fraction = gap > SAME_ANGLE ? (angle - rays->angle[*place]) / gap : 0;
    return true;
}

void rd_rays_complete_arc(const rd_rays *rays, double trial, double *first, double *span) {
    const double lowest = fan_angle(rays, trial, 0);
    *first = rays->angle[0] - lowest;
    *span = rays->span + lowest - fan_angle(rays, trial, (double)rays->space.dim[2] - 1);
}

void rd_rays_parallel(const rd_rays *rays, double trial, double angle, float *line) {
    size_t place = 0;
    for (size_t bin = 0; bin < rays->space.dim[2]; bin++) {
        double later, sum = 0;
        if (locate(rays, angle + fan_angle(rays, trial, (double)bin), &place, &later))
            for (size_t row = 0; row < rays->rows; row++)
                sum += rays->weight[row] * ((1 - later) * sample(rays, place, row, bin) +
                                            later * sample(rays, place + 1, row, bin));
        line[bin] = (float)sum;
    }
}

double rd_rays_offset(const rd_rays *rays, double trial, double bin) {
    return (bin - trial) / hypot(1, (bin - trial) * bin_angle(rays));
}

typedef struct {
    size_t bin;
    double fraction; /* towards the next bin */
    double fan;      /* what the view's angle exceeds the ray's by */
} column;

/* Adds the parallel projection at `angle` to one side of a pair for each row, from `first` on. */
static void add_projection(const rd_rays *rays, const column *columns, double angle,
                           rd_line_pairs *pairs, size_t first) {
    rd_stretch run = {0, 0};
    size_t place = 0;
    for (size_t i = 0; i < pairs->length; i++) {
        const column *c = &columns[i];
        double later;
        if (!locate(rays, angle + c->fan, &place, &later))
            continue;
        run = (rd_stretch){run.end ? run.first : (long)i, (long)i + 1};
        for (size_t row = 0; row < rays->rows; row++) {
            const double a = sample(rays, place, row, c->bin);
            const double b = sample(rays, place + 1, row, c->bin);
            const double left = a + later * (b - a);
            double value = left;
            if (c->fraction != 0) {
                const double next_a = sample(rays, place, row, c->bin + 1);
                const double next_b = sample(rays, place + 1, row, c->bin + 1);
                value += c->fraction * (next_a + later * (next_b - next_a) - left);
            }
            rd_line(pairs, first + 2 * row)[i] += (float)(rays->weight[row] * value);
        }
    }
    for (size_t row = 0; row < rays->rows; row++)
        pairs->valid[first + 2 * row] = rd_stretch_overlap(pairs->valid[first + 2 * row], run);
}

/* Of `views` angles, `angles` evenly spread ones each start a sum of `averaged`. */
typedef struct {
    const rd_rays *rays;
    const column *columns;
    rd_line_pairs *pairs;
    double first, step;
    size_t views, angles, averaged;
} sweep;

static rd_status fill_lines(void *context, size_t item, rd_error *err) {
    (void)err;
    const sweep *s = context;
    const size_t k = item / 2, side = item % 2, start = k * s->views / s->angles;
    for (size_t view = start; view < start + s->averaged; view++)
        add_projection(s->rays, s->columns, s->first + s->step * (double)view + M_PI * (double)side,
                       s->pairs, 2 * k * s->rays->rows + side);
    return RD_OK;
}

rd_status rd_rays_opposite(const rd_rays *rays, double trial, rd_line_pairs *pairs, rd_error *err) {
    const double last_bin = (double)rays->space.dim[2] - 1, lowest = fan_angle(rays, trial, 0);
    const double fan = fan_angle(rays, trial, last_bin) - lowest;
    const size_t length = 1 + (size_t)(fan > 0 ? fan / bin_angle(rays) : last_bin);
    const double first = rays->angle[0] - (rays->is_full_turn ? 0 : fan / 2);
    const double range = rays->is_full_turn ? M_PI : rays->span - M_PI + fan;
    const size_t views = (size_t)fmax(1, fmin(round(range / rays->step), (double)rays->count / 2));
    const size_t angles = RD_MIN(views, RD_MAX((size_t)FEWEST_ANGLES, PAIRS / rays->rows));
    const size_t averaged = RD_MIN(views / angles, (size_t)MOST_VIEWS_PER_LINE);
    column *columns;
    RD_CHECK(rd_line_pairs_new(angles * rays->rows, length, pairs, err));
    RD_CHECK(RD_ALLOC(columns, length, err));
    for (size_t i = 0; i < length; i++) {
        const double bin = fmin(fmax(rd_rays_bin(rays, trial, (double)i), 0), last_bin);
        columns[i] = (column){(size_t)bin, bin - floor(bin), fan_angle(rays, trial, bin)};
    }
    sweep s = {rays, columns, pairs, first, range / (double)views, views, angles, averaged};
    const size_t threads = pairs->count * length > FEWEST_SHARED_SAMPLES ? rd_host_cores() : 1;
    const rd_status st =
        rd_parallel_for(2 * angles, RD_MIN(threads, (size_t)MOST_THREADS), fill_lines, &s, err);
    free(columns);
    pairs->rows = pairs->independent = rays->rows;
    return st;
}

/* The mean angle by which `count` views from each end, after `skip`, fall short of opposite. */
static double end_gap(const rd_rays *rays, size_t skip, size_t count) {
    double gap = M_PI;
    for (size_t early = skip; early < skip + count; early++)
        gap -= (rays->angle[rays->count - 1 - early] - rays->angle[early]) / (double)count;
    return gap;
}

rd_status rd_rays_ends(const rd_rays *rays, size_t averaged, rd_line_pairs *pairs, double *reach,
                       rd_error *err) {
    const size_t bins = rays->space.dim[2];
    const double outer = end_gap(rays, 0, averaged), inner = end_gap(rays, averaged, averaged);
    RD_CHECK(rd_line_pairs_new(rays->rows, bins, pairs, err));
    pairs->rows = pairs->independent = rays->rows;
    *reach = hypot(sqrt(fabs(outer * inner)), rd_rays_half_fan(rays));
    for (size_t line = 0; line < 2 * rays->rows; line++)
        for (size_t bin = 0; bin < bins; bin++) {
            const size_t row = line / 2, is_late = line % 2;
            const double fan = fan_angle(rays, (double)(bins - 1) / 2, (double)bin);
            const double beyond =
                (outer + (is_late ? 2 : -2) * fan) / fmax(inner - outer, SAME_ANGLE);
            double sum = 0;
            for (size_t k = 0; k < 2 * averaged; k++)
                sum += (k < averaged ? 1 + beyond : -beyond) *
                       sample(rays, is_late ? rays->count - 1 - k : k, row, bin);
            rd_line(pairs, line)[bin] = (float)(rays->weight[row] * sum);
        }
    return RD_OK;
}
