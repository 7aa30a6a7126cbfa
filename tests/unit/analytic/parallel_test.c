/* What holds for every analytic method in parallel beam. */
#include "tests/unit/analytic/scans.h"

#include <string.h>

#define PARALLEL "bins=64 size=64 "

/* A test that runs once for each method. */
#define TEST_EACH(name)                                                                            \
    static void name(const rd_analytic *method);                                                   \
    TEST(fourier, name) {                                                                          \
        name(&rd_fourier);                                                                         \
    }                                                                                              \
    TEST(fbp, name) {                                                                              \
        name(&rd_fbp);                                                                             \
    }                                                                                              \
    static void name(const rd_analytic *method)

/* Gridding ends the spectrum at the Nyquist frequency, so it rings a little near a sharp edge. */
static double ringing(const rd_analytic *method) {
    return method == &rd_fourier ? 0.01 : 0;
}

static void expect_spot_at(const rd_analytic *method, const rd_geometry *scanned,
                           const rd_geometry *assumed, double row, double column) {
    const rd_array *data =
        test_array(rd_geometry_projections(scanned, RD_FLOAT32), exact_scan(scanned, SPOT));
    double centroid[2];
    find_centroid(reconstruct_data(method, assumed, data, ""), centroid);
    EXPECT_NEAR(centroid[0], row, 0.05);
    EXPECT_NEAR(centroid[1], column, 0.05);
}

TEST_EACH(the_axis_is_the_true_middle) {
    const rd_geometry *even = test_geometry(PARALLEL "angles=180");
    const rd_geometry *odd = test_geometry("bins=65 size=65 angles=180");
    const rd_geometry *shifted = test_geometry("bins=64 size=41,70 angles=181 center=29.25");
    const rd_geometry *region = test_geometry("bins=64 size=21 angles=180 volume_center=10,10");
    expect_spot_at(method, even, even, 24.5, 43.5);
    expect_spot_at(method, odd, odd, 25, 44);
    expect_spot_at(method, shifted, shifted, 13, 46.5);
    expect_spot_at(method, region, region, 13, 12);
}

TEST_EACH(negated_angles_mirror_the_image) {
    expect_spot_at(method, test_geometry(PARALLEL "angles=180"),
                   test_geometry(PARALLEL "angles=180 angle_range=-180"), 38.5, 43.5);
}

TEST_EACH(radians_equal_degrees) {
    const rd_geometry *radians =
        test_geometry(PARALLEL "angles=180 angle_unit=rad angle_range=%.17g", M_PI);
    const picture degrees = reconstruct(method, test_geometry(PARALLEL "angles=180"), SPOT, "");
    EXPECT_NEAR(largest_difference(degrees, reconstruct(method, radians, SPOT, ""), 64), 0, 1e-4);
}

TEST_EACH(a_repeated_direction_counts_once) {
    const picture half = reconstruct(method, test_geometry(PARALLEL "angles=18"), ELLIPSE, "");
    EXPECT(strcmp(half.weighting, "half-turn") == 0);
    const int counts[] = {19, 25, 36, 37, 80};
    for (size_t i = 0; i < RD_COUNT(counts); i++) {
        const rd_geometry *g =
            test_geometry(PARALLEL "angles=%d angle_range=%d", counts[i], 10 * counts[i]);
        const picture longer = reconstruct(method, g, ELLIPSE, "");
        EXPECT_NEAR(largest_difference(half, longer, 31), 0, 1e-4);
        EXPECT(strcmp(longer.weighting, counts[i] < 36 ? "half-turn" : "full-turn") == 0);
        EXPECT(!*longer.warning);
    }
}

TEST_EACH(uneven_and_shuffled_angles) {
    double angles[225];
    for (int i = 0; i < 225; i++)
        angles[i] = i < 180 ? -45 + 0.5 * i : 45 + 2 * (i - 180);
    const picture sorted = reconstruct(
        method, test_geometry(PARALLEL "angles=%s", number_list(angles, 225)), ELLIPSE, "");
    EXPECT_NEAR(core_mean(sorted, ELLIPSE), 1, 0.01);
    EXPECT(!*sorted.warning);
    for (size_t i = 224; i > 0; i--) {
        const size_t other = test_between(0, i);
        const double angle = angles[i];
        angles[i] = angles[other];
        angles[other] = angle;
    }
    const picture shuffled = reconstruct(
        method, test_geometry(PARALLEL "angles=%s", number_list(angles, 225)), ELLIPSE, "");
    EXPECT_NEAR(largest_difference(sorted, shuffled, 64), 0, 1e-4);
}

