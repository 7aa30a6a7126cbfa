#include "tests/unit/steps/scans.h"

#include <math.h>

enum { VIEWS = 180, BINS = 64, SAMPLES = VIEWS * BINS };

static const rd_geometry *one_slice(void) {
    return test_geometry("angles=%d bins=%d", VIEWS, BINS);
}

static double *disc_integrals(void) {
    double *integrals = test_filled(SAMPLES, 0);
    test_add_disc(one_slice(), 0, 0, 20, 0.02, integrals);
    return integrals;
}

static double *disc_intensities(double dark, double beam) {
    double *values = disc_integrals();
    for (size_t i = 0; i < SAMPLES; i++)
        values[i] = dark + beam * exp(-values[i]);
    return values;
}

static rd_space frames(size_t count) {
    return rd_space3(RD_FLOAT32, count, 1, BINS);
}

TEST(prepare, flats_and_darks_give_the_closed_form) {
    enum { V = 5, R = 3, B = 37, PIXELS = R * B, ALL = V * PIXELS };
    double truth[ALL], data[ALL], flats[3 * PIXELS], darks[2 * PIXELS];
    for (size_t i = 0; i < PIXELS; i++) {
        const double dark = test_uniform(90, 110), before = test_uniform(800, 1200);
        const double after = test_uniform(800, 1200);
        darks[i] = dark - 3;
        darks[PIXELS + i] = dark + 3;
        flats[i] = before - 20;
        flats[PIXELS + i] = before + 20;
        flats[2 * PIXELS + i] = after;
        for (size_t view = 0; view < V; view++) {
            const double flat = before + (after - before) * (double)view / (V - 1);
            truth[view * PIXELS + i] = test_uniform(0, 3);
            data[view * PIXELS + i] = dark + (flat - dark) * exp(-truth[view * PIXELS + i]);
        }
    }
    for (rd_dtype dtype = RD_FLOAT32; dtype <= RD_FLOAT64; dtype++) {
        const test_scan scan = {test_geometry("angles=%d rows=%d bins=%d", V, R, B),
                                test_array(rd_space3(dtype, V, R, B), data),
                                test_array(rd_space3(dtype, 3, R, B), flats),
                                test_array(rd_space3(dtype, 2, R, B), darks), 2};
        const test_prepared got = test_prepare(&scan, "", dtype, 0);
        EXPECT_NEAR(test_largest_difference(got.values, truth, ALL), 0,
                    dtype == RD_FLOAT32 ? 2e-6 : 1e-14);
        EXPECT(test_fact(&got, "repaired_samples") == 0 && !rd_report_warning(got.report, 0));
        EXPECT_NEAR(test_prepare(&scan, "log=false", dtype, 0).values[7], exp(-truth[7]), 1e-6);
    }
}

TEST(prepare, bad_pixels_are_repaired_and_counted) {
    double *data = disc_intensities(100, 1000);
    double *flat = test_filled(BINS, 1100), *dark = test_filled(BINS, 100);
    data[10 * BINS + 30] = 100;
    data[20 * BINS + 33] = 90;
    flat[3] = 100;
    flat[25] = 102;
    dark[40] = 900;
    const test_scan scan = {one_slice(), test_counts(frames(VIEWS), data),
                            test_counts(frames(1), flat), test_counts(frames(1), dark), 0};
    const test_prepared got = test_prepare(&scan, "", RD_FLOAT32, 0);
    EXPECT_NEAR(test_largest_difference(got.values, disc_integrals(), SAMPLES), 0, 0.004);
    EXPECT_NEAR(test_fact(&got, "repaired_samples"), 3 * VIEWS + 2, 0);
    EXPECT_NEAR(test_fact(&got, "dead_pixels"), 2, 0);
    EXPECT_NEAR(test_fact(&got, "hot_pixels"), 1, 0);
}

TEST(prepare, data_with_no_signal_stays_finite) {
    const rd_array *nothing = test_counts(frames(VIEWS), test_filled(SAMPLES, 0));
    test_scan scan = {.geometry = one_slice(), .data = nothing};
    test_prepared got = test_prepare(&scan, "open_beam=1000", RD_FLOAT32, 0);
    EXPECT(test_largest_difference(got.values, test_filled(SAMPLES, -log(1e-5)), SAMPLES) < 1e-5);
    scan.flats = nothing;
    got = test_prepare(&scan, "", RD_FLOAT32, 0);
    EXPECT(test_largest_difference(got.values, test_filled(SAMPLES, 0), SAMPLES) == 0);
}

