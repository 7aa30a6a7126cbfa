/* Every variant of the planar kernels against the plain one, and against its own transpose. */
#include "operators/projectors/planar/symmetry.h"
#include "tests/support/fixtures.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    char text[4096];
} words;

static rd_op *projector(const rd_geometry *g, rd_dtype dtype, rd_weights weights,
                        rd_variant variant) {
    rd_op *op = NULL;
    OK(rd_projector_new(&(rd_projection){test_queue(), g, dtype, weights, variant}, &op, ERR));
    return test_keep_op(op);
}

static double tolerance_of(rd_dtype dtype) {
    return dtype == RD_FLOAT64 ? 1e-12 : 1e-5;
}

static double *apply_onto(rd_op *op, rd_direction direction, const rd_array *in, double beta,
                          const double *start) {
    rd_array *out = test_array(direction == RD_FORWARD ? op->range : op->domain, start);
    OK(rd_op_apply(op, direction, -1.5, in, beta, out, ERR));
    return test_values(out);
}

static double distance(rd_op *op, rd_op *plain, rd_direction direction) {
    const rd_space out = direction == RD_FORWARD ? op->range : op->domain;
    const rd_array *in = test_random_array(direction == RD_FORWARD ? op->domain : op->range);
    const double beta = test_between(0, 1) ? 0.01 : 0;
    const double *start = beta != 0 ? test_values(test_random_array(out)) : NULL;
    return test_relative_error(apply_onto(op, direction, in, beta, start),
                               apply_onto(plain, direction, in, beta, start), rd_space_count(&out));
}

static void check_weights(const char *scan, rd_dtype dtype, rd_weights weights,
                          rd_variant variant) {
    const rd_geometry *g = test_geometry("%s", scan);
    rd_op *op = projector(g, dtype, weights, variant);
    rd_op *plain = projector(g, dtype, weights, RD_VARIANT_PLAIN);
    const double limit = tolerance_of(dtype);
    const double adjoint = distance(op, plain, RD_ADJOINT);
    const double forward = weights == RD_WEIGHTS_FBP ? 0 : distance(op, plain, RD_FORWARD);
    const double mismatch = weights == RD_WEIGHTS_FBP ? 0 : test_adjoint_mismatch(op);
    EXPECT_THAT(adjoint <= limit && forward <= limit && mismatch <= limit,
                "%s, %s, weights %d: adjoint %.2g, forward %.2g, mismatch %.2g for %s",
                rd_variant_name(variant), rd_dtype_name(dtype), weights, adjoint, forward, mismatch,
                scan);
}

static void check(const char *scan, rd_dtype dtype, rd_variant variant) {
    if (dtype == RD_FLOAT64 && !test_has_float64())
        return;
    for (int weights = 0; weights <= RD_WEIGHTS_FBP; weights++)
        check_weights(scan, dtype, (rd_weights)weights, variant);
}

#define APPEND(to, ...)                                                                            \
    snprintf((to)->text + strlen((to)->text), sizeof(to)->text - strlen((to)->text), __VA_ARGS__)

/* Views in no order, each with its own distances and a slanted detector. */
static void add_vectors(words *scan, bool divergent, double radius, double spacing) {
    APPEND(scan, " type=vectors beam=%s vectors=", divergent ? "divergent" : "parallel");
    const size_t views = test_between(2, 20);
    for (size_t i = 0; i < views; i++) {
        const double angle = test_uniform(0, 2 * M_PI);
        const double slant = angle + test_uniform(-0.4, 0.4);
        const double source = divergent ? radius * test_uniform(1.5, 4) : 1;
        const double step = spacing * test_uniform(0.8, 1.2) * (test_between(0, 1) ? 1 : -1);
        APPEND(scan, "%s%.9g,%.9g,%.9g,%.9g,%.9g,%.9g", i ? "," : "", source * sin(angle),
               -source * cos(angle), test_uniform(-3, 3) * step, test_uniform(-3, 3) * step,
               step * cos(slant), step * sin(slant));
    }
    APPEND(scan, " angles=%zu", views);
}

