#include "operators/base/ranking.h"
#include "tests/unit/steps/scans.h"

#include <math.h>

/* The sorting method on one sinogram, done plainly. */
static double *sorted_median(const double *sinogram, long views, long bins, long window) {
    double *sorted = test_alloc(views * bins, sizeof *sorted), *out = test_filled(views * bins, 0);
    double *near = test_alloc(window, sizeof *near);
    for (long bin = 0; bin < bins; bin++) {
        for (long view = 0; view < views; view++)
            sorted[bin * views + view] = sinogram[view * bins + bin];
        rd_sort(sorted + bin * views, views);
    }
    for (long i = 0; i < views * bins; i++) {
        const long bin = i % bins;
        long rank = 0;
        while (sorted[bin * views + rank] < sinogram[i])
            rank++;
        for (long k = 0; k < window; k++) {
            const long at = (bin + k - window / 2 + 2 * window * bins) % (2 * bins);
            near[k] = sorted[(at < bins ? at : 2 * bins - 1 - at) * views + rank];
        }
        rd_sort(near, window);
        out[i] = near[window / 2];
    }
    return out;
}

TEST(stripes, sorting_matches_a_plain_version) {
    const long shapes[][2] = {{1, 5}, {37, 3}, {64, 50}, {19, 530}, {301, 33}, {6500, 2}};
    for (size_t i = 0; i < RD_COUNT(shapes); i++) {
        const long views = shapes[i][0], bins = shapes[i][1];
        double *values = test_filled(views * bins, 0);
        for (long view = 0; view < views; view++) /* no ties within a column */
            for (long bin = 0; bin < bins; bin++)
                values[view * bins + bin] = (double)(test_between(0, 2000) * views + view);
        const test_scan scan = {.geometry = test_geometry("angles=%ld bins=%ld", views, bins),
                                .data = test_array(rd_space3(RD_FLOAT32, views, 1, bins), values)};
        const double *expected = sorted_median(values, views, bins, 21);
        const test_prepared got =
            test_prepare(&scan, "stripes=sort stripe_size=21", i == 2 ? RD_FLOAT64 : RD_FLOAT32, 0);
        EXPECT_NEAR(test_largest_difference(got.values, expected, views * bins), 0, 0);
    }
}

enum { VIEWS = 180, BINS = 400, SAMPLES = VIEWS * BINS };

static double worst_column(const double *values, const double *truth, size_t first, size_t end) {
    double worst = 0;
    for (size_t bin = first; bin < end; bin++) {
        double sum = 0;
        for (size_t i = bin; i < SAMPLES; i += BINS)
            sum += pow(values[i] - truth[i], 2) / VIEWS;
        worst = fmax(worst, sqrt(sum));
    }
    return worst;
}

TEST(stripes, each_method_removes_its_own_kind) {
    const rd_geometry *g = test_geometry("angles=%d bins=%d", VIEWS, BINS);
    double *truth = test_filled(SAMPLES, 0), *data = test_filled(SAMPLES, 0);
    test_add_disc(g, 0, 0, 2000, 2e-4, truth);
    test_add_disc(g, 900, 400, 1500, 2e-5, truth);
    for (size_t i = 0; i < SAMPLES; i++) {
        const size_t bin = i % BINS;
        data[i] = truth[i] + test_uniform(-0.005, 0.005);
        data[i] += bin == 50 || bin == 51 ? 0.1 : bin >= 150 && bin < 162 ? -0.1 : 0;
        data[i] = bin == 300 ? 0.5 : bin == 340 ? test_uniform(0, 2) : data[i];
    }
    const test_scan scan = {.geometry = g,
                            .data = test_array(rd_geometry_projections(g, RD_FLOAT32), data)};
    const double *sort = test_prepare(&scan, "stripes=sort", RD_FLOAT32, 0).values;
    EXPECT(worst_column(sort, truth, 0, 140) < 0.005 && worst_column(sort, truth, 150, 162) > 0.09);
    const double *large = test_prepare(&scan, "stripes=large", RD_FLOAT32, 0).values;
    EXPECT_NEAR(worst_column(large, truth, 0, 290), 0, 0.005);
    const test_prepared dead = test_prepare(&scan, "stripes=dead", RD_FLOAT32, 0);
    EXPECT_NEAR(worst_column(dead.values, truth, 200, BINS), 0, 0.005);
    EXPECT_NEAR(test_fact(&dead, "dead_stripe_bins"), 6, 0);
    const double *all = test_prepare(&scan, "stripes=all", RD_FLOAT32, 0).values;
    EXPECT_NEAR(worst_column(all, truth, 0, BINS), 0, 0.005);
}
