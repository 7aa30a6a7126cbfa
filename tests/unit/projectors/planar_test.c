/* The planar projectors against truth from outside: closed forms, and the peers' conventions. */
#include "operators/projectors/backend.h"
#include "operators/projectors/projector.h"
#include "tests/support/fixtures.h"

#include <math.h>
#include <string.h>

#define FAN "type=fan source_origin=64 source_detector=128"

static double *project(const char *model_name, const rd_geometry *g, const double *image) {
    const rd_model *model = rd_model_find(model_name);
    REQUIRE(model);
    rd_op *op = NULL;
    OK(model->create(model, test_queue(), g, RD_FLOAT32, &op, ERR));
    return test_values(test_apply(test_keep_op(op), RD_FORWARD, test_array(op->domain, image)));
}

static double pixel_x(const rd_geometry *g, double column) {
    return (column - ((double)g->width - 1) / 2) * g->pixel_size;
}

static double pixel_y(const rd_geometry *g, double row) {
    return (((double)g->height - 1) / 2 - row) * g->pixel_size;
}

/* A tilted ellipse beside the axis, of value 1, as the map that takes it to the unit circle. */
static void to_circle(double x, double y, bool is_point, double out[2]) {
    x -= is_point ? 2.5 : 0;
    y -= is_point ? -1.5 : 0;
    out[0] = (x * cos(0.5) + y * sin(0.5)) / 16;
    out[1] = (y * cos(0.5) - x * sin(0.5)) / 10;
}

static double *sample_ellipse(const rd_geometry *g) {
    double *image = test_alloc(g->height * g->width, sizeof *image);
    for (size_t row = 0; row < 4 * g->height; row++) {
        for (size_t column = 0; column < 4 * g->width; column++) {
            double p[2];
            to_circle(pixel_x(g, ((double)column - 1.5) / 4), pixel_y(g, ((double)row - 1.5) / 4),
                      true, p);
            image[row / 4 * g->width + column / 4] += hypot(p[0], p[1]) < 1 ? 1.0 / 16 : 0;
        }
    }
    return image;
}

/* From the documented coordinates, not from the geometry's vectors. */
static double ellipse_chord(const rd_geometry *g, double angle, double bin) {
    const double c = cos(angle);
    const double s = sin(angle);
    const double u = (bin - g->center) * g->detector_spacing;
    const double tilt = g->divergent ? atan2(u, g->source_detector) : 0;
    double point[2];
    double step[2];
    to_circle(g->divergent ? g->source_origin * s : u * c,
              g->divergent ? -g->source_origin * c : u * s, true, point);
    to_circle(-sin(angle - tilt), cos(angle - tilt), false, step);
    const double speed = hypot(step[0], step[1]);
    const double distance = (point[0] * step[1] - point[1] * step[0]) / speed;
    return 2 * sqrt(fmax(0, 1 - distance * distance)) / speed;
}

TEST(planar, ellipses_match_their_closed_form) {
    static const char *const scans[] = {"detector_spacing=0.3 bins=141 center=66.3",
                                        FAN " detector_spacing=0.7 bins=150 center=77.1"};
    for (size_t i = 0; i < RD_COUNT(scans); i++) {
        const rd_geometry *g =
            test_geometry("%s size=200,243 pixel_size=0.16 angles=23 angle_start=3", scans[i]);
        const double *image = sample_ellipse(g);
        double *expected = test_alloc(g->views * g->bins, sizeof *expected);
        for (size_t k = 0; k < g->views * g->bins; k++)
            expected[k] = ellipse_chord(g, g->angles[k / g->bins], (double)(k % g->bins));
        for (const rd_model *const *model = rd_models; *model; model++) {
            const double *actual = project((*model)->name, g, image);
            EXPECT_NEAR(test_relative_error(actual, expected, g->views * g->bins), 0, 0.01);
        }
    }
}

/* The views of one pixel: where scikit-image, ASTRA, TomoPy and gratopy put it. */
static const struct {
    const char *scan;
    double centroids[6], sums[6];
} peers[] = {
    {"size=32 bins=32", {21, 24.013, 23, 16.914, 10, 8}, {1, 1, 1, 1, 1, 1}},
    {"size=33 bins=33", {21, 24.330, 24, 18.121, 11, 8}, {1, 1, 1, 1, 1, 1}},
    {FAN " size=32 bins=32",
     {20.423, 23.543, 23.705, 17.151, 9.270, 8.594},
     {0.898, 0.952, 1.103, 1.168, 1.138, 0.926}},
    {FAN " size=33 bins=33", {20.444, 23.791, 24.678, 18.477, 10.286, 8.580}, {0}},
};