static words random_scan(bool divergent, size_t slices) {
    const size_t height = test_between(9, 90);
    const size_t width = test_between(9, 90);
    const size_t bins = test_between(20, 170);
    const double pixel = exp(test_uniform(-3, 3));
    const double spacing = pixel * exp(test_uniform(-1.4, 1.4));
    const double radius = pixel * hypot((double)height, (double)width) / 2;
    const double source = radius * test_uniform(1.3, 6);
    words scan = {""};
    APPEND(&scan, "size=%zu,%zu,%zu bins=%zu pixel_size=%g", slices, height, width, bins, pixel);
    if (test_between(0, 3) == 0) {
        add_vectors(&scan, divergent, radius, spacing);
        return scan;
    }
    APPEND(&scan, " angles=%zu angle_start=%g angle_range=%g center=%g detector_spacing=%g",
           test_between(1, 40), test_uniform(-180, 180), test_uniform(90, 360),
           (double)bins * test_uniform(0.3, 0.7), spacing * (divergent ? 1.5 : 1));
    if (divergent)
        APPEND(&scan, " type=fan source_origin=%g source_detector=%g", source, 1.5 * source);
    return scan;
}

static void check_random_scans(rd_dtype dtype, rd_variant variant, size_t count, size_t min_slices,
                               size_t max_slices) {
    for (size_t i = 0; i < count; i++)
        check(random_scan(i % 2, test_between(min_slices, max_slices)).text, dtype, variant);
}

TEST(planar_variants, plain_is_matched) {
    check_random_scans(RD_FLOAT32, RD_VARIANT_PLAIN, 6, 1, 2);
    check_random_scans(RD_FLOAT64, RD_VARIANT_PLAIN, 6, 1, 2);
}

TEST(planar_variants, cpu_float32) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx512f"))
        test_skip("the AVX-512 kernels", "the processor lacks those instructions");
#endif
    check_random_scans(RD_FLOAT32, RD_VARIANT_CPU, 24, 1, 9);
}

TEST(planar_variants, cpu_float64) {
    check_random_scans(RD_FLOAT64, RD_VARIANT_CPU, 12, 1, 2);
}

TEST(planar_variants, cpu_avx2) {
    check_random_scans(RD_FLOAT32, RD_VARIANT_CPU_AVX2, 12, 3, 4);
}

TEST(planar_variants, cpu_portable) {
    check_random_scans(RD_FLOAT32, RD_VARIANT_CPU_PORTABLE, 12, 1, 2);
}

TEST(planar_variants, gpu_float32) {
    check_random_scans(RD_FLOAT32, RD_VARIANT_GPU, 12, 1, 9);
}

TEST(planar_variants, gpu_float64) {
    check_random_scans(RD_FLOAT64, RD_VARIANT_GPU, 2, 4, 5);
}

static void check_tuned(const char *const *scans, size_t count) {
    for (size_t i = 0; i < count; i++) {
        check(scans[i], RD_FLOAT32, RD_VARIANT_CPU);
        check(scans[i], RD_FLOAT32, RD_VARIANT_GPU);
    }
}

TEST(planar_variants, extreme_geometries) {
    static const char *const scans[] = {
        "size=1 bins=1 angles=3",
        "size=1,300 bins=310 angles=7",
        "size=300,1 bins=310 angles=7",
        "size=64 bins=64 angles=8 angle_range=360", /* rays through centres and corners */
        "size=70 bins=100 angles=1",
        "size=70 bins=100 angles=1 angle_start=90",
        "size=20 bins=300 angles=5 pixel_size=9 detector_spacing=1",
        "size=5 bins=300 angles=5 pixel_size=40 detector_spacing=1",
        "size=200 bins=30 angles=9 pixel_size=1 detector_spacing=9",
        "size=200 bins=5 angles=9 pixel_size=1 detector_spacing=50",
        "size=40 bins=50 angles=9 center=-20",
        "size=40 bins=900 angles=9 volume_center=300,-200",
        "type=fan size=90 bins=700 angles=16 source_origin=80 source_detector=100", /* 148 deg */
        "type=fan size=300,30 bins=600 angles=16 source_origin=175 source_detector=200",
        "type=fan size=50 bins=80 angles=9 source_origin=1e7 source_detector=2e7",
        "type=vectors beam=divergent size=200,30 bins=900 vectors=40,0,-40,0,0,0.9",
        "type=vectors beam=divergent size=40 bins=90 vectors=3.3,20.5,0,-40,1,0", /* touching */
    };
    check_tuned(scans, RD_COUNT(scans));
}