TEST_EACH(a_limited_arc_keeps_the_scale_and_warns) {
    const picture image =
        reconstruct(method, test_geometry(PARALLEL "angles=90 angle_range=90"), DISC(20), "");
    EXPECT_NEAR(core_mean(image, DISC(20)), 1, 0.01);
    EXPECT(strcmp(image.weighting, "limited-angle") == 0);
    EXPECT(strstr(image.warning, "cover 90 degrees"));
}

TEST_EACH(values_are_physical) {
    const double pixel_sizes[] = {0.025, 0.05, 0.1};
    const int views[] = {90, 180, 720};
    for (size_t i = 0; i < 9; i++) {
        const rd_geometry *g =
            test_geometry(PARALLEL "detector_spacing=0.05 pixel_size=%g angles=%d",
                          pixel_sizes[i % 3], views[i / 3]);
        EXPECT_NEAR(core_mean(reconstruct(method, g, DISC(1), ""), DISC(1)), 1, 0.01);
    }
}

TEST_EACH(the_mean_is_unbiased_out_to_the_corners) {
    const picture image = reconstruct(method, test_geometry(PARALLEL "angles=180"), DISC(28), "");
    EXPECT_NEAR(spread_within(image, DISC(1), 0, 10).mean, 1, 0.005);
    EXPECT_NEAR(spread_within(image, DISC(1), 30, 31).mean, 0, 0.005 + ringing(method));
    EXPECT_NEAR(spread_within(image, DISC(1), 33, 64).low, 0, 0.01);
    EXPECT_NEAR(spread_within(image, DISC(1), 33, 64).high, 0, 0.01);
    EXPECT(!*image.warning);
}

TEST_EACH(later_filters_are_smoother_and_keep_the_value) {
    const char *const filters[] = {
        "filter=ramp", "filter=shepp-logan", "filter=cosine",           "filter=hamming",
        "filter=hann", "filter=parzen",      "filter=parzen cutoff=0.7"};
    const rd_geometry *g = test_geometry(PARALLEL "angles=180");
    const rd_array *noise = test_random_array(rd_geometry_projections(g, RD_FLOAT32));
    double previous = INFINITY;
    for (size_t i = 0; i < RD_COUNT(filters); i++) {
        EXPECT_NEAR(core_mean(reconstruct(method, g, DISC(20), filters[i]), DISC(20)), 1, 0.005);
        const picture image = reconstruct_data(method, g, noise, filters[i]);
        double power = 0;
        for (size_t k = 0; k < image.count; k++)
            power += image.values[k] * image.values[k];
        EXPECT_THAT(power < 0.95 * previous, "%s leaves noise of power %g", filters[i], power);
        previous = power;
    }
}

TEST_EACH(an_offset_detector_sees_the_whole_wide_field) {
    const shape object = BELL(8, 14, -9, 0);
    const double centers[] = {8.3, 55, 20};
    for (size_t i = 0; i < RD_COUNT(centers); i++) {
        const rd_geometry *g =
            test_geometry("bins=64 size=80 angles=360 angle_range=360 center=%g", centers[i]);
        const picture image = reconstruct(method, g, BALL(30, 8, -5, 0), "");
        const spread inside = spread_within(image, BALL(30, 8, -5, 0), 0, 0.85);
        EXPECT(strcmp(image.weighting, "offset-detector") == 0 && !*image.warning);
        EXPECT_NEAR(inside.low, 1, 0.02 + ringing(method));
        EXPECT_NEAR(inside.high, 1, 0.02 + ringing(method));
        EXPECT_NEAR(test_relative_error(reconstruct(method, g, object, "").values,
                                        exact_bell(g, object), image.count),
                    0, 0.02);
    }
}

