/* Each solver against another algorithm, run on the host with the operator's dense matrix. */
#include "operators/projectors/projector.h"
#include "operators/solvers/solver.h"
#include "tests/support/fixtures.h"

#include <math.h>
#include <string.h>

enum { DEPTH = 2, HEIGHT = 4, WIDTH = 5, VIEWS = 9, BINS = 11 };
enum { PIXELS = DEPTH * HEIGHT * WIDTH, RAYS = VIEWS * DEPTH * BINS };

typedef struct {
    rd_op *op;
    double a[RAYS][PIXELS], row_sum[RAYS], truth[PIXELS], b[RAYS], w[RAYS];
    double residual, objective; /* the last that the solver reported */
} dense;

static double project(const dense *p, size_t ray, const double *x) {
    double sum = 0;
    for (size_t j = 0; j < PIXELS; j++)
        sum += p->a[ray][j] * x[j];
    return sum;
}

static dense *make_problem(double noise) {
    dense *p = test_alloc(1, sizeof *p);
    const rd_geometry *g = test_geometry("angles=%d rows=%d bins=%d size=%d,%d,%d pixel_size=0.7 "
                                         "detector_spacing=0.4",
                                         VIEWS, DEPTH, BINS, DEPTH, HEIGHT, WIDTH);
    OK(rd_models[0]->create(rd_models[0], test_queue(), g, RD_FLOAT64, &p->op, ERR));
    test_keep_op(p->op);
    for (size_t j = 0; j < PIXELS; j++) {
        double unit[PIXELS] = {0};
        unit[j] = 1;
        const double *column =
            test_values(test_apply(p->op, RD_FORWARD, test_array(p->op->domain, unit)));
        for (size_t i = 0; i < RAYS; i++)
            p->row_sum[i] += p->a[i][j] = column[i];
        p->truth[j] = test_uniform(0.1, 1);
    }
    for (size_t i = 0; i < RAYS; i++) {
        p->b[i] = project(p, i, p->truth) * (1 + test_uniform(-noise, noise));
        p->w[i] = i % 13 ? test_uniform(0.5, 2) : 0;
    }
    return p;
}

static double last_of(const rd_report *report, const char *key) {
    const rd_fact *fact = rd_report_find(report, key);
    REQUIRE(fact);
    return fact->values[fact->count - 1];
}

static double *solve(dense *p, const rd_solver *solver, const char *words) {
    rd_problem problem = {.op = p->op,
                          .data = test_array(p->op->range, p->b),
                          .weights = test_array(p->op->range, p->w),
                          .image = test_array(p->op->domain, NULL),
                          .separable = true,
                          .settings = test_settings("%s", words)};
    OK(rd_report_new(&problem.report, ERR));
    OK(rd_solve(solver, &problem, ERR));
    p->residual = last_of(problem.report, "residual");
    p->objective = last_of(problem.report, "objective");
    rd_report_free(problem.report);
    return test_values(problem.image);
}

static double misfit(const dense *p, const double *w, const double *x) {
    double sum = 0;
    for (size_t i = 0; i < RAYS; i++)
        sum += w[i] * pow(project(p, i, x) - p->b[i], 2) / 2;
    return sum;
}

static void expect_match(const dense *p, const double *x, const double *expected, double tolerance,
                         const char *what) {
    const double error = test_relative_error(x, expected, PIXELS);
    EXPECT_THAT(error < tolerance, "%s is off by %g", what, error);
    EXPECT_NEAR(p->residual, sqrt(2 * misfit(p, p->w, x)), 1e-8);
}

typedef struct {
    const rd_solver *solver;
    const char *words;
    double l1, l2, low, high;
} least_squares;

/* Exact minimisation along one coordinate after another. */
static void descend(const dense *p, const double *w, const least_squares *c, double *x) {
    double r[RAYS];
    memcpy(r, p->b, sizeof r);
    for (int turn = 0; turn < 1000 * PIXELS; turn++) {
        const int j = turn % PIXELS;
        double slope = 0, bend = 0;
        for (size_t i = 0; i < RAYS; i++) {
            slope += w[i] * p->a[i][j] * (r[i] + p->a[i][j] * x[j]);
            bend += w[i] * p->a[i][j] * p->a[i][j];
        }
        const double best = copysign(fmax(fabs(slope) - c->l1, 0), slope) / (bend + c->l2);
        const double next = fmin(fmax(best, c->low), c->high);
        for (size_t i = 0; i < RAYS; i++)
            r[i] -= p->a[i][j] * (next - x[j]);
        x[j] = next;
    }
}

