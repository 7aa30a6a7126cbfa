/* FISTA (Beck and Teboulle, 2009), and Landweber's method, which is FISTA without momentum.
 * The residual at the extrapolated point follows from the last two residuals, so an iteration takes
 * one projection and still reports on the image itself. */
#include "operators/solvers/run.h"

#include <math.h>

typedef struct {
    rd_array *work, *gradient;
    rd_array *last_residual, *last_image; /* NULL without momentum */
    rd_buffer *curvature;
    double t, momentum, step;
    int iterations; /* that t and the momentum have followed */
} descent;

static rd_status compare(rd_run *run, void *state, rd_error *err) {
    const descent *self = state;
    return rd_run_on_data(
        run,
        (rd_sweep_call){.kernel = "fista_compare",
                        .tally = run->fit,
                        RD_ARGS(rd_array_in(run->data), rd_array_in(run->weights),
                                RD_RUN_REAL(run, self->momentum), rd_array_arg(self->last_residual),
                                rd_array_arg(self->work))},
        err);
}

static rd_status begin(rd_run *run, descent *self, rd_error *err) {
    RD_CHECK(rd_run_array(run, run->data, &self->work, err));
    RD_CHECK(rd_run_array(run, run->image, &self->gradient, err));
    RD_CHECK(rd_run_curvature(run, self->work, self->gradient, &self->curvature, err));
    RD_CHECK(rd_run_project_start(run, self->work, err));
    return compare(run, self, err);
}

static rd_status begin_landweber(rd_run *run, void *state, rd_error *err) {
    descent *self = state;
    self->step = run->options.relaxation;
    return begin(run, self, err);
}

static rd_status begin_fista(rd_run *run, void *state, rd_error *err) {
    descent *self = state;
    self->step = self->t = 1;
    RD_CHECK(rd_run_zeros(run, run->data, &self->last_residual, err));
    RD_CHECK(rd_run_zeros(run, run->image, &self->last_image, err));
    if (run->options.lambda > 0)
        RD_CHECK(rd_run_tally(run, &run->penalty, err));
    return begin(run, self, err);
}

static void follow(descent *self, int iterations) {
    for (; self->last_image && self->iterations < iterations; self->iterations++) {
        const double next = (1 + sqrt(1 + 4 * self->t * self->t)) / 2;
        self->momentum = (self->t - 1) / next;
        self->t = next;
    }
}

static rd_status update(rd_run *run, void *state, rd_error *err) {
    const descent *self = state;
    return rd_run_on_image(
        run,
        (rd_sweep_call){.kernel = "fista_update",
                        .tally = run->penalty,
                        RD_ARGS(rd_array_in(self->gradient), RD_BUF(self->curvature),
                                RD_RUN_REAL(run, self->step), RD_RUN_REAL(run, self->momentum),
                                RD_RUN_REAL(run, run->options.lambda), RD_RUN_BOUNDS(run),
                                rd_array_arg(self->last_image), rd_array_arg(run->image))},
        err);
}

static rd_status step(rd_run *run, void *state, rd_error *err) {
    descent *self = state;
    follow(self, run->iterations);
    RD_CHECK(rd_run_apply(run, run->op, RD_ADJOINT, self->work, self->gradient, update, self, err));
    follow(self, run->iterations + 1);
    return rd_run_apply(run, run->op, RD_FORWARD, run->image, self->work, compare, self, err);
}

static const rd_param landweber_params[] = {{RD_ITERATIONS(200)}, {RD_RELAXATION}, {0}};
static const rd_param fista_params[] = {
    {RD_ITERATIONS(50)},
    {RD_DOUBLE(rd_solver_options, lambda), .fallback = "0", RD_RANGE(0, 1e30),
     .help = "The weight of the sum of absolute values, which favours a mostly empty image"},
    {0}};

const rd_solver rd_landweber = {RD_SOLVER_PARAMS("Landweber", landweber_params),
                                .kernels = "kernels/solvers/fista.cl",
                                .data_copies = 1,
                                .image_copies = 2,
                                .state_size = sizeof(descent),
                                .begin = begin_landweber,
                                .step = step};
const rd_solver rd_fista = {RD_SOLVER_PARAMS("FISTA", fista_params),
                            .kernels = "kernels/solvers/fista.cl",
                            .data_copies = 2,
                            .image_copies = 3,
                            .state_size = sizeof(descent),
                            .begin = begin_fista,
                            .step = step};
