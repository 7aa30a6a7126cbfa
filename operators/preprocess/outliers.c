/* Sorted, the measures of sound bins lie on a line, and those of stripes bend away at its ends. */
#include "operators/base/parallel.h"
#include "operators/preprocess/columns.h"
#include "operators/preprocess/ranking.h"

#include <math.h>
#include <string.h>

enum { FEWEST_BINS = 8, UNMARKED_EDGE = 2 };

typedef struct {
    const double *measures;
    size_t bins;
    double ratio;
    uint8_t *marks;
} search;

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

static rd_status mark_row(void *context, size_t row, rd_error *err) {
    const search *s = context;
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
    size_t marked = 0;
    for (size_t bin = UNMARKED_EDGE; bin < bins - UNMARKED_EDGE; bin++) {
        for (size_t near = bin - 1; near <= bin + 1; near++)
            marks[bin] |= measures[near] < floor || measures[near] > ceiling;
        marked += marks[bin];
    }
    if (marked > bins / 3)
        memset(marks, 0, bins);
    return RD_OK;
}

rd_status rd_mark_outliers(const double *measures, size_t rows, size_t bins, double ratio,
                           uint8_t *marks, rd_error *err) {
    search s = {measures, bins, ratio, marks};
    memset(marks, 0, rows * bins);
    return bins < FEWEST_BINS ? RD_OK : rd_parallel_for(rows, rd_host_cores(), mark_row, &s, err);
}
