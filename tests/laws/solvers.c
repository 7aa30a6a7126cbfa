/* What holds for every iterative method in the registry. */
#include "operators/array/vector.h"
#include "operators/methods/method.h"
#include "operators/runtime/transfers.h"
#include "tests/support/fixtures.h"

#include <math.h>

#define FOR_EACH_SOLVER(m)                                                                         \
    for (const rd_method *const *each = rd_methods, *m; (m = *each); each++) /* NOLINT */          \
        if ((m)->iterative)

static void free_report(void *report) {
    rd_report_free(report);
}

static rd_reconstruction make_job(const rd_geometry *geometry, const rd_array *data,
                                  const char *words) {
    return (rd_reconstruction){.geometry = geometry,
                               .model = rd_models[0],
                               .settings = test_settings("%s", words),
                               .data = data};
}

static rd_status attempt(const rd_method *method, rd_reconstruction *job, rd_array **volume) {
    rd_demands demands;
    OK(rd_report_new(&job->report, ERR));
    test_defer(job->report, free_report);
    *volume = test_array(rd_geometry_volume(job->geometry, job->data->space.dtype), NULL);
    RD_CHECK(method->plan(method, job->geometry, job->settings, &demands, ERR));
    return method->run(method, job, *volume, ERR);
}

static double *run(const rd_method *method, rd_reconstruction *job) {
    rd_array *volume = NULL;
    OK(attempt(method, job, &volume));
    return test_values(volume);
}

static const rd_fact *fact(const rd_reconstruction *job, const char *key) {
    const rd_fact *found = rd_report_find(job->report, key);
    REQUIRE(found);
    return found;
}

static size_t voxels(const rd_geometry *g) {
    return g->depth * g->height * g->width;
}

/* The exact line integrals of a ball of value 1 at the origin; of a disc, in a planar geometry. */
static rd_array *ball(const rd_geometry *g, rd_dtype dtype, double radius) {
    double *values = test_alloc(g->views * g->rows * g->bins, sizeof *values), *next = values;
    for (const rd_view *view = g->view; view < g->view + g->views; view++)
        for (size_t row = 0; row < g->rows; row++)
            for (size_t bin = 0; bin < g->bins; bin++) {
                double pp = 0, pd = 0, dd = 0;
                for (int k = 0; k < (g->planar ? 2 : 3); k++) {
                    const double p = view->origin[k] + bin * view->u[k] + row * view->v[k];
                    const double d = g->divergent ? p - view->source[k] : view->source[k];
                    pp += p * p, pd += p * d, dd += d * d;
                }
                *next++ = 2 * sqrt(fmax(radius * radius - pp + pd * pd / dd, 0));
            }
    return test_array(rd_geometry_projections(g, dtype), values);
}

static double core_mean(const rd_geometry *g, const double *values, double radius) {
    double sum = 0, count = 0;
    for (size_t i = 0; i < voxels(g); i++) {
        const size_t column = i % g->width, row = i / g->width % g->height;
        const size_t slice = i / g->width / g->height;
        const double distance =
            hypot(hypot(column - (g->width - 1) / 2.0, row - (g->height - 1) / 2.0),
                  slice - (g->depth - 1) / 2.0);
        if (distance * g->pixel_size < radius / 2)
            sum += values[i], count++;
    }
    return sum / count;
}

/* Without this, an empty registry would obey every law. */
TEST(solver_laws, the_promised_methods_are_listed) {
    const char *const names[] = {"fbp",  "fourier", "landweber", "sirt", "sart",
                                 "cgls", "mlem",    "fista",     "tv"};
    for (size_t i = 0; i < RD_COUNT(names); i++) {
        const rd_method *method = rd_method_find(names[i]);
        EXPECT_THAT(method && method->iterative == (i >= 2), "%s", names[i]);
    }
    EXPECT(rd_methods[0] == rd_method_find("fbp") && !rd_method_find("art"));
}

