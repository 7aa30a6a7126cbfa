/* The 3-D projectors against their transposes, their plain kernels and their own parts. */
#include "operators/projectors/spatial/plan.h"
#include "tests/unit/projectors/spatial/scenes.h"

#include <string.h>

typedef struct {
    rd_variant variant;
    rd_dtype dtype;
} flavour;

static const flavour fast[] = {
    {RD_VARIANT_CPU, RD_FLOAT32},      {RD_VARIANT_CPU, RD_FLOAT64},
    {RD_VARIANT_CPU_AVX2, RD_FLOAT32}, {RD_VARIANT_CPU_PORTABLE, RD_FLOAT32},
    {RD_VARIANT_GPU, RD_FLOAT32},      {RD_VARIANT_GPU, RD_FLOAT64}};

static bool runs_here(flavour f) {
    return f.dtype == RD_FLOAT32 || test_has_float64();
}

static void expect_matched(scene kind, scene_size size, flavour f) {
    const rd_geometry *g = scene_geometry(kind, size);
    for (rd_weights w = RD_WEIGHTS_JOSEPH; w <= RD_WEIGHTS_PIXEL && runs_here(f); w++) {
        const double mismatch = test_adjoint_mismatch(scene_projector(g, w, f.dtype, f.variant));
        EXPECT_THAT(mismatch < (f.dtype == RD_FLOAT64 ? 1e-12 : 1e-5),
                    "scene %d (%zux%zux%zu, %zu views of %zux%zu), weights %d, %s, %s: mismatch %g",
                    kind, size.depth, size.height, size.width, size.views, size.rows, size.bins, w,
                    rd_variant_name(f.variant), rd_dtype_name(f.dtype), mismatch);
    }
}

TEST(spatial, plain_kernels_are_transposes) {
    for (scene kind = 0; kind < SCENE_COUNT; kind++)
        for (int trial = 0; trial < 6; trial++)
            expect_matched(kind, scene_random_size(1, 16),
                           (flavour){RD_VARIANT_PLAIN, trial % 2 ? RD_FLOAT64 : RD_FLOAT32});
}

TEST(spatial, fast_kernels_are_transposes) {
    for (size_t i = 0; i < RD_COUNT(fast); i++)
        for (scene kind = 0; kind < SCENE_COUNT; kind++)
            expect_matched(kind, scene_random_size(17, 27), fast[i]);
}

/* Also shows that alpha and beta apply, and that a second run gives the same bytes. */
static void expect_like_plain(const rd_geometry *g, rd_weights weights, flavour f, scene kind) {
    rd_op *plain = scene_projector(g, weights, f.dtype, RD_VARIANT_PLAIN);
    rd_op *op = scene_projector(g, weights, f.dtype, f.variant);
    for (rd_direction d = weights == RD_WEIGHTS_FBP ? RD_ADJOINT : RD_FORWARD; d <= RD_ADJOINT;
         d++) {
        const rd_array *in = test_random_array(d == RD_FORWARD ? op->domain : op->range);
        rd_array *expected = test_apply(plain, d, in), *actual = test_apply(op, d, in);
        EXPECT(memcmp(test_values(test_apply(op, d, in)), test_values(actual),
                      rd_space_count(&actual->space) * sizeof(double)) == 0);
        OK(rd_op_apply(op, d, 3, in, -2, actual, ERR));
        const double error = scene_distance(actual, expected);
        EXPECT_THAT(error < (f.dtype == RD_FLOAT64 ? 1e-12 : 1e-4),
                    "scene %d, weights %d, direction %d, %s, %s: off by %g", kind, weights, d,
                    rd_variant_name(f.variant), rd_dtype_name(f.dtype), error);
    }
}

static void expect_all_like_plain(scene kind, scene_size size, flavour f) {
    const rd_geometry *g = scene_geometry(kind, size);
    for (rd_weights w = RD_WEIGHTS_JOSEPH; w <= RD_WEIGHTS_FBP && runs_here(f); w++)
        expect_like_plain(g, w, f, kind);
}

TEST(spatial, variants_agree_with_plain) {
    for (size_t i = 0; i < RD_COUNT(fast); i++)
        for (scene kind = 0; kind < SCENE_COUNT; kind++)
            expect_all_like_plain(kind, (scene_size){35, 17, 19, 3, 33, 21}, fast[i]);
}

