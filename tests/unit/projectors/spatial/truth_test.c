/* The 3-D projectors against values worked out on the host. */
#include "operators/geometry/vec3.h"
#include "operators/projectors/projector.h"
#include "tests/unit/projectors/spatial/scenes.h"

#include <math.h>

typedef struct {
    double centre[3], radius;
} sphere;

static void voxel_centre(const rd_geometry *g, size_t index, double point[3]) {
    const size_t x = index % g->width, y = index / g->width % g->height;
    const size_t z = index / g->width / g->height;
    point[0] = (x - (g->width - 1) / 2.0) * g->pixel_size;
    point[1] = ((g->height - 1) / 2.0 - y) * g->pixel_size;
    point[2] = (z - (g->depth - 1) / 2.0) * g->pixel_size;
}

/* Voxels on the surface get their share of it. */
static rd_array *sphere_volume(const rd_geometry *g, sphere ball) {
    const rd_space space = rd_geometry_volume(g, RD_FLOAT32);
    double *values = test_alloc(rd_space_count(&space), sizeof *values);
    for (size_t i = 0; i < rd_space_count(&space); i++) {
        double point[3];
        voxel_centre(g, i, point);
        rd_advance3(point, -1, ball.centre);
        values[i] = fmin(fmax((ball.radius - rd_length3(point)) / g->pixel_size + 0.5, 0), 1);
    }
    return test_array(space, values);
}

static double chord(const rd_geometry *g, const rd_view *view, double bin, double row,
                    sphere ball) {
    double point[3] = {0}, ray[3] = {0}, miss[3];
    rd_advance3(point, 1, view->origin);
    rd_advance3(point, bin, view->u);
    rd_advance3(point, row, view->v);
    rd_advance3(ray, 1, view->source);
    rd_advance3(ray, g->divergent ? -1 : 0, point);
    rd_advance3(point, -1, ball.centre);
    rd_cross3(point, ray, miss);
    return 2 * sqrt(fmax(ball.radius * ball.radius - rd_dot3(miss, miss) / rd_dot3(ray, ray), 0));
}

static double *sphere_projections(const rd_geometry *g, sphere ball) {
    double *values = test_alloc(g->views * g->rows * g->bins, sizeof *values), *next = values;
    for (size_t view = 0; view < g->views; view++)
        for (size_t row = 0; row < g->rows; row++)
            for (size_t bin = 0; bin < g->bins; bin++)
                *next++ = chord(g, &g->view[view], bin, row, ball);
    return values;
}

static const scene sphere_scenes[] = {SCENE_CONE,           SCENE_OFFSETS,      SCENE_HELICAL,
                                      SCENE_ROWS_DOWNWARDS, SCENE_SLANTED_RAYS, SCENE_TILTED,
                                      SCENE_LAMINOGRAPHY};

static void expect_chords(const rd_geometry *g, rd_weights weights, scene kind) {
    const sphere ball = {{0.4, -0.3, 0.2}, 0.47 * g->pixel_size * (double)g->depth};
    rd_op *op = scene_projector(g, weights, RD_FLOAT32, scene_variant());
    const double error =
        test_relative_error(test_values(test_apply(op, RD_FORWARD, sphere_volume(g, ball))),
                            sphere_projections(g, ball), rd_space_count(&op->range));
    EXPECT_THAT(error < 0.01, "scene %d is off by %g", kind, error);
}

TEST(spatial, joseph_gives_a_spheres_chords) {
    for (size_t i = 0; i < RD_COUNT(sphere_scenes); i++)
        expect_chords(scene_geometry(sphere_scenes[i], (scene_size){125, 127, 129, 5, 129, 131}),
                      RD_WEIGHTS_JOSEPH, sphere_scenes[i]);
}

/* The model ripples unless its voxels are finer than the detector. */
TEST(spatial, pixel_gives_a_spheres_chords) {
    for (size_t i = 0; i < RD_COUNT(sphere_scenes); i++) {
        rd_geometry fine = *scene_geometry(sphere_scenes[i], (scene_size){91, 93, 95, 3, 95, 97});
        fine.depth *= 2;
        fine.height *= 2;
        fine.width *= 2;
        fine.pixel_size /= 2;
        fine.slice_thickness /= 2;
        expect_chords(&fine, RD_WEIGHTS_PIXEL, sphere_scenes[i]);
    }
}

/* Interpolation is exact on data that is linear in the bin and the row. */
static double ramp(double view, double row, double bin) {
    return 1 + view + 0.3 * row - 0.2 * bin;
}

static double backprojected_ramp(const rd_geometry *g, size_t voxel, double source,
                                 double detector) {
    double p[3], sum = 0;
    voxel_centre(g, voxel, p);
    for (size_t view = 0; view < g->views; view++) {
        const double c = cos(g->angles[view]), s = sin(g->angles[view]);
        const double m = detector / (source - p[0] * s + p[1] * c);
        sum += m * m *
               ramp(view, g->center_row + m * p[2] / g->row_spacing,
                    g->center + m * (p[0] * c + p[1] * s) / g->detector_spacing);
    }
    return sum;
}

TEST(spatial, backprojection_follows_its_formula) {
    const rd_geometry *g = test_geometry("type=cone size=19,11,13 angles=7 rows=37 bins=35 "
                                         "source_origin=20 source_detector=50 pixel_size=0.5 "
                                         "center=16.3 center_row=18.6");
    const rd_space space = rd_geometry_projections(g, RD_FLOAT32);
    double *data = test_alloc(rd_space_count(&space), sizeof *data), *next = data;
    for (size_t view = 0; view < g->views; view++)
        for (size_t row = 0; row < g->rows; row++)
            for (size_t bin = 0; bin < g->bins; bin++)
                *next++ = ramp(view, row, bin);
    rd_array *volume = test_array(rd_geometry_volume(g, RD_FLOAT32), NULL);
    OK(rd_backproject(g, test_array(space, data), volume, ERR));

    const size_t voxels = rd_space_count(&volume->space);
    double *expected = test_alloc(voxels, sizeof *expected);
    for (size_t i = 0; i < voxels; i++)
        expected[i] = backprojected_ramp(g, i, 20, 50);
    EXPECT_NEAR(test_relative_error(test_values(volume), expected, voxels), 0, 1e-6);
}

TEST(spatial, a_distant_source_costs_no_precision) {
    const char *sizes = "size=19,21,23 rows=19 bins=27 angles=5 angle_range=360 pixel_size=1";
    const rd_geometry *far =
        test_geometry("type=cone source_origin=1e9 source_detector=3e9 %s", sizes);
    rd_op *cone = scene_projector(far, RD_WEIGHTS_JOSEPH, RD_FLOAT32, scene_variant());
    rd_op *parallel = scene_projector(test_geometry("type=parallel %s", sizes), RD_WEIGHTS_JOSEPH,
                                      RD_FLOAT32, RD_VARIANT_PLAIN);
    const rd_array *x = test_random_array(cone->domain);
    EXPECT_NEAR(
        scene_distance(test_apply(cone, RD_FORWARD, x), test_apply(parallel, RD_FORWARD, x)), 0,
        1e-5);
}