TEST_EACH(a_wide_sample_is_padded) {
    const rd_geometry *g = test_geometry(PARALLEL "angles=180");
    const picture automatic = reconstruct(method, g, DISC(48), "");
    const picture asked = reconstruct(method, g, DISC(48), "pad=true");
    const picture refused = reconstruct(method, g, DISC(48), "pad=false");
    EXPECT(strstr(automatic.warning, "pad=false") && !*asked.warning && !*refused.warning);
    EXPECT_NEAR(largest_difference(automatic, asked, 64), 0, 0);
    EXPECT_NEAR(spread_within(automatic, DISC(30), 0, 1).low, 1, 0.1);
    EXPECT_NEAR(spread_within(automatic, DISC(30), 0, 1).high, 1, 0.1);
    EXPECT(spread_within(refused, DISC(30), 0, 1).high > 2);
    const picture just_fits = reconstruct(method, g, DISC(32), "");
    EXPECT(!*just_fits.warning);
    EXPECT_NEAR(core_mean(just_fits, DISC(32)), 1, 0.01);
}

TEST_EACH(rows_of_noisy_air_draw_no_warning) {
    const rd_geometry *g = test_geometry("bins=64 rows=40 size=40,8,8 angles=30");
    double *scan = exact_scan(g, SPOT);
    for (size_t i = 0; i < (size_t)30 * 40 * 64; i++)
        scan[i] = test_uniform(-0.01, 0.01);
    const rd_array *data = test_array(rd_geometry_projections(g, RD_FLOAT32), scan);
    EXPECT(!*reconstruct_data(method, g, data, "").warning);
}

TEST_EACH(a_slice_is_the_same_alone) {
    const rd_geometry *stack = test_geometry("bins=64 rows=13 size=13,64,64 angles=91");
    const rd_geometry *one = test_geometry(PARALLEL "angles=91");
    double *scan = exact_scan(stack, SPOT);
    const double *wide = exact_scan(one, DISC(48));
    for (size_t view = 0; view < 91; view++)
        memcpy(&scan[(view * 13 + 5) * 64], &wide[view * 64], 64 * sizeof *scan);
    const rd_array *data = test_array(rd_geometry_projections(stack, RD_FLOAT32), scan);
    const picture whole = reconstruct_data(method, stack, data, "");
    EXPECT_NEAR(largest_difference(whole, reconstruct_data(method, stack, data, ""), 64), 0, 0);
    for (size_t slice = 0; slice < 13; slice++) {
        rd_array *row = NULL;
        OK(rd_array_cut(data, &(rd_box){{0, slice, 0}, {91, 1, 64}}, &row, ERR));
        const picture alone = reconstruct_data(method, one, test_keep_array(row), "");
        EXPECT_NEAR(
            test_relative_error(whole.values + slice * alone.count, alone.values, alone.count), 0,
            1e-5);
    }
}

TEST_EACH(tiny_and_lopsided_scans_are_finite) {
    const char *const scans[] = {"bins=1 size=1 angles=1", "bins=2 size=3,50 angles=2",
                                 "bins=8 size=64 angles=3", "bins=64 size=1 angles=5",
                                 "bins=64 size=9 angles=8 angle_range=360 center=-7"};
    for (size_t i = 0; i < RD_COUNT(scans); i++) {
        const picture image = reconstruct(method, test_geometry("%s", scans[i]), DISC(9), "");
        const spread values = spread_within(image, DISC(1), 0, INFINITY);
        const double peak = fmax(values.high, -values.low); /* the last scan sees only a tail */
        EXPECT_THAT(peak > 1e-3, "a peak of %g for %s", peak, scans[i]);
    }
}

TEST_EACH(float64_and_the_gpu_kernels_agree) {
    const rd_geometry *g =
        test_geometry("bins=71 rows=5 size=5,59,83 angles=133 angle_range=360 center=22.4");
    const double *scan = exact_scan(g, BALL(45, 9, 4, 0));
    const rd_array *data = test_array(rd_geometry_projections(g, RD_FLOAT32), scan);
    const rd_array *precise = test_array(rd_geometry_projections(g, RD_FLOAT64), scan);
    const picture image = reconstruct_data(method, g, data, "");
    const double *others[] = {reconstruct_data(method, g, precise, "").values,
                              reconstruct_data(method, g, as_on_a_gpu(data), "").values,
                              reconstruct_data(method, g, as_on_a_gpu(precise), "").values};
    for (size_t i = 0; i < RD_COUNT(others); i++)
        EXPECT_NEAR(test_relative_error(others[i], image.values, image.count), 0,
                    method == &rd_fbp ? 2e-5 : 5e-4);
}