TEST(solver_laws, defaults_give_physical_values) {
    const struct {
        const char *geometry;
        rd_dtype dtype;
        double radius;
    } cases[] = {
        {"angles=90 bins=64 detector_spacing=0.05 pixel_size=0.025 size=128", RD_FLOAT32, 1},
        {"angles=90 bins=64 detector_spacing=0.05 pixel_size=0.05 size=64", RD_FLOAT64, 1},
        {"angles=720 bins=64 detector_spacing=0.05 pixel_size=0.1 size=32", RD_FLOAT32, 1},
        {"angles=30 bins=32 pixel_size=1e-7 size=32", RD_FLOAT32, 1e-6},
        {"type=fan source_origin=6 source_detector=12 angles=90 bins=64 pixel_size=0.05 size=64",
         RD_FLOAT32, 1},
        {"type=cone source_origin=60 source_detector=120 angles=24 rows=20 bins=20 size=20,20,20",
         RD_FLOAT32, 7},
    };
    for (size_t c = 0; c < RD_COUNT(cases); c++) {
        const rd_geometry *g = test_geometry("%s", cases[c].geometry);
        rd_reconstruction job = make_job(g, ball(g, cases[c].dtype, cases[c].radius), "");
        FOR_EACH_SOLVER(m) {
            const double mean = core_mean(g, run(m, &job), cases[c].radius);
            EXPECT_THAT(fabs(mean - 1) < 0.03, "%s gives %g for %s", m->name, mean,
                        cases[c].geometry);
        }
    }
}

static rd_reconstruction small_job(const char *words) {
    const rd_geometry *g = test_geometry("angles=20 bins=21 size=21");
    return make_job(g, ball(g, RD_FLOAT32, 7), words);
}

TEST(solver_laws, the_result_scales_with_the_data) {
    FOR_EACH_SOLVER(m) {
        rd_reconstruction job = small_job("iterations=8");
        const double *expected = run(m, &job);
        const double factors[] = {0x1p-50, 0x1p50};
        for (size_t f = 0; f < RD_COUNT(factors); f++) {
            rd_array *data = ball(job.geometry, RD_FLOAT32, 7);
            OK(rd_array_axpby(factors[f], data, 0, data, ERR));
            job.data = data;
            double *x = run(m, &job);
            for (size_t i = 0; i < voxels(job.geometry); i++)
                x[i] /= factors[f];
            const double error = test_relative_error(x, expected, voxels(job.geometry));
            EXPECT_THAT(error < 1e-5, "%s is off by %g at scale %g", m->name, error, factors[f]);
        }
    }
}

TEST(solver_laws, bounds_hold) {
    rd_reconstruction job = small_job("iterations=20 min=0.25 max=0.75");
    FOR_EACH_SOLVER(m) {
        rd_array *volume = NULL;
        rd_statistics found;
        OK(attempt(m, &job, &volume));
        OK(rd_array_statistics(volume, &found, ERR));
        EXPECT_THAT(found.min == 0.25 && found.max == 0.75, "%s spans %g to %g", m->name, found.min,
                    found.max);
    }
}

TEST(solver_laws, masked_rays_play_no_part) {
    rd_reconstruction job = small_job("iterations=8");
    const rd_space space = job.data->space;
    const rd_array *clean = job.data;
    double *spoilt = test_values(clean), *mask = test_values(clean);
    for (size_t i = 0; i < rd_space_count(&space); i++)
        if (!(mask[i] = i % 11 > 0))
            spoilt[i] = i % 2 ? NAN : 1e9;
    job.weights = test_array(space, mask);
    FOR_EACH_SOLVER(m) {
        job.data = clean;
        const double *expected = run(m, &job);
        job.data = test_array(space, spoilt);
        EXPECT_THAT(test_relative_error(run(m, &job), expected, voxels(job.geometry)) == 0, "%s",
                    m->name);
    }
}

TEST(solver_laws, a_start_from_fbp_is_closer) {
    FOR_EACH_SOLVER(m) {
        rd_reconstruction cold = small_job("iterations=1"),
                          warm = small_job("iterations=1 start=fbp");
        run(m, &cold);
        run(m, &warm);
        EXPECT_THAT(fact(&warm, "residual")->values[0] < fact(&cold, "residual")->values[0] / 2,
                    "%s", m->name);
    }
}

static rd_array *detector_row(const rd_array *stack, size_t row) {
    rd_box box = rd_box_whole(&stack->space);
    rd_array *cut = NULL;
    box.first[1] = row;
    box.count[1] = 1;
    OK(rd_array_cut(stack, &box, &cut, ERR));
    return test_keep_array(cut);
}

