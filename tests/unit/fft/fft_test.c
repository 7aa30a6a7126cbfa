#include "operators/fft/bundle.h"
#include "operators/runtime/program.h"
#include "tests/support/fixtures.h"

#include <complex.h>
#include <math.h>

/* The largest error of some outputs against the defining sum, over their typical size. */
static double error_against_sum(rd_dtype dtype, size_t rows, size_t length,
                                rd_fft_direction direction) {
    rd_array *array = test_random_array(rd_space3(dtype, rows, length, 2));
    const double complex *in = (const double complex *)test_values(array);
    OK(rd_fft_rows(array, direction, ERR));
    const double complex *out = (const double complex *)test_values(array);
    const double turn = direction == RD_FFT_FORWARD ? -2 * M_PI : 2 * M_PI;
    double worst = 0;
    for (size_t trial = 0; trial < 12; trial++) {
        const size_t first = (rows - 1 - trial % rows) * length;
        const size_t k = test_between(0, length - 1);
        double complex sum = 0;
        for (size_t j = 0; j < length; j++)
            sum += in[first + j] * cexp(I * turn * (double)(j * k % length) / (double)length);
        const double error = cabs(out[first + k] - sum);
        worst = error <= worst ? worst : error;
    }
    return worst / sqrt((double)length);
}

TEST(fft, rows_match_the_defining_sum) {
    EXPECT_NEAR(error_against_sum(RD_FLOAT32, 7, 256, RD_FFT_FORWARD), 0, 2e-6);
    EXPECT_NEAR(error_against_sum(RD_FLOAT32, 1, 320, RD_FFT_INVERSE), 0, 2e-6);
    EXPECT_NEAR(error_against_sum(RD_FLOAT32, 3, 384, RD_FFT_FORWARD), 0, 2e-6);
    EXPECT_NEAR(error_against_sum(RD_FLOAT64, 3, 256, RD_FFT_FORWARD), 0, 1e-13);
}

TEST(fft, rows_longer_than_local_memory) {
    EXPECT_NEAR(error_against_sum(RD_FLOAT32, 2, 163840, RD_FFT_FORWARD), 0, 4e-6);
}

TEST(fft, another_batch_needs_no_program) {
    error_against_sum(RD_FLOAT32, 2, 256, RD_FFT_FORWARD);
    const rd_program_counts before = rd_runtime_programs(test_runtime(), NULL, NULL);
    EXPECT_NEAR(error_against_sum(RD_FLOAT32, 70001, 256, RD_FFT_FORWARD), 0, 2e-6);
    const rd_program_counts after = rd_runtime_programs(test_runtime(), NULL, NULL);
    EXPECT(after.builds + after.disk_hits == before.builds + before.disk_hits);
}

TEST(fft, lengths_are_few_and_tight) {
    size_t lengths = 0;
    for (size_t samples = 1; samples <= 65536; samples++) {
        const size_t length = rd_fft_length(samples);
        REQUIRE(length >= samples && rd_fft_length(length) == length);
        REQUIRE(samples <= 256 || 3 * length <= 4 * samples);
        lengths += length == samples;
    }
    EXPECT(lengths < 30);
    EXPECT_FAILS(
        rd_fft_rows(test_array(rd_space3(RD_FLOAT32, 1, 97, 2), NULL), RD_FFT_FORWARD, ERR),
        RD_EINTERNAL, "not padded");
}

/* VkFFT's code changes its shape with the radices, and as a row outgrows local memory. */
TEST(fft, rows_of_every_length_that_a_detector_needs) {
    for (size_t length = rd_fft_length(1); length <= 12288; length = rd_fft_length(length + 1)) {
        const double error = error_against_sum(RD_FLOAT32, 9, length, RD_FFT_FORWARD);
        EXPECT_THAT(error < 3e-6, "off by %g at a length of %zu", error, length);
    }
}

TEST(fft, a_cpu_bundles_rows_of_every_such_length) {
    const rd_device_info cpu = {.name = "cpu",
                                .vendor = "",
                                .max_group_size = 4096,
                                .max_group_dims = {4096, 4096, 4096},
                                .local_memory_bytes = 256 << 10};
    for (size_t length = rd_fft_length(1); length <= 12288; length = rd_fft_length(length + 1)) {
        const rd_fft_problem problem = {RD_FLOAT32, length, RD_FFT_FORWARD, false};
        rd_fft_recipe recipe = {0};
        OK(rd_fft_recipe_make(&cpu, &problem, &recipe, ERR));
        EXPECT_THAT(rd_fft_bundle(&recipe, &problem), "not at a length of %zu", length);
        rd_fft_recipe_free(&recipe);
    }
}
