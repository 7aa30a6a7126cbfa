#include "tests/unit/steps/scans.h"

#include <math.h>

#define PHYSICS "paganin=200 paganin_energy=12.3984198 paganin_distance=20 paganin_pixel=2"

/* (delta / beta) * wavelength * distance / (4 pi pitch^2), in metres. */
static const double BLUR_SQUARED = 200 * 1e-10 * 0.02 / (4 * M_PI * 4e-12);

enum { VIEWS = 3, SIDE = 140, SAMPLES = VIEWS * SIDE * SIDE };

/* Line integrals of a transmission that ripples by this amplitude. */
static double *ripples(double along, double across, double amplitude) {
    double *values = test_filled(SAMPLES, 0);
    for (size_t i = 0; i < SAMPLES; i++) {
        const size_t bin = i % SIDE, row = i / SIDE % SIDE, view = i / SIDE / SIDE;
        const double phase = along * (double)bin + across * (double)row + (double)view;
        values[i] = -log(0.5 + amplitude * cos(phase));
    }
    return values;
}

static double error_in_the_middle(const char *geometry, double along, double across, double gain) {
    const rd_geometry *g =
        test_geometry("%s angles=%d rows=%d bins=%d", geometry, VIEWS, SIDE, SIDE);
    const test_scan scan = {
        .geometry = g,
        .data = test_array(rd_geometry_projections(g, RD_FLOAT32), ripples(along, across, 0.2))};
    const double *got = test_prepare(&scan, PHYSICS, RD_FLOAT32, 0).values;
    const double *expected = ripples(along, across, 0.2 * gain);
    double worst = 0;
    for (size_t view = 0; view < VIEWS; view++) {
        const size_t at = (view * SIDE + SIDE / 2) * SIDE + SIDE / 2 - 10;
        worst = fmax(worst, test_largest_difference(got + at, expected + at, 20));
    }
    return worst;
}

TEST(paganin, slow_ripples_follow_the_continuous_transfer_function) {
    const double k2 = 0.12 * 0.12 + 0.16 * 0.16;
    EXPECT_NEAR(error_in_the_middle("", 0.12, 0.16, 1 / (1 + BLUR_SQUARED * k2)), 0, 3e-4);
    EXPECT_NEAR(error_in_the_middle("type=cone source_origin=500 source_detector=1000", 0.12, 0.16,
                                    1 / (1 + 2 * BLUR_SQUARED * k2)),
                0, 3e-4);
}

TEST(paganin, fast_ripples_follow_that_of_the_grid) {
    const double k2 = 4 - 2 * cos(2.0) - 2 * cos(0.7);
    EXPECT_NEAR(error_in_the_middle("", 2.0, 0.7, 1 / (1 + BLUR_SQUARED * k2)), 0, 2e-6);
}

TEST(paganin, edges_go_on_as_they_end) {
    enum { ROWS = 9 };
    double step[ROWS * SIDE] = {0};
    for (size_t bin = 0; bin < SIDE; bin++)
        step[(ROWS - 1) * SIDE + bin] = log(2);
    const test_scan scan = {.geometry = test_geometry("angles=1 rows=%d bins=%d", ROWS, SIDE),
                            .data = test_array(rd_space3(RD_FLOAT32, 1, ROWS, SIDE), step)};
    const double *got = test_prepare(&scan, PHYSICS, RD_FLOAT32, 0).values;
    const double fall = exp(-acosh(1 + 0.5 / BLUR_SQUARED));
    for (int row = 0; row < ROWS; row++)
        EXPECT_NEAR(exp(-got[row * SIDE]), 1 - 0.5 * pow(fall, ROWS - 1 - row) / (1 + fall), 2e-6);
}

TEST(paganin, missing_or_absurd_physics_is_refused) {
    const test_scan scan = {test_geometry("angles=4 bins=16"),
                            .flats = test_array(rd_space3(RD_FLOAT32, 1, 1, 16), NULL)};
    rd_preparation *p;
    EXPECT_FAILS(test_plan_steps(&scan, "paganin=100", &p), RD_EINVALID, "paganin_energy");
    EXPECT_FAILS(test_plan_steps(&scan, PHYSICS "e-6", &p), RD_EINVALID, "micrometres");
    EXPECT_FAILS(test_plan_steps(&scan, PHYSICS " log=false", &p), RD_EINVALID, "log=false");
}