TEST(solver_laws, a_slice_does_not_depend_on_its_slab) {
    enum { SLICES = 3, BINS = 21, LIMIT = 300 };
    const rd_geometry *one = small_job("").geometry;
    const rd_geometry *all = test_geometry("angles=20 rows=3 bins=21 size=3,21,21");
    const rd_space space = rd_geometry_projections(all, RD_FLOAT64);
    double *values = test_values(ball(all, RD_FLOAT64, 7)),
           *weights = test_values(test_array(space, NULL));
    for (size_t i = 0; i < rd_space_count(&space); i++) {
        const size_t slice = i / BINS % SLICES;
        values[i] = slice * (values[i] + test_uniform(0, 3) * (slice == 2));
        weights[i] = test_uniform(1, 1 + 3.0 * slice);
    }
    rd_reconstruction job =
        make_job(all, test_array(space, values), "iterations=300 tolerance=0.08");
    job.weights = test_array(space, weights);
    FOR_EACH_SOLVER(m) {
        const double *together = run(m, &job);
        EXPECT(test_relative_error(run(m, &job), together, voxels(all)) == 0);
        double longest = 0, objective = 0;
        for (size_t k = 0; k < SLICES; k++) {
            rd_reconstruction part = job;
            part.geometry = one;
            part.data = detector_row(job.data, k);
            part.weights = detector_row(job.weights, k);
            const double *alone = run(m, &part);
            double worst = 0;
            for (size_t i = 0; i < voxels(one); i++)
                worst = fmax(worst, fabs(alone[i] - together[k * voxels(one) + i]));
            EXPECT_THAT(worst < 1e-8, "%s: slice %zu differs by %g", m->name, k, worst);
            const rd_fact *series = fact(&part, "objective");
            longest = fmax(longest, series->count);
            objective += series->values[series->count - 1];
        }
        EXPECT_THAT(longest > 1 && longest < LIMIT, "%s took %g iterations", m->name, longest);
        REQUIRE(fact(&job, "iterations")->values[0] == longest);
        EXPECT_NEAR(fact(&job, "objective")->values[(size_t)longest - 1], objective,
                    1e-8 * objective);
    }
}

TEST(solver_laws, only_scalars_cross_inside_the_loop) {
    rd_reconstruction job = small_job("iterations=5 tolerance=1e-9 min=0");
    FOR_EACH_SOLVER(m) {
        rd_array *volume = NULL;
        OK(attempt(m, &job, &volume));
        rd_runtime_reset_transfers(test_runtime());
        OK(m->run(m, &job, volume, ERR));
        const rd_traffic arrays =
            rd_runtime_transfers(test_runtime(), NULL, NULL).of[RD_TRAFFIC_ARRAYS];
        EXPECT_THAT(arrays.h2d_calls + arrays.d2h_calls == 0, "%s moves arrays", m->name);
    }
}

typedef struct {
    rd_directive after_three;
    int iterations;
    double progress, middle_pixel;
} observer;

static rd_directive direct(void *context) {
    const observer *seen = context;
    return seen->iterations < 3 ? RD_CONTINUE : seen->after_three;
}

static void note_progress(void *context, double fraction) {
    ((observer *)context)->progress = fraction;
}

static void note_iteration(void *context, int iteration, double residual, double objective) {
    ((observer *)context)->iterations = iteration;
    EXPECT(residual > 0 && objective > 0);
}

static bool always(void *context) {
    (void)context;
    return true;
}

static rd_status note_preview(void *context, const rd_array *slice, rd_error *err) {
    (void)err;
    ((observer *)context)->middle_pixel = test_values(slice)[rd_space_count(&slice->space) / 2];
    return RD_OK;
}

TEST(solver_laws, the_monitor_is_heard) {
    FOR_EACH_SOLVER(m) {
        observer seen = {.after_three = RD_STOP_AND_KEEP};
        rd_reconstruction job = small_job("iterations=12"), three = small_job("iterations=3");
        job.monitor = &(rd_monitor){&seen,          direct, note_progress,
                                    note_iteration, always, .preview = note_preview};
        const double *kept = run(m, &job);
        EXPECT(test_relative_error(kept, run(m, &three), voxels(job.geometry)) == 0);
        EXPECT(seen.iterations == 3 && seen.progress == 0.25 && fact(&job, "residual")->count == 3);
        EXPECT(seen.middle_pixel == kept[voxels(job.geometry) / 2]);
        seen = (observer){.after_three = RD_CANCEL};
        rd_array *volume = NULL;
        EXPECT_FAILS(attempt(m, &job, &volume), RD_ECANCELLED, "cancelled");
        EXPECT(seen.iterations == 3);
    }
}

