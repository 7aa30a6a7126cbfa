#include "operators/examine/center/center.h"

#include "operators/base/text.h"
#include "tests/unit/steps/scans.h"

#include <math.h>

#define FAN "type=fan source_origin=200 source_detector=400 detector_spacing=2"
#define NARROW_FAN "type=fan source_origin=5000 source_detector=10000 detector_spacing=2"

typedef struct {
    double noise, stripes, air; /* against line integrals of about 1 */
    double radius;              /* of the sample, in pixels */
} conditions;

static double *sample(const rd_geometry *g, conditions c) {
    const size_t lines = g->views * g->rows;
    double *values = test_filled(lines * g->bins, c.air);
    if (c.radius > 0)
        test_add_disc(g, 0, 0, c.radius, 0.4 / c.radius, values);
    for (int i = 0; i < 12 && c.radius > 0; i++) {
        const double distance = c.radius * test_uniform(0, 0.8), angle = test_uniform(0, 2 * M_PI);
        test_add_disc(g, distance * cos(angle), distance * sin(angle),
                      c.radius * test_uniform(0.04, 0.15), 0.8 / c.radius, values);
    }
    for (size_t pixel = 0; pixel < g->rows * g->bins; pixel++) {
        const double stripe = c.stripes * test_uniform(-1, 1) * (pixel % 37 == 5 ? 20 : 1);
        for (size_t view = 0; view < g->views; view++)
            values[view * g->rows * g->bins + pixel] += stripe + c.noise * test_uniform(-1, 1);
    }
    return values;
}

/* The finder is told of a centred detector, so that it cannot read the answer. */
static rd_center find(const rd_geometry *g, const double *values) {
    rd_geometry centred = *g;
    centred.center = (double)(g->bins - 1) / 2;
    return test_find_center(&centred, test_array(rd_geometry_projections(g, RD_FLOAT32), values));
}

static void expect_found(const rd_geometry *g, const double *values, const char *scan) {
    const rd_center got = find(g, values);
    EXPECT_THAT(got.found && fabs(got.center - g->center) <= 0.25 && got.confidence > 0.2 &&
                    got.confidence <= 1,
                "%.80s: %.3f for %.3f, confidence %.2f (%s)", scan, got.center, g->center,
                got.confidence, got.method);
}

static void expect_scans_found(const char *const *scans, size_t count, conditions c) {
    for (size_t i = 0; i < count; i++) {
        const rd_geometry *g = test_geometry("%s", scans[i]);
        expect_found(g, sample(g, c), scans[i]);
    }
}

TEST(center, far_from_the_middle_in_half_and_full_turns) {
    for (int range = 180; range <= 360; range += 180) {
        const rd_geometry *g =
            test_geometry("angles=%d angle_range=%d bins=128 center=80.3", range, range);
        double *values = test_filled(g->views * g->bins, 0);
        test_add_disc(g, 0, 0, 20, 1, values);
        expect_found(g, values, "disc");
        test_add_disc(g, 12, 7, 4, 1, values);
        expect_found(g, values, "disc and spot");
    }
}

static const char *const ORBITS[] = {
    "angles=180 bins=256 rows=4 center=140.6",
    "angles=181 angle_range=181 bins=256 rows=4 center=110.1",
    "angles=200 angle_range=-180 angle_start=75 bins=256 rows=4 center=131.35",
    "angles=220 angle_range=220 bins=256 rows=4 center=120.8",
    "angles=181 angle_range=360 bins=256 center=150.25",
    "angles=361 angle_range=361 bins=256 center=101.4",
    "angles=400 angle_range=720 bins=256 center=127.9",
    FAN " angles=240 bins=256 center=143.7",
    "type=cone source_origin=300 source_detector=450 detector_spacing=1.5 angles=200 bins=256 "
    "rows=3 center=118.6",
    FAN " angles=240 angle_range=-360 bins=256 center=109.2",
    FAN " angles=250 angle_range=250 bins=256 rows=4 center=135.45",
    FAN " angles=180 angle_range=180 bins=256 rows=4 center=135.45",
    NARROW_FAN " angles=180 angle_range=180 bins=256 rows=4 center=112.7"};

