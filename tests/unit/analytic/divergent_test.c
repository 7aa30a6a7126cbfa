/* Filtered backprojection of fan, cone and free scans. */
#include "operators/geometry/vec3.h"
#include "tests/unit/analytic/scans.h"

#include <string.h>

#define DISTANCES "source_origin=128 source_detector=256 detector_spacing=2 "
#define FAN "type=fan bins=64 size=64 " DISTANCES
#define CONE "type=cone bins=64 rows=40 size=12,56,56 " DISTANCES

static void expect_uniform(const rd_geometry *g, shape object, double part, const char *weighting) {
    const picture image = reconstruct(&rd_fbp, g, object, "");
    const spread inside = spread_within(image, object, 0, part);
    EXPECT_THAT(inside.low > 0.99 && inside.high < 1.01, "%s %s gives %g to %g", g->type, weighting,
                inside.low, inside.high);
    EXPECT_THAT(strcmp(image.weighting, weighting) == 0, "%s, not %s", image.weighting, weighting);
    EXPECT_THAT(!*image.warning, "%s", image.warning);
}

TEST(fbp, fan_short_full_and_over_scans) {
    const struct {
        int start, range;
        const char *weighting;
    } arcs[] = {{0, 211, "short-scan"},  {210, -211, "short-scan"}, {300, 211, "short-scan"},
                {17, 300, "short-scan"}, {0, 360, "full-turn"},     {5, -360, "full-turn"},
                {0, 361, "full-turn"},   {0, 450, "full-turn"}};
    for (size_t i = 0; i < RD_COUNT(arcs); i++)
        expect_uniform(test_geometry(FAN "angle_start=%d angle_range=%d angles=%d", arcs[i].start,
                                     arcs[i].range, abs(arcs[i].range)),
                       BALL(14, 8, 5, 0), 10.0 / 14, arcs[i].weighting);
}

TEST(fbp, too_short_a_fan_scan_warns) {
    const int ranges[] = {180, 90};
    for (size_t i = 0; i < RD_COUNT(ranges); i++) {
        const rd_geometry *g = test_geometry(FAN "angles=180 angle_range=%d", ranges[i]);
        const picture image = reconstruct(&rd_fbp, g, DISC(14), "");
        EXPECT(strstr(image.warning, "needs 207.7"));
        EXPECT_NEAR(core_mean(image, DISC(14)), 1, 0.03);
    }
}

TEST(fbp, fan_values_are_physical) {
    const double pixel_sizes[] = {0.025, 0.05, 0.1};
    for (size_t i = 0; i < 6; i++) {
        const rd_geometry *g = test_geometry("type=fan bins=64 size=64 source_origin=7 "
                                             "source_detector=21 detector_spacing=0.15 "
                                             "pixel_size=%g angles=%d",
                                             pixel_sizes[i % 3], i < 3 ? 90 : 720);
        const picture image = reconstruct(&rd_fbp, g, DISC(1), "");
        EXPECT_NEAR(core_mean(image, DISC(1)), 1, 0.01);
        if (i == 5)
            EXPECT_NEAR(spread_within(image, DISC(1), 2, 9).mean, 0, 0.002);
    }
}

TEST(fbp, fan_with_an_offset_detector) {
    expect_uniform(test_geometry(FAN "angles=360 center=9.3"), BALL(34, 9, -6, 0), 0.75,
                   "offset-detector");
    expect_uniform(test_geometry(FAN "angles=400 angle_range=-400 center=52"), BALL(34, 9, -6, 0),
                   0.75, "offset-detector");
}

TEST(fbp, fdk_gives_a_sphere_its_value) {
    const shape ball = BALL(16, 6, 4, 0);
    expect_uniform(test_geometry(CONE "angles=180"), ball, 0.7, "full-turn");
    expect_uniform(test_geometry(CONE "angles=108 angle_range=-216"), ball, 0.7, "short-scan");
    expect_uniform(test_geometry(CONE "angles=180 center=10.4"), ball, 0.5, "offset-detector");
    expect_uniform(test_geometry(CONE "angles=180 center_row=15.2 detector_tilt=2,10,-6"), ball,
                   0.7, "full-turn");
    expect_uniform(test_geometry(CONE "angles=180 center=52 detector_tilt=0.25"), ball, 0.5,
                   "offset-detector");
}

/* Away from the central plane too, FDK is exact for an object that does not change along z. */
TEST(fbp, fdk_is_exact_for_a_rod) {
    const shape rod = {{6, 4, 0}, {16, 16, 1e6}, false};
    expect_uniform(test_geometry(CONE "angles=180 center_row=-20 volume_center=0,0,39"), rod, 0.7,
                   "full-turn");
}

static void release_geometry(void *geometry) {
    rd_geometry_free(geometry);
}