TEST(spatial, variants_agree_on_extreme_shapes) {
    const scene_size sizes[] = {{1, 1, 1, 1, 1, 1},
                                {1, 18, 35, 4, 9, 40},
                                {9, 35, 18, 4, 1, 40},
                                {301, 3, 2, 2, 290, 5},
                                {9, 4, 3, 261, 8, 5}};
    for (size_t i = 0; i < RD_COUNT(sizes); i++) {
        expect_all_like_plain(SCENE_SLANTED_RAYS, sizes[i], (flavour){RD_VARIANT_CPU, RD_FLOAT32});
        expect_all_like_plain(SCENE_SLANTED_RAYS, sizes[i], (flavour){RD_VARIANT_GPU, RD_FLOAT32});
    }
}

/* A CPU checks bounds only at the ends of a line, and picks in several ways by the step. */
TEST(spatial, long_lines_agree_with_plain) {
    for (size_t i = 0; i < RD_COUNT(fast); i++)
        for (scene kind = 0; kind < SCENE_UPRIGHT_COUNT && fast[i].variant != RD_VARIANT_GPU;
             kind++)
            expect_all_like_plain(
                kind, (scene_size){test_between(70, 130), 29, 31, 2, test_between(70, 99), 19},
                fast[i]);
}

/* Large enough for the largest tile on any GPU; then with more views than a group holds at once. */
TEST(spatial, gpu_tiles_agree_with_plain) {
    const flavour gpu = {RD_VARIANT_GPU, RD_FLOAT32};
    expect_all_like_plain(SCENE_OFFSETS, (scene_size){67, 129, 131, 2, 69, 133}, gpu);
    expect_all_like_plain(SCENE_CONE, (scene_size){35, 17, 19, 67, 33, 21}, gpu);
    expect_all_like_plain(SCENE_TILTED, (scene_size){35, 17, 19, 40, 33, 21}, gpu);
}

/* Small enough to run under `oclgrind --data-races`, which also checks every access. */
TEST(spatial, gpu_kernels_on_small_scans) {
    const scene kinds[] = {SCENE_HELICAL, SCENE_FINE_DETECTOR, SCENE_FINEST_DETECTOR,
                           SCENE_ROWS_DOWNWARDS, SCENE_TILTED};
    for (size_t i = 0; i < RD_COUNT(kinds); i++)
        expect_all_like_plain(kinds[i], (scene_size){17, 3, 17, 2, 9, 11},
                              (flavour){RD_VARIANT_GPU, RD_FLOAT32});
}

/* The ray is a rounding error short of a whole voxel past the last one. */
TEST(spatial, a_ray_at_the_limit_of_reach_meets_nothing) {
    const rd_geometry *g = test_geometry("type=vectors beam=parallel size=8,4,2 rows=8 bins=1 "
                                         "pixel_size=1 vectors=0,1,0,1.49999988,0,0,1,0,0,0,0,1");
    const rd_array *x = test_random_array(rd_geometry_volume(g, RD_FLOAT32));
    for (rd_variant variant = 0; variant < RD_VARIANT_MATRIX; variant++) {
        rd_op *op = scene_projector(g, RD_WEIGHTS_JOSEPH, RD_FLOAT32, variant);
        EXPECT_NEAR(test_values(test_apply(op, RD_FORWARD, x))[0], 0, 1e-6);
    }
}

static const char *kernel_for(scene kind, rd_variant variant, rd_direction direction) {
    rd_spatial_plan plans[2];
    const rd_geometry *g = scene_geometry(kind, (scene_size){35, 17, 19, 3, 33, 21});
    rd_plan_spatial(&(rd_projection){test_queue(), g, RD_FLOAT32, RD_WEIGHTS_JOSEPH, variant},
                    plans);
    return plans[direction].source;
}

TEST(spatial, upright_scans_get_the_fast_kernels) {
    for (scene kind = 0; kind < SCENE_UPRIGHT_COUNT; kind++) {
        const char *adjoint = kind == SCENE_FINEST_DETECTOR ? "strips" : "tiles";
        EXPECT_THAT(strstr(kernel_for(kind, RD_VARIANT_CPU, RD_FORWARD), "blocks") &&
                        strstr(kernel_for(kind, RD_VARIANT_GPU, RD_FORWARD), "strips") &&
                        strstr(kernel_for(kind, RD_VARIANT_GPU, RD_ADJOINT), adjoint),
                    "scene %d", kind);
    }
}