TEST(center, in_every_kind_of_orbit) {
    expect_scans_found(ORBITS, RD_COUNT(ORBITS), (conditions){.radius = 80});
}

TEST(center, through_noise_stripes_and_an_air_level) {
    expect_scans_found(ORBITS, RD_COUNT(ORBITS),
                       (conditions){.radius = 80, .noise = 0.03, .stripes = 0.01, .air = 0.4});
}

TEST(center, of_a_sample_wider_than_the_detector) {
    expect_scans_found(ORBITS, RD_COUNT(ORBITS), (conditions){.radius = 170, .noise = 0.005});
}

TEST(center, when_the_sample_moves_far_between_the_end_views) {
    for (int i = 0; i < 20; i++) {
        const rd_geometry *g =
            test_geometry("angles=150 bins=500 center=%f", test_uniform(200, 300));
        expect_found(g, sample(g, (conditions){.radius = 300}), "sparse views");
    }
}

TEST(center, near_the_edge_of_the_detector) {
    const char *const scans[] = {"angles=360 angle_range=360 bins=256 center=20.3",
                                 "angles=360 angle_range=360 bins=1100 center=1070.6",
                                 FAN " angles=360 bins=200 center=178.4"};
    expect_scans_found(scans, RD_COUNT(scans),
                       (conditions){.radius = 130, .noise = 0.01, .stripes = 0.005, .air = 0.1});
}

TEST(center, with_few_views_or_a_limited_arc) {
    const char *const scans[] = {"angles=12 bins=256 center=140.6",
                                 "angles=45 bins=256 center=118.2",
                                 "angles=2 angle_range=360 bins=256 center=118.2",
                                 "angles=120 angle_range=120 bins=256 center=133.3",
                                 FAN " angles=140 angle_range=140 bins=256 center=141.3",
                                 NARROW_FAN " angles=30 angle_range=-180 bins=256 center=110.8"};
    expect_scans_found(scans, RD_COUNT(scans), (conditions){.radius = 80, .air = 0.2});
}

TEST(center, with_uneven_shuffled_angles) {
    for (int range = 180; range <= 360; range += 180) {
        rd_text angles = {0};
        for (int i = 0; i < 233; i++)
            rd_text_printf(&angles, "%s%.2f", i ? "," : "",
                           ((i * 89) % 233 + test_uniform(0, 0.9)) * range / 233);
        const rd_geometry *g =
            test_geometry("bins=256 center=139.3 angles=%s", rd_text_string(&angles));
        rd_text_free(&angles);
        expect_found(g, sample(g, (conditions){.radius = 80, .noise = 0.005}), "uneven");
    }
}

TEST(center, is_not_found_where_there_is_no_sample) {
    const conditions empty[] = {
        {.air = 0}, {.air = 0.4}, {.noise = 0.1}, {.noise = 0.01, .stripes = 0.02, .air = 0.4}};
    for (size_t i = 0; i < RD_COUNT(ORBITS); i++)
        for (size_t k = 0; k < RD_COUNT(empty); k++) {
            const rd_geometry *g = test_geometry("%s", ORBITS[i]);
            const rd_center got = find(g, sample(g, empty[k]));
            EXPECT_THAT(!got.found && got.confidence == 0, "%s, case %zu: %.2f (%s)", ORBITS[i], k,
                        got.center, got.method);
        }
}

TEST(center, is_not_found_when_the_axis_misses_the_detector) {
    const rd_geometry *g = test_geometry("angles=360 angle_range=360 bins=128 center=-30");
    EXPECT(!find(g, sample(g, (conditions){.radius = 200, .noise = 0.005})).found);
}