static rd_array *constant(rd_space space, double value) {
    rd_array *array = test_array(space, NULL);
    OK(rd_array_fill(array, value, ERR));
    return array;
}

TEST(solver_laws, nothing_divides_by_zero) {
    const char *const cases[] = {"angles=1 bins=1 size=1", "angles=30 bins=64 size=16",
                                 "angles=2 bins=8 size=64"};
    for (size_t c = 0; c < 2 * RD_COUNT(cases); c++) {
        const rd_geometry *g = test_geometry("%s", cases[c / 2]);
        rd_reconstruction job =
            make_job(g, constant(rd_geometry_projections(g, RD_FLOAT32), c % 2), "iterations=10");
        FOR_EACH_SOLVER(m) {
            rd_array *volume = NULL;
            rd_statistics found;
            OK(attempt(m, &job, &volume));
            OK(rd_array_statistics(volume, &found, ERR));
            EXPECT_THAT(!found.not_finite && (c % 2 ? found.max > 0 : !found.min && !found.max),
                        "%s spans %g to %g for %s", m->name, found.min, found.max, cases[c / 2]);
        }
    }
}

TEST(solver_laws, pixels_that_no_ray_meets_keep_their_start) {
    const rd_geometry *g = test_geometry("angles=2 bins=8 size=64");
    rd_reconstruction job = make_job(g, ball(g, RD_FLOAT32, 3), "iterations=10 start=stored");
    job.images[RD_IMAGE_START] = constant(rd_geometry_volume(g, RD_FLOAT32), 0.5);
    FOR_EACH_SOLVER(m) {
        const double *x = run(m, &job);
        EXPECT_THAT(x[0] == 0.5 && x[32] != 0.5, "%s gives %g and %g", m->name, x[0], x[32]);
    }
}

TEST(solver_laws, bad_input_is_refused) {
    FOR_EACH_SOLVER(m) {
        rd_array *volume = NULL;
        rd_reconstruction job = small_job("min=2 max=1");
        EXPECT_FAILS(attempt(m, &job, &volume), RD_EINVALID, "above max");
        job = small_job("");
        job.weights = constant(job.data->space, -1);
        EXPECT_FAILS(attempt(m, &job, &volume), RD_EINVALID, "weights must be 0 or more");
        job = small_job("start=stored");
        job.images[RD_IMAGE_START] = job.data;
        EXPECT_FAILS(attempt(m, &job, &volume), RD_EINVALID, "20 x 1 x 21");
        job.images[RD_IMAGE_START] = constant(rd_geometry_volume(job.geometry, RD_FLOAT32), NAN);
        EXPECT_FAILS(attempt(m, &job, &volume), RD_EINVALID, "not finite");
    }
}

TEST(solver_laws, the_cgls_residual_never_grows) {
    const char *const beams[] = {
        "type=parallel size=31,40", "type=fan source_origin=60 source_detector=100 size=31,40",
        "type=cone source_origin=60 source_detector=100 rows=3 size=3,31,40"};
    for (size_t c = 0; c < RD_COUNT(beams); c++) {
        const rd_geometry *g =
            test_geometry("%s bins=53 pixel_size=0.7 detector_spacing=1.3 center=24.2 "
                          "angles=0,3,11,24,29,41,45,62,77,80,90,104,119,133,151,160,178",
                          beams[c]);
        rd_op *op = NULL;
        OK(rd_models[0]->create(rd_models[0], test_queue(), g, RD_FLOAT32, &op, ERR));
        const rd_array *data =
            test_apply(test_keep_op(op), RD_FORWARD, test_random_array(op->domain));
        rd_reconstruction job = make_job(g, data, "iterations=200");
        run(rd_method_find("cgls"), &job);
        const double *residual = fact(&job, "residual")->values;
        for (size_t i = 1; i < 200; i++)
            EXPECT(residual[i] <= residual[i - 1] * (1 + 1e-6));
        EXPECT(residual[199] < residual[0] / 50);
    }
}