TEST(prepare, a_dead_row_of_a_cone_beam_scan_comes_from_the_rows_beside_it) {
    const double data[] = {200, 200, 0, 0, 400, 400}, flat[] = {1000, 1000, 0, 0, 1000, 1000};
    const rd_space space = rd_space3(RD_UINT16, 1, 3, 2);
    const test_scan scan = {
        test_geometry("type=cone angles=1 rows=3 bins=2 source_origin=50 source_detector=100"),
        test_counts(space, data), test_counts(space, flat), NULL, 0};
    const test_prepared got = test_prepare(&scan, "", RD_FLOAT32, 1);
    EXPECT_NEAR(got.values[2], -log(0.3), 1e-6);
    EXPECT_NEAR(test_fact(&got, "dead_pixels"), 2, 0);
}

TEST(prepare, the_open_beam_is_given_or_one) {
    const double *truth = disc_integrals();
    test_scan scan = {.geometry = one_slice(),
                      .data = test_counts(frames(VIEWS), disc_intensities(0, 40000))};
    test_prepared got = test_prepare(&scan, "open_beam=40000", RD_FLOAT32, 0);
    EXPECT_NEAR(test_largest_difference(got.values, truth, SAMPLES), 0, 1e-4);
    scan.data = test_array(frames(VIEWS), disc_intensities(0, 0.5));
    EXPECT_NEAR(test_prepare(&scan, "log=true", RD_FLOAT32, 0).values[0], log(2), 1e-6);
}

TEST(prepare, line_integrals_that_are_not_finite_are_interpolated) {
    const double data[] = {NAN, -1, 2, INFINITY, -INFINITY, 8};
    const test_scan scan = {.geometry = test_geometry("angles=1 bins=6"),
                            .data = test_array(rd_space3(RD_FLOAT32, 1, 1, 6), data)};
    const test_prepared got = test_prepare(&scan, "", RD_FLOAT32, 0);
    EXPECT(test_largest_difference(got.values, (double[]){-1, -1, 2, 4, 6, 8}, 6) < 1e-6);
    EXPECT(test_fact(&got, "repaired_samples") == 3 && test_warned(&got, "not finite"));
}

TEST(prepare, clean_line_integrals_are_not_copied) {
    const test_scan scan = {one_slice(), .data = test_array(frames(VIEWS), disc_integrals())};
    const rd_box all = rd_box_whole(&scan.data->space);
    rd_preparation *preparation;
    rd_reusable kept = {0};
    rd_array *out = NULL;
    OK(test_plan_steps(&scan, "binning=1", &preparation));
    OK(rd_chain_run((rd_chain){preparation->stages, preparation->count},
                    &(rd_step_block){scan.data, RD_FLOAT32, all, all, all, .reusable = &kept}, &out,
                    ERR));
    EXPECT(test_keep_array(out)->buffer == scan.data->buffer);
    rd_reusable_clear(&kept);
}

TEST(prepare, zingers_are_replaced_and_counted) {
    double *data = disc_intensities(0, 1000), *flats = test_filled(3 * BINS, 1000);
    data[0] += 500;
    data[7 * BINS + 30] += 300;
    data[7 * BINS + 31] += 300;
    flats[BINS + 5] = 5000;
    for (size_t view = 0; view < VIEWS; view++)
        data[view * BINS + 60] += 200;
    const test_scan scan = {one_slice(), test_counts(frames(VIEWS), data),
                            test_counts(frames(3), flats), NULL, 0};
    const test_prepared got = test_prepare(&scan, "zingers=0.1", RD_FLOAT32, 0);
    EXPECT_NEAR(test_largest_difference(got.values, disc_integrals(), SAMPLES), 0, 0.006);
    EXPECT_NEAR(test_fact(&got, "zingers"), 3 + VIEWS, 0);
}

TEST(prepare, beam_hardening_is_the_polynomial) {
    double *expected = disc_integrals();
    const test_scan scan = {.geometry = one_slice(), .data = test_array(frames(VIEWS), expected)};
    for (size_t i = 0; i < SAMPLES; i++)
        expected[i] = 0.9 * expected[i] + 0.2 * pow(expected[i], 2) - 0.05 * pow(expected[i], 3);
    const test_prepared got = test_prepare(&scan, "beam_hardening=0.9,0.2,-0.05", RD_FLOAT32, 0);
    EXPECT_NEAR(test_largest_difference(got.values, expected, SAMPLES), 0, 1e-6);
}
