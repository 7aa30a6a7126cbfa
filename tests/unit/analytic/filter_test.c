#include "operators/analytic/filter.h"
#include "tests/unit/analytic/scans.h"

static double *response_of(const char *words, size_t length) {
    rd_filter_options options = {0};
    OK(rd_params_read(&rd_filter_params, test_settings("%s", words), &options, ERR));
    double *response = test_alloc(length / 2 + 1, sizeof *response);
    rd_filter_response(&options, length, response);
    return response;
}

TEST(filter, the_ramp_is_the_transform_of_its_spatial_samples) {
    const size_t lengths[] = {64, 320, 2560};
    for (size_t i = 0; i < RD_COUNT(lengths); i++) {
        const double length = (double)lengths[i];
        const double *response = response_of("", lengths[i]);
        for (size_t k = 0; k <= lengths[i] / 2; k++) {
            double sum = 0.25;
            for (size_t n = 1; n < lengths[i] / 2; n += 2)
                sum -= 2 * cos(2 * M_PI * (double)(k * n) / length) / pow(M_PI * (double)n, 2);
            REQUIRE(fabs(response[k] * length - sum) < 1e-10);
        }
    }
}

TEST(filter, windows_at_half_the_nyquist_frequency) {
    const char *const words[] = {"filter=shepp-logan", "filter=cosine", "filter=hamming",
                                 "filter=hann",        "filter=parzen", "cutoff=0.4"};
    const double expected[] = {0.900316, 0.707107, 0.54, 0.5, 0.25, 0};
    for (size_t i = 0; i < RD_COUNT(words); i++)
        EXPECT_NEAR(response_of(words[i], 256)[64] * 256 / 0.25, expected[i], 1e-6);
}

static void expect_weights(const char *words, const double *degrees, size_t count) {
    const rd_geometry *g = test_geometry("bins=8 size=8 %s", words);
    double *weights = test_alloc(count, sizeof *weights);
    REQUIRE(g->views == count);
    OK(rd_angle_weights(g, weights, ERR));
    for (size_t i = 0; i < count; i++)
        EXPECT_NEAR(weights[i] * 180 / M_PI, degrees[i], 1e-6);
}

TEST(filter, angle_weights_reach_halfway_but_not_into_a_wedge) {
    expect_weights("angles=1", (const double[]){180}, 1);
    expect_weights("angles=120,0,60,180", (const double[]){60, 30, 60, 30}, 4);
    expect_weights("angles=0,60,120,179.9999999", (const double[]){30, 60, 60, 30}, 4);
    expect_weights("angles=0,30,90,130", (const double[]){40, 45, 50, 45}, 4);
    expect_weights("angles=-10,0,10,30", (const double[]){10, 10, 15, 20}, 4);
    expect_weights("type=fan source_origin=50 source_detector=90 angles=3",
                   (const double[]){120, 120, 120}, 3);
}
