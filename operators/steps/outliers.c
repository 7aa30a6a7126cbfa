/* Sorted, the measures of sound bins lie on a line, and those of stripes bend away at its ends. */
#include "operators/base/parallel.h"
#include "operators/base/ranking.h"
#include "operators/steps/columns.h"

#include <math.h>
#include <string.h>

enum { FEWEST_BINS = 8, UNMARKED_EDGE = 2, EDGE_WIDTH = 3 };

/* Parts of a run's height: where its sides begin, and how far they must then rise. */
static const double FOOT = 0.1, LEAST_STEP = 0.5;

/* The two ends of the line through the middle half of the sorted values. */
static void fit_ends(const double *sorted, size_t count, double *low, double *high) {
    const size_t first = count / 4, end = count - first;
    const double middle = (double)(count - 1) / 2;
    double mean = 0, moment = 0, spread = 0;
    for (size_t i = first; i < end; i++) {
        const double x = (double)i - middle;
        mean += sorted[i] / (double)(end - first);
        moment += x * sorted[i];
        spread += x * x;
    }
    *low = mean - middle * moment / spread;
    *high = mean + middle * moment / spread;
}

/* How far the measure changes over the bins around one side of a run. */
static double step_at(const double *measures, size_t bins, size_t boundary) {
    const size_t before = boundary - RD_MIN(boundary, (size_t)EDGE_WIDTH);
    return fabs(measures[RD_MIN(boundary + EDGE_WIDTH, bins) - 1] - measures[before]);
}

/* A detector's fault begins and ends within a few bins, where a hump of the sample swells gently.
 * So a run counts when it is narrow, or has much of its height at both its sides. */
static bool is_abrupt(const double *measures, size_t bins, size_t first, size_t end, double usual) {
    double height = 0;
    for (size_t bin = first; bin < end; bin++)
        height = fmax(height, fabs(measures[bin] - usual));
    while (fabs(measures[first] - usual) < FOOT * height)
        first++;
    while (fabs(measures[end - 1] - usual) < FOOT * height)
        end--;
    return end - first <= EDGE_WIDTH || fmin(step_at(measures, bins, first),
                                             step_at(measures, bins, end)) >= LEAST_STEP * height;
}

static size_t mark_runs(const double *measures, size_t bins, double floor, double ceiling,
                        double usual, uint8_t *marks) {
    size_t marked = 0;
    for (size_t first = 0, end = 0; first < bins; first = end = RD_MAX(end, first + 1)) {
        while (end < bins && (measures[end] < floor || measures[end] > ceiling))
            end++;
        if (end == first || !is_abrupt(measures, bins, first, end, usual))
            continue;
        const size_t stop = RD_MIN(end + 1, bins - UNMARKED_EDGE);
        for (size_t bin = RD_MAX(first, UNMARKED_EDGE + (size_t)1) - 1; bin < stop; bin++) {
            marked += !marks[bin];
            marks[bin] = 1;
        }
    }
    return marked;
}

static rd_status mark_row(void *context, size_t row, rd_error *err) {
    const rd_outliers *s = context;
    const size_t bins = s->bins;
    const double *measures = s->measures + row * bins;
    uint8_t *marks = s->marks + row * bins;
    double *sorted, low, high;
    RD_CHECK(RD_ALLOC(sorted, bins, err));
    for (size_t bin = 0; bin < bins; bin++)
        sorted[bin] = isfinite(measures[bin]) ? measures[bin] : 0;
    rd_sort(sorted, bins);
    fit_ends(sorted, bins, &low, &high);
    const double margin = s->ratio * fmax(high - low, 1e-6);
    const double floor = low - sorted[0] >= margin ? low - margin / 2 : -INFINITY;
    const double ceiling = sorted[bins - 1] - high >= margin ? high + margin / 2 : INFINITY;
    free(sorted);
    if (mark_runs(s->suspects + row * bins, bins, floor, ceiling, (low + high) / 2, marks) >
        bins / 3)
        memset(marks, 0, bins);
    return RD_OK;
}

rd_status rd_mark_outliers(rd_outliers *search, rd_error *err) {
    if (search->bins < FEWEST_BINS)
        return RD_OK;
    return rd_parallel_for(search->rows, rd_host_cores(), mark_row, search, err);
}