TEST(spatial, oblique_scans_get_tiles) {
    EXPECT(strstr(kernel_for(SCENE_TILTED, RD_VARIANT_GPU, RD_ADJOINT), "tiles"));
    EXPECT(strstr(kernel_for(SCENE_LAMINOGRAPHY, RD_VARIANT_GPU, RD_ADJOINT), "tiles"));
    EXPECT(strstr(kernel_for(SCENE_FREE_PARALLEL, RD_VARIANT_GPU, RD_ADJOINT), "tiles"));
}

TEST(spatial, a_cpu_backprojects_a_leaning_detector_in_blocks) {
    const char *const scans[] = {"detector_spacing=2 detector_tilt=1,-2,3",
                                 "detector_spacing=0.8 detector_tilt=-4,6,-5"};
    for (size_t i = 0; i < RD_COUNT(fast) * RD_COUNT(scans); i++) {
        const flavour f = fast[i / RD_COUNT(scans)];
        if (f.variant == RD_VARIANT_GPU || !runs_here(f))
            continue;
        const rd_geometry *g =
            test_geometry("type=cone size=75,17,19 rows=61 bins=21 angles=9 pixel_size=1 "
                          "source_origin=150 source_detector=300 %s",
                          scans[i % RD_COUNT(scans)]);
        rd_spatial_plan plans[2];
        rd_plan_spatial(&(rd_projection){test_queue(), g, f.dtype, RD_WEIGHTS_FBP, f.variant},
                        plans);
        EXPECT(strstr(plans[RD_ADJOINT].source, "blocks"));
        expect_like_plain(g, RD_WEIGHTS_FBP, f, SCENE_TILTED);
    }
}

static rd_array *cut(const rd_array *from, rd_box box) {
    rd_array *part = NULL;
    OK(rd_array_cut(from, &box, &part, ERR));
    return test_keep_array(part);
}

static void expect_slab(scene kind, rd_weights weights, size_t first, size_t slices) {
    const rd_geometry *g = scene_geometry(kind, (scene_size){41, 13, 15, 8, 45, 19});
    rd_geometry *slab = NULL;
    size_t first_row = 0;
    OK(rd_geometry_slab(g, first, slices, &first_row, &slab, ERR));
    const rd_box rows = {{0, first_row, 0}, {g->views, slab->rows, g->bins}};
    rd_op *part = scene_projector(slab, weights, RD_FLOAT32, scene_variant());
    rd_geometry_free(slab);
    rd_op *whole = scene_projector(g, weights, RD_FLOAT32, scene_variant());
    const rd_array *data = test_random_array(whole->range);
    const double error =
        scene_distance(test_apply(part, RD_ADJOINT, cut(data, rows)),
                       cut(test_apply(whole, RD_ADJOINT, data),
                           (rd_box){{first, 0, 0}, {slices, g->height, g->width}}));
    EXPECT_THAT(error < 2e-5, "scene %d, weights %d: off by %g", kind, weights, error);
}

TEST(spatial, a_slab_is_part_of_the_whole) {
    for (scene kind = 0; kind < SCENE_COUNT; kind++)
        for (rd_weights w = RD_WEIGHTS_JOSEPH; w <= RD_WEIGHTS_FBP; w++)
            expect_slab(kind, w, test_between(15, 19), test_between(3, 9));
}

TEST(spatial, subsets_add_up_to_the_whole) {
    const rd_geometry *g = scene_geometry(SCENE_HELICAL, (scene_size){19, 13, 15, 8, 17, 19});
    rd_op *whole = scene_projector(g, RD_WEIGHTS_JOSEPH, RD_FLOAT32, scene_variant());
    const rd_array *x = test_random_array(whole->domain);
    rd_array *sum = test_array(whole->domain, NULL);
    for (size_t i = 0; i < 3; i++) {
        rd_op *part = NULL;
        OK(whole->vtable->subset(whole, i, 3, &part, ERR));
        test_keep_op(part);
        OK(rd_op_apply(part, RD_ADJOINT, 1, test_apply(part, RD_FORWARD, x), i > 0, sum, ERR));
    }
    const rd_array *expected = test_apply(whole, RD_ADJOINT, test_apply(whole, RD_FORWARD, x));
    EXPECT_NEAR(scene_distance(sum, expected), 0, 1e-6);
}
