#include "operators/analytic/coverage.h"

#include <math.h>

/* A wedge is this many times wider than all of the nearest gaps on either side. */
#define WEDGE_RATIO 2.5
enum { NEAREST_GAPS = 8 };
/* Angles closer than this share of the mean step are one direction. */
#define REPEAT_TOLERANCE 0.01

typedef struct {
    double angle;
    size_t view;
} sorted_view;

typedef struct {
    size_t first, count; /* among the sorted views */
    double angle, gap;   /* the gap that follows */
    bool gap_is_wedge;
} direction;

double rd_wrap_angle(double angle, double period) {
    const double wrapped = angle - period * floor(angle / period);
    return wrapped >= 0 && wrapped < period ? wrapped : 0;
}

static int by_angle(const void *a, const void *b) {
    const double x = ((const sorted_view *)a)->angle;
    const double y = ((const sorted_view *)b)->angle;
    return (x > y) - (x < y);
}

static size_t find_directions(const sorted_view *views, size_t count, double period,
                              double tolerance, direction *directions) {
    size_t found = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        double sum = 0;
        do
            sum += views[end++].angle;
        while (end < count && views[end].angle - views[first].angle <= tolerance);
        directions[found++] =
            (direction){.first = first, .count = end - first, .angle = sum / (double)(end - first)};
    }
    for (size_t i = 0; i + 1 < found; i++)
        directions[i].gap = directions[i + 1].angle - directions[i].angle;
    directions[found - 1].gap = directions[0].angle + period - directions[found - 1].angle;
    return found;
}

static bool stands_out(const direction *directions, size_t count, size_t i) {
    double widest = 0;
    for (size_t k = 1; k < count && k <= NEAREST_GAPS; k++)
        widest = fmax(
            widest, fmax(directions[(i + k) % count].gap, directions[(i + count - k) % count].gap));
    return count > 1 && directions[i].gap > WEDGE_RATIO * widest;
}

static rd_coverage share_out(const direction *directions, size_t count, const sorted_view *views,
                             double *weights) {
    rd_coverage coverage = {0};
    double widest = 0;
    for (size_t i = 0; i < count; i++) {
        const direction *here = &directions[i];
        const direction *previous = &directions[(i + count - 1) % count];
        /* Next to a wedge, a view reaches as far out as it does in. */
        const double before = previous->gap_is_wedge ? here->gap : previous->gap;
        const double after = here->gap_is_wedge ? previous->gap : here->gap;
        for (size_t k = 0; k < here->count; k++)
            weights[views[here->first + k].view] = (before + after) / 2 / (double)here->count;
        coverage.covered += (before + after) / 2;
        coverage.wedges += previous->gap_is_wedge;
        if (previous->gap_is_wedge && previous->gap > widest) {
            widest = previous->gap;
            coverage.start = here->angle - before / 2;
        }
    }
    return coverage;
}

rd_status rd_cover(const double *angles, size_t count, double period, double bridge,
                   double *weights, rd_coverage *coverage, rd_error *err) {
    rd_status st = RD_OK;
    sorted_view *views = NULL;
    direction *directions = NULL;
    RD_TRY(RD_ALLOC(views, count, err));
    RD_TRY(RD_ALLOC(directions, count, err));
    const double tolerance = REPEAT_TOLERANCE * period / (double)count;
    /* The shift keeps an angle just short of the period with its repeats at 0. */
    const double shift = tolerance / 2;
    bool in_order = true;
    for (size_t i = 0; i < count; i++) {
        views[i] = (sorted_view){rd_wrap_angle(angles[i] + shift, period) - shift, i};
        in_order = in_order && (i == 0 || views[i - 1].angle <= views[i].angle);
    }
    if (!in_order)
        qsort(views, count, sizeof *views, by_angle);
    const size_t found = find_directions(views, count, period, tolerance, directions);
    for (size_t i = 0; i < found; i++)
        directions[i].gap_is_wedge = directions[i].gap > bridge && stands_out(directions, found, i);
    *coverage = share_out(directions, found, views, weights);
done:
    free(views);
    free(directions);
    return st;
}