static void check_spot(const char *model, double sigma, double sum_tolerance) {
    for (size_t i = 0; i < RD_COUNT(peers); i++) {
        const rd_geometry *g =
            test_geometry("%s pixel_size=1 angles=0,30,90,135,180,270", peers[i].scan);
        double *image = test_alloc(g->height * g->width, sizeof *image);
        double mass = 0;
        for (size_t row = 0; row < g->height; row++) {
            for (size_t column = 0; column < g->width; column++) {
                const double distance = hypot((double)row - 8, (double)column - 21) / sigma;
                mass += image[row * g->width + column] = exp(-distance * distance / 2);
            }
        }
        const double *values = project(model, g, image);
        for (size_t view = 0; view < g->views; view++) {
            double sum = 0;
            double moment = 0;
            for (size_t bin = 0; bin < g->bins; bin++) {
                sum += values[view * g->bins + bin];
                moment += values[view * g->bins + bin] * (double)bin;
            }
            EXPECT_NEAR(moment / sum, peers[i].centroids[view], 0.05);
            if (peers[i].sums[view] > 0)
                EXPECT_NEAR(sum / mass, peers[i].sums[view], sum_tolerance);
        }
    }
}

TEST(planar, a_pixel_lands_where_the_peers_put_it) {
    check_spot("pixel", 0.01, 0.001);
}

/* Rays sample a single pixel too coarsely, and where a fan thins out they ripple even on a spot. */
TEST(planar, a_spot_lands_where_the_peers_put_it) {
    check_spot("joseph", 1.3, 0.015);
}

TEST(planar, joseph_interpolates_across_the_ray) {
    /* At 30 degrees a ray is 1 / cos long in each row, and bin 1 passes the pixel's centre by
     * 0.25 / cos along the row. */
    const rd_geometry *g = test_geometry("size=1 bins=3 center=0.75 angles=30,120");
    const double *values = project("joseph", g, (const double[]){1});
    const double c = cos(M_PI / 6);
    const double expected[] = {(1 - 0.75 / c) / c, (1 - 0.25 / c) / c, 0};
    for (size_t i = 0; i < 6; i++)
        EXPECT_NEAR(values[i], expected[i % 3], 1e-6);
}

static double interpolate(const double *row, size_t bins, double at) {
    double sum = 0;
    for (size_t bin = 0; bin < bins; bin++)
        sum += row[bin] * fmax(0, 1 - fabs(at - (double)bin));
    return sum;
}

static double backprojected(const rd_geometry *g, const double *data, double x, double y) {
    double sum = 0;
    for (size_t view = 0; view < g->views; view++) {
        const double c = cos(g->angles[view]);
        const double s = sin(g->angles[view]);
        const double w = g->divergent ? (g->source_origin - x * s + y * c) / g->source_detector : 1;
        const double bin = (x * c + y * s) / w / g->detector_spacing + g->center;
        sum += interpolate(data + view * g->bins, g->bins, bin) / (w * w);
    }
    return sum;
}

TEST(planar, backprojection_interpolates_and_weighs_by_depth) {
    static const char *const scans[] = {"type=parallel", FAN};
    for (size_t i = 0; i < RD_COUNT(scans); i++) {
        const rd_geometry *g = test_geometry(
            "%s size=31,40 pixel_size=0.7 detector_spacing=1.3 bins=23 center=9.2 angles=17",
            scans[i]);
        const rd_array *data = test_random_array(rd_geometry_projections(g, RD_FLOAT32));
        rd_array *image = test_array(rd_geometry_volume(g, RD_FLOAT32), NULL);
        OK(rd_backproject(g, data, image, ERR));
        const double *samples = test_values(data);
        double *expected = test_alloc(g->height * g->width, sizeof *expected);
        for (size_t row = 0; row < g->height; row++)
            for (size_t column = 0; column < g->width; column++)
                expected[row * g->width + column] =
                    backprojected(g, samples, pixel_x(g, (double)column), pixel_y(g, (double)row));
        EXPECT_NEAR(test_relative_error(test_values(image), expected, g->height * g->width), 0,
                    1e-5);
    }
}

TEST(planar, an_unknown_variant_is_refused) {
    const char *before = getenv("RADOND_VARIANT");
    char *saved = before ? test_defer(strdup(before), free) : NULL;
    rd_variant variant = RD_VARIANT_COUNT;
    setenv("RADOND_VARIANT", "plain", 1);
    EXPECT(rd_variant_choose(test_queue(), &variant, ERR) == RD_OK && variant == RD_VARIANT_PLAIN);
    setenv("RADOND_VARIANT", "fastest", 1);
    EXPECT_FAILS(rd_variant_choose(test_queue(), &variant, ERR), RD_EINVALID, "'fastest'");
    if (saved)
        setenv("RADOND_VARIANT", saved, 1);
    else
        unsetenv("RADOND_VARIANT");
}