TEST(solvers, least_squares_solvers_reach_the_dense_minimum) {
    const least_squares cases[] = {
        {&rd_cgls, "iterations=60", 0, 0, -9, 9},
        {&rd_cgls, "iterations=60 lambda=0.5", 0, 0.5, -9, 9},
        {&rd_cgls, "iterations=200 lambda=0.1 min=0.3 max=0.8", 0, 0.1, 0.3, 0.8},
        {&rd_fista, "iterations=1000 lambda=20 max=0.6", 20, 0, -9, 0.6},
        {&rd_landweber, "iterations=1500 relaxation=1.8 min=0.3", 0, 0, 0.3, 9},
        {&rd_sirt, "iterations=1500 relaxation=1.8 max=0.8", 0, 0, -9, 0.8},
        {&rd_tv, "iterations=1500 lambda=0", 0, 0, -9, 9},
    };
    dense *p = make_problem(0.1);
    for (const least_squares *c = cases; c < cases + RD_COUNT(cases); c++) {
        double w[RAYS], expected[PIXELS] = {0};
        for (size_t i = 0; i < RAYS; i++)
            w[i] = p->w[i] / (c->solver != &rd_sirt ? 1 : p->row_sum[i] ? p->row_sum[i] : INFINITY);
        descend(p, w, c, expected);
        const double *x = solve(p, c->solver, c->words);
        expect_match(p, x, expected, 1e-4, c->words);
        double objective = misfit(p, w, x);
        for (size_t j = 0; j < PIXELS; j++)
            objective += c->l1 * fabs(x[j]) + c->l2 * x[j] * x[j] / 2;
        EXPECT_NEAR(p->objective, objective, 1e-8);
    }
}

TEST(solvers, subsets_recover_consistent_data) {
    dense *p = make_problem(0);
    expect_match(p, solve(p, &rd_sart, "iterations=1000 subsets=4"), p->truth, 1e-6, "sart");
    const double *x = solve(p, &rd_mlem, "iterations=500 subsets=99");
    EXPECT_NEAR(test_relative_error(x, p->truth, PIXELS), 0, 1e-4);
}

TEST(solvers, mlem_follows_the_textbook_iterates) {
    dense *p = make_problem(0.1);
    double x[PIXELS], divergence = 0;
    for (size_t j = 0; j < PIXELS; j++)
        x[j] = 1;
    for (int iteration = 0; iteration < 10; iteration++) {
        double sum[PIXELS] = {0}, sensitivity[PIXELS] = {0};
        for (size_t i = 0; i < RAYS; i++)
            for (size_t j = 0; j < PIXELS && p->row_sum[i] > 0; j++) {
                sum[j] += p->w[i] * p->a[i][j] * p->b[i] / project(p, i, x);
                sensitivity[j] += p->w[i] * p->a[i][j];
            }
        for (size_t j = 0; j < PIXELS; j++)
            x[j] *= sum[j] / sensitivity[j];
    }
    expect_match(p, solve(p, &rd_mlem, "iterations=10"), x, 1e-10, "mlem");
    for (size_t i = 0; i < RAYS; i++)
        if (p->row_sum[i] > 0) {
            const double model = project(p, i, x);
            divergence += p->w[i] * (model - p->b[i] + p->b[i] * log(p->b[i] / model));
        }
    EXPECT_NEAR(p->objective, divergence, 1e-9);
}

/* The sum of sqrt(|gradient|^2 + smoothing^2); adds its derivative, times lambda, to `slope`. */
static double variation(const double *x, double z_scale, double smoothing, double lambda,
                        double *slope) {
    const int stride[] = {HEIGHT * WIDTH, WIDTH, 1}, extent[] = {DEPTH, HEIGHT, WIDTH};
    const double scale[] = {z_scale, 1, 1};
    double sum = 0;
    for (int j = 0; j < PIXELS; j++) {
        int next[3];
        double d[3], squares = smoothing * smoothing;
        for (int k = 0; k < 3; k++) {
            next[k] = j / stride[k] % extent[k] + 1 < extent[k] ? j + stride[k] : j;
            d[k] = scale[k] * (x[next[k]] - x[j]);
            squares += d[k] * d[k];
        }
        sum += sqrt(squares);
        for (int k = 0; k < 3 && slope; k++) {
            slope[next[k]] += lambda * scale[k] * d[k] / sqrt(squares);
            slope[j] -= lambda * scale[k] * d[k] / sqrt(squares);
        }
    }
    return lambda * sum;
}

/* Heavy-ball descent on a slightly smoothed objective. */
static void minimise_variation(const dense *p, double z_scale, double lambda, double *x) {
    const double smoothing = 1e-4, step = smoothing / (12 * lambda);
    double velocity[PIXELS] = {0};
    for (int iteration = 0; iteration < 6000; iteration++) {
        double slope[PIXELS] = {0};
        variation(x, z_scale, smoothing, lambda, slope);
        for (size_t i = 0; i < RAYS; i++) {
            const double r = p->w[i] * (project(p, i, x) - p->b[i]);
            for (size_t j = 0; j < PIXELS; j++)
                slope[j] += p->a[i][j] * r;
        }
        for (size_t j = 0; j < PIXELS; j++)
            x[j] += velocity[j] = 0.992 * velocity[j] - step * slope[j];
    }
}

TEST(solvers, tv_reaches_the_dense_minimum) {
    dense *p = make_problem(0.1);
    const char *const words[] = {"iterations=4000 lambda=0.5",
                                 "iterations=4000 lambda=0.5 tv_dimensions=3 slice_spacing=2"};
    for (int coupled = 0; coupled < 2; coupled++) {
        double expected[PIXELS] = {0};
        minimise_variation(p, 0.5 * coupled, 0.5, expected);
        const double *x = solve(p, &rd_tv, words[coupled]);
        expect_match(p, x, expected, 1e-3, words[coupled]);
        EXPECT_NEAR(p->objective, misfit(p, p->w, x) + variation(x, 0.5 * coupled, 0, 0.5, NULL),
                    1e-8);
    }
}
