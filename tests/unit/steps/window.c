#include "operators/examine/center/center.h"
#include "tests/unit/steps/scans.h"

#include <math.h>
#include <string.h>

static void free_geometry(void *geometry) {
    rd_geometry_free(geometry);
}

/* Where a view's centre of mass lies, from the axis. */
static double offset_of(const rd_geometry *g, const double *values, size_t view) {
    double mass = 0, moment = 0;
    for (size_t bin = 0; bin < g->bins; bin++) {
        mass += values[view * g->bins + bin];
        moment += values[view * g->bins + bin] * (double)bin;
    }
    return (moment / mass - g->center) * g->detector_spacing;
}

TEST(window, binning_and_cropping_carry_the_centre) {
    const struct {
        const char *settings;
        double center;
    } cases[] = {
        {"binning=2", 29.875}, {"crop_bins=10:", 50.25}, {"crop_bins=9:120 binning=2", 25.375}};
    const rd_geometry *raw = test_geometry("angles=180 bins=128 center=60.25");
    double *spot = test_filled(raw->views * raw->bins, 0);
    test_add_disc(raw, 12, 7, 4, 1, spot);
    const test_scan scan = {.geometry = raw,
                            .data = test_array(rd_geometry_projections(raw, RD_FLOAT32), spot)};
    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        rd_detector_window window;
        rd_geometry *g;
        OK(rd_window_read(test_settings("%s", cases[i].settings), 1, 128, &window, ERR));
        OK(rd_geometry_window(raw, &window, &g, ERR));
        test_defer(g, free_geometry);
        const test_prepared got = test_prepare(&scan, cases[i].settings, RD_FLOAT32, 0);
        EXPECT_NEAR(g->center, cases[i].center, 1e-12);
        EXPECT_NEAR(offset_of(g, got.values, 0), 12, 0.1);
        EXPECT_NEAR(offset_of(g, got.values, 90), 7, 0.1);
        EXPECT_NEAR(test_find_center(g, got.array).center, cases[i].center, 0.25);
    }
}

TEST(window, binning_averages_the_cropped_samples) {
    double ramp[7 * 9];
    for (size_t i = 0; i < RD_COUNT(ramp); i++)
        ramp[i] = (double)i;
    const test_scan scan = {.geometry = test_geometry("angles=1 rows=7 bins=9"),
                            .data = test_counts(rd_space3(RD_UINT16, 1, 7, 9), ramp)};
    const double *got =
        test_prepare(&scan, "binning=2 crop_rows=1:6 crop_bins=3:8", RD_FLOAT32, 1).values;
    EXPECT(test_largest_difference(got, (double[]){17, 19, 35, 37}, 4) == 0);
}

TEST(window, bad_ranges_are_refused) {
    const char *const cases[][2] = {{"crop_bins=5", "must be A:B"},
                                    {"crop_bins=-1:5", "must be A:B"},
                                    {"crop_bins=1:5x", "must be A:B"},
                                    {"crop_bins=5:5", "within 0:16"},
                                    {"crop_rows=0:99999999999999999999999", "within 0:4"},
                                    {"binning=17", "16 bins"}};
    rd_detector_window window;
    for (size_t i = 0; i < RD_COUNT(cases); i++)
        EXPECT_FAILS(rd_window_read(test_settings("%s", cases[i][0]), 4, 16, &window, ERR),
                     RD_EINVALID, cases[i][1]);
}

static rd_array *faulty_counts(size_t frames, const rd_geometry *g, double low, double high) {
    const size_t count = frames * g->rows * g->bins;
    double *values = test_filled(count, 0);
    for (size_t i = 0; i < count; i++)
        values[i] = test_between(0, 60) ? test_uniform(low, high) : 0;
    return test_counts(rd_space3(RD_UINT16, frames, g->rows, g->bins), values);
}

static void expect_same_facts(const test_prepared *whole, const test_prepared *slabs) {
    const rd_fact *fact;
    for (size_t i = 0; (fact = rd_report_fact(whole->report, i)); i++)
        EXPECT_THAT(test_fact(slabs, fact->key) == fact->values[0], "%s differs", fact->key);
}

TEST(window, no_step_depends_on_the_slabs) {
    const char *const cases[] = {
        "open_beam=1000", "zingers=0.2 binning=2 crop_rows=3:57", "stripes=all stripe_snr=1",
        "paganin=100 paganin_energy=20 paganin_distance=20 paganin_pixel=4",
        ("paganin=100 paganin_energy=20 paganin_distance=20 paganin_pixel=4 binning=2 crop_rows=1: "
         "zingers=0.2 stripes=dead beam_hardening=1,0.1")};
    const rd_geometry *g =
        test_geometry("type=cone source_origin=300 source_detector=600 angles=15 rows=61 bins=70");
    test_scan scan = {g, faulty_counts(g->views, g, 200, 1000), NULL, faulty_counts(2, g, 90, 110),
                      1};
    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        const test_prepared whole = test_prepare(&scan, cases[i], RD_FLOAT32, 0);
        const test_prepared slabs = test_prepare(&scan, cases[i], RD_FLOAT32, 4);
        const size_t count = rd_space_count(&whole.array->space);
        EXPECT_NEAR(test_largest_difference(slabs.values, whole.values, count), 0,
                    strstr(cases[i], "paganin") ? 5e-6 : 0);
        EXPECT(test_fact(&whole, "repaired_samples") > 0);
        expect_same_facts(&whole, &slabs);
        scan.flats = faulty_counts(2, g, 1000, 1200);
    }
}