TEST(planar_variants, float32_stays_accurate_far_from_the_axis) {
    static const char *const scans[] = {
        "size=12,6000 bins=6000 angles=5 angle_start=3",
        "type=fan size=6000,12 bins=7000 angles=5 angle_start=3 source_origin=9000 "
        "source_detector=12000"};
    check_tuned(scans, RD_COUNT(scans));
}

TEST(planar_variants, deep_stacks) {
    static const char *const scans[] = {
        "size=37,21,35 bins=70 angles=19 center=30.2",
        "size=29,35,9 bins=90 angles=5 pixel_size=2.7 detector_spacing=1",
        "type=fan size=33,35,21 bins=37 angles=19 source_origin=40 source_detector=60",
        ("type=fan size=28,9,50 bins=20 angles=5 source_origin=70 source_detector=80 "
         "pixel_size=0.3 detector_spacing=1"),
        "size=32,33,67 bins=9 angles=33 center=-20.4"};
    check_tuned(scans, RD_COUNT(scans));
    check_weights(scans[2], RD_FLOAT32, RD_WEIGHTS_JOSEPH, RD_VARIANT_CPU_PORTABLE);
    if (test_has_float64())
        for (size_t i = 0; i < 3; i++)
            check_weights(scans[i], RD_FLOAT64, RD_WEIGHTS_JOSEPH, RD_VARIANT_CPU);
}

static size_t base_views(const char *scan) {
    const rd_geometry *g = test_geometry("%s", scan);
    rd_planar_view *views = test_alloc(g->views, sizeof *views);
    for (size_t i = 0; i < g->views; i++)
        views[i] = rd_planar_view_of(g, i);
    rd_fold fold = {0};
    OK(rd_fold_find(g, views, RD_FLOAT32, &fold, ERR));
    free(fold.members);
    return fold.count;
}

TEST(planar_variants, symmetric_scans_fold) {
    static const struct {
        const char *scan;
        size_t base_views;
    } cases[] = {
        {"size=2,67,67 bins=80 angles=96 center=33.3", 25},
        {"size=66 bins=80 angles=98 angle_start=-90", 25},
        {"size=65 bins=50 angles=100 angle_range=-180", 27},
        {"size=5,64,64 bins=50 angles=96 angle_range=360 angle_start=7", 24},
        {"type=fan size=69 bins=90 angles=96 center=50.1 source_origin=200 source_detector=300",
         24},
        {"size=64 bins=50 angles=97", 0},
        {"size=64,65 bins=50 angles=96", 0},
        {"size=64 bins=50 angles=96 volume_center=1e-3,0", 0},
        {"size=64 bins=50 angles=96 angle_range=180.00001", 25},
        {"size=64 bins=50 angles=96 angle_range=180.001", 0}};
    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        const size_t found = base_views(cases[i].scan);
        EXPECT_THAT(found == cases[i].base_views, "%zu base views for %s", found, cases[i].scan);
        if (found > 0)
            check(cases[i].scan, RD_FLOAT32, RD_VARIANT_CPU);
    }
    EXPECT(base_views("size=4096 bins=4096 angles=4000") == 1001);
    if (test_has_float64())
        check_weights(cases[0].scan, RD_FLOAT64, RD_WEIGHTS_JOSEPH, RD_VARIANT_CPU);
}
