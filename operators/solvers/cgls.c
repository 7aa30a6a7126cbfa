/* Conjugate gradients for least squares (Hestenes and Stiefel, 1952).
 * It uses the Polak-Ribiere factor and an exact line search. In exact arithmetic these give the
 * classic iterates; with rounding they keep the objective from growing once it has converged.
 * With bounds, pixels that press on one are held, and each step is bent into the box before its
 * line search, at the cost of one more projection. */
#include "operators/solvers/run.h"

#include <math.h>

typedef struct {
    rd_array *residual, *work;               /* shaped as the data */
    rd_array *update, *descent, *direction;  /* shaped as the image */
    rd_buffer *norms[2], *slope, *curvature; /* the norms take turns */
} cgls;

static rd_status begin(rd_run *run, void *state, rd_error *err) {
    cgls *self = state;
    RD_CHECK(rd_run_array(run, run->data, &self->residual, err));
    RD_CHECK(rd_run_array(run, run->data, &self->work, err));
    RD_CHECK(rd_run_array(run, run->image, &self->update, err));
    RD_CHECK(rd_run_zeros(run, run->image, &self->descent, err));
    RD_CHECK(rd_run_zeros(run, run->image, &self->direction, err));
    RD_CHECK(rd_run_tally(run, &self->norms[0], err));
    RD_CHECK(rd_run_tally(run, &self->norms[1], err));
    RD_CHECK(rd_run_tally(run, &self->slope, err));
    RD_CHECK(rd_run_tally(run, &self->curvature, err));
    if (run->options.lambda > 0)
        RD_CHECK(rd_run_tally(run, &run->penalty, err));
    RD_CHECK(rd_run_project_start(run, self->work, err));
    return rd_run_on_data(
        run,
        (rd_sweep_call){.kernel = "cgls_begin",
                        RD_ARGS(rd_array_in(run->data), rd_array_in(run->weights),
                                rd_array_out(self->residual), rd_array_arg(self->work))},
        err);
}

static bool is_bounded(const rd_run *run) {
    return isfinite(run->low) || isfinite(run->high) || run->lows || run->highs;
}

static rd_status choose_direction(rd_run *run, void *state, rd_error *err) {
    const cgls *self = state;
    const rd_array *image = is_bounded(run) || run->options.lambda > 0 ? run->image : NULL;
    rd_buffer *norms = self->norms[run->iterations % 2],
              *last_norms = self->norms[1 - run->iterations % 2];
    RD_CHECK(
        rd_run_on_image(run,
                        (rd_sweep_call){.kernel = "cgls_descent",
                                        .tally = norms,
                                        RD_ARGS(rd_array_in(self->update), rd_array_in(image),
                                                RD_RUN_REAL(run, run->options.lambda),
                                                RD_RUN_BOUNDS(run), rd_array_arg(self->descent))},
                        err));
    return rd_run_on_image(
        run,
        (rd_sweep_call){.kernel = "cgls_direction",
                        .tally = self->slope,
                        RD_ARGS(RD_BUF(norms), RD_BUF(last_norms), rd_array_in(self->descent),
                                rd_array_in(image), RD_RUN_BOUNDS(run),
                                rd_array_arg(self->direction))},
        err);
}

static rd_status measure(rd_run *run, void *state, rd_error *err) {
    const cgls *self = state;
    return rd_run_on_data(
        run,
        (rd_sweep_call){.kernel = "weighted_squares",
                        .tally = self->curvature,
                        RD_ARGS(rd_array_in(self->work), rd_array_in(run->weights))},
        err);
}

#define LINE_SEARCH(longest)                                                                       \
    RD_BUF(self->slope), RD_BUF(self->curvature), RD_RUN_REAL(run, run->options.lambda),           \
        RD_RUN_REAL(run, longest)

/* Leaves in `update` the part of the full step that stays within the bounds. */
static rd_status bend(rd_run *run, cgls *self, rd_error *err) {
    RD_CHECK(
        rd_run_on_image(run,
                        (rd_sweep_call){.kernel = "cgls_bend",
                                        RD_ARGS(LINE_SEARCH(INFINITY), rd_array_in(self->direction),
                                                rd_array_in(run->image), RD_RUN_BOUNDS(run),
                                                rd_array_out(self->update))},
                        err));
    RD_CHECK(rd_run_on_image(
        run,
        (rd_sweep_call){.kernel = "cgls_slope",
                        .tally = self->slope,
                        RD_ARGS(rd_array_in(self->descent), rd_array_in(self->update))},
        err));
    return rd_run_apply(run, run->op, RD_FORWARD, self->update, self->work, measure, self, err);
}

static rd_status step(rd_run *run, void *state, rd_error *err) {
    cgls *self = state;
    const bool bounded = is_bounded(run);
    const double longest = bounded ? 1 : INFINITY;
    RD_CHECK(rd_run_apply(run, run->op, RD_ADJOINT, run->weights ? self->work : self->residual,
                          self->update, choose_direction, self, err));
    RD_CHECK(
        rd_run_apply(run, run->op, RD_FORWARD, self->direction, self->work, measure, self, err));
    if (bounded)
        RD_CHECK(bend(run, self, err));
    RD_CHECK(rd_run_on_image(
        run,
        (rd_sweep_call){.kernel = "cgls_move_image",
                        .tally = run->penalty,
                        RD_ARGS(LINE_SEARCH(longest),
                                rd_array_in(bounded ? self->update : self->direction),
                                RD_RUN_BOUNDS(run), rd_array_arg(run->image))},
        err));
    return rd_run_on_data(
        run,
        (rd_sweep_call){.kernel = "cgls_move_residual",
                        .tally = run->fit,
                        RD_ARGS(LINE_SEARCH(longest), rd_array_in(run->weights),
                                (run->weights ? rd_array_arg : rd_array_in)(self->work),
                                rd_array_arg(self->residual))},
        err);
}

static const rd_param params[] = {
    {RD_ITERATIONS(20)},
    {RD_DOUBLE(rd_solver_options, lambda), .fallback = "0", RD_RANGE(0, 1e30),
     .help = "The weight of the Tikhonov term, half the sum of the squared values"},
    {0}};

const rd_solver rd_cgls = {RD_SOLVER_PARAMS("CGLS", params),
                           .kernels = "kernels/solvers/cgls.cl",
                           .data_copies = 2,
                           .image_copies = 3,
                           .state_size = sizeof(cgls),
                           .begin = begin,
                           .step = step};