static void expect_slabs_to_match(const rd_geometry *g) {
    const rd_array *data =
        test_array(rd_geometry_projections(g, RD_FLOAT32), exact_scan(g, BALL(50, 14, 0, -8)));
    const picture whole = reconstruct_data(&rd_fbp, g, data, "");
    for (size_t first = 0; first < g->depth; first += 4) {
        rd_geometry *slab = NULL;
        rd_array *rows = NULL;
        size_t first_row = 0;
        OK(rd_geometry_slab(g, first, 4, &first_row, &slab, ERR));
        test_defer(slab, release_geometry);
        OK(rd_array_cut(data, &(rd_box){{0, first_row, 0}, {g->views, slab->rows, g->bins}}, &rows,
                        ERR));
        const picture part = reconstruct_data(&rd_fbp, slab, test_keep_array(rows), "");
        EXPECT_NEAR(
            test_relative_error(part.values, whole.values + first / 4 * part.count, part.count), 0,
            1e-5);
    }
}

TEST(fbp, cone_slabs_equal_the_whole) {
    expect_slabs_to_match(test_geometry(CONE "angles=45 angle_range=225"));
    expect_slabs_to_match(test_geometry(CONE "angles=45 center=12 detector_tilt=2,3,4"));
}

/* The same scan as vectors, with its axes taken in another order and moved. */
static const rd_geometry *as_vectors(const rd_geometry *g, int rotation, double shift) {
    const size_t axes = g->planar ? 2 : 3;
    const size_t length = g->planar ? 6 : 12;
    double *numbers = test_alloc(g->views * length, sizeof *numbers);
    for (size_t i = 0; i < g->views; i++) {
        rd_view view = g->view[i];
        rd_advance3(view.origin, ((double)g->bins - 1) / 2, view.u);
        rd_advance3(view.origin, ((double)g->rows - 1) / 2, view.v);
        view.origin[0] += shift;
        view.source[0] += g->divergent ? shift : 0;
        const double *parts[] = {view.source, view.origin, view.u, view.v};
        for (size_t k = 0; k < length; k++)
            numbers[i * length + k] = parts[k / axes][(k + (size_t)rotation) % axes];
    }
    return test_geometry("type=vectors angles=%zu bins=%zu rows=%zu size=%zu,%zu,%zu vectors=%s",
                         g->views, g->bins, g->rows, g->depth, g->height, g->width,
                         number_list(numbers, g->views * length));
}

TEST(fbp, vectors_on_a_circle_about_any_axis) {
    const shape ball = BALL(14, 2, 1, 1);
    const rd_geometry *half = test_geometry("bins=64 size=64 angles=90");
    const rd_geometry *wide = test_geometry("bins=64 size=64 angles=180 angle_range=360 center=9");
    const rd_geometry *fan = test_geometry(FAN "angles=108 angle_range=216");
    const rd_geometry *cone = test_geometry(
        "type=cone bins=64 rows=40 size=16,16,16 angles=108 angle_range=216 " DISTANCES);
    expect_uniform(as_vectors(half, 0, 5), ball, 0.7, "half-turn");
    expect_uniform(as_vectors(wide, 1, 7), ball, 0.7, "offset-detector");
    expect_uniform(as_vectors(fan, 1, 9), ball, 0.7, "short-scan");
    expect_uniform(as_vectors(cone, 1, 6), ball, 0.5, "short-scan");
    expect_uniform(as_vectors(cone, 2, -6), ball, 0.5, "short-scan");
}

/* Rays at `tilt` to the plane that the sample turns in; the detector faces them. */
static const rd_geometry *laminography(double tilt, double distance, double bulge) {
    enum { VIEWS = 120 };
    double numbers[VIEWS][4][3] = {0};
    for (int i = 0; i < VIEWS; i++) {
        const double t = 2 * M_PI * i / VIEWS;
        const double ray[3] = {-sin(t) * cos(tilt), cos(t) * cos(tilt), sin(tilt)};
        rd_advance3(numbers[i][0], distance > 0 ? -distance * (1 + bulge * cos(2 * t)) : 1, ray);
        rd_advance3(numbers[i][2], 1, (const double[3]){cos(t), sin(t), 0});
        rd_cross3(numbers[i][2], ray, numbers[i][3]);
    }
    return test_geometry("type=vectors angles=%d bins=64 rows=64 size=9,33,33 vectors=%s", VIEWS,
                         number_list(&numbers[0][0][0], sizeof numbers / sizeof(double)));
}

/* The frequencies within `tilt` of the axis are never measured. At a round object's centre, that
 * leaves cos(tilt) of its value. */
TEST(fbp, laminography_gives_all_but_the_missing_cone) {
    for (int distance = 0; distance <= 300; distance += 300) {
        const picture image = reconstruct(&rd_fbp, laminography(0.5, distance, 0), DISC(15), "");
        EXPECT(strcmp(image.weighting, "laminography") == 0 && !*image.warning);
        EXPECT_NEAR(core_mean(image, DISC(15)), cos(0.5), 0.005);
    }
}

TEST(fbp, other_paths_are_sent_to_the_solvers) {
    const rd_geometry *helix = test_geometry(CONE "angles=90 angle_range=720 pitch=20");
    const rd_geometry *refused[] = {helix, as_vectors(helix, 0, 0), laminography(0, 300, 0.2),
                                    test_geometry(CONE "angles=90 detector_tilt=90")};
    double copies[2];
    for (size_t i = 0; i < RD_COUNT(refused); i++)
        EXPECT_FAILS(rd_fbp.plan(refused[i], &copies[0], &copies[1], ERR), RD_EINVALID,
                     "method=cgls");
}
