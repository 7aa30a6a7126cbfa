/* Least squares with total variation, or one of its relatives, by the primal-dual method of
 * Chambolle and Pock (2011). It is over-relaxed (Condat, 2013), and extrapolates the dual
 * variables, whose effect on the image follows from its last two values. */
#include "operators/linop/difference.h"
#include "operators/solvers/run.h"

#include <math.h>

/* lambda at smoothing=1, as a multiple of the backprojected noise. */
static const double noise_factor = 0.8;

enum { AXES = 3 };
/* As in tv.cl. */
enum { TV, HUBER, TGV, DIRECTIONAL };
static const char *const priors[] = {"tv", "huber", "tgv", "directional", NULL};

typedef struct {
    rd_array *work, *data_dual;
    rd_array *update, *last_pull;
    rd_array *field[AXES]; /* the gradient's dual variable; along z, y and x */
    /* For TGV (Bredies, Kunisch and Pock, 2010), within slices: the smooth part of the gradient,
     * along y and x; the last pull on that; and the dual variable of its own derivatives, along yy,
     * xx and xy. */
    rd_array *slope[2], *slope_pull[2], *bend[3];
    rd_buffer *curvature, *energy, *roughness, *response;
    rd_difference_axis axes[AXES];
    double z_scale, relaxation;
    float outline[6]; /* as in tv.cl */
} tv;

static bool couples_slices(const rd_solver_options *options) {
    return options->tv_dimensions == 3;
}

static double extra_images(const rd_solver_options *options) {
    return options->prior == TGV ? 7 : 0;
}

/* Measures the data's roughness, and how strongly A' responds to noise of unit size. */
static rd_status measure_noise(rd_run *run, tv *self, rd_error *err) {
    const rd_space *space = &run->data->space;
    const rd_difference_axis bins = rd_difference_along(space, space->rank - 1);
    RD_CHECK(rd_run_tally(run, &self->roughness, err));
    RD_CHECK(rd_run_tally(run, &self->response, err));
    RD_CHECK(rd_run_on_data(
        run,
        (rd_sweep_call){
            .kernel = "tv_roughness",
            .tally = self->roughness,
            .sweep = run->separable ? (rd_sweep){0} : rd_difference_sweep(space, RD_ONE_GROUP),
            RD_ARGS(
                RD_BITS(bins),
                RD_RUN_REAL(run, noise_factor *
                                     (isnan(run->options.smoothing) ? 1 : run->options.smoothing)),
                rd_array_in(run->exact_data), rd_array_in(run->weights), rd_array_out(self->work))},
        err));
    RD_CHECK(rd_op_apply(run->exact_op, RD_ADJOINT, 1, self->work, 0, self->update, err));
    RD_CHECK(rd_run_on_image(run,
                             (rd_sweep_call){.kernel = "tv_response",
                                             .tally = self->response,
                                             RD_ARGS(rd_array_in(self->update))},
                             err));
    return RD_OK;
}

#define STEPS_FROM                                                                                 \
    RD_RUN_REAL(run, run->options.lambda), RD_BUF(self->roughness), RD_BUF(self->response),        \
        RD_BUF(self->curvature), RD_BUF(self->energy),                                             \
        RD_RUN_REAL(run, (double)rd_space_count(&run->image->space) / (double)run->groups),        \
        RD_RUN_REAL(run, (double)rd_space_count(&run->data->space) / (double)run->groups),         \
        RD_RUN_REAL(run,                                                                           \
                    (run->options.prior == TGV ? 12 : 8) + 4 * self->z_scale * self->z_scale),     \
        RD_RUN_REAL(run, self->relaxation)

/* The parameters say what the kernel does with those arrays. */
#define FIELD(as)                                                                                  \
    RD_BITS(self->axes[0]), RD_BITS(self->axes[1]), RD_BITS(self->axes[2]),                        \
        RD_BITS(self->outline), RD_RUN_REAL(run, self->z_scale), as(self->field[0]),               \
        as(self->field[1]), as(self->field[2])

#define SECOND_ORDER(slope_as, bend_as)                                                            \
    slope_as(self->slope[0]), slope_as(self->slope[1]), bend_as(self->bend[0]),                    \
        bend_as(self->bend[1]), bend_as(self->bend[2])

/* Relaxation shrinks slow errors sooner but keeps quick ones ringing, so it sets in gradually. */
static double relaxation_at(int iteration) {
    return fmin(1 + iteration / 40.0, 1.8);
}

static rd_sweep rows_of(const rd_run *run) {
    return rd_difference_sweep(&run->image->space, run->separable ? 0 : RD_ONE_GROUP);
}

/* `work` holds the image's projection. */
static rd_status update_duals(rd_run *run, void *state, rd_error *err) {
    const tv *self = state;
    const double angle = run->options.direction * M_PI / 180;
    RD_CHECK(rd_run_on_image(
        run,
        (rd_sweep_call){.kernel = "tv_update_field",
                        .sweep = rows_of(run),
                        .tally = run->penalty,
                        RD_ARGS(STEPS_FROM, FIELD(rd_array_arg),
                                SECOND_ORDER(rd_array_in, rd_array_arg), RD_I32(run->options.prior),
                                RD_RUN_REAL(run, -sin(angle)), RD_RUN_REAL(run, cos(angle)),
                                RD_RUN_REAL(run, run->options.anisotropy),
                                rd_array_in(run->image))},
        err));
    return rd_run_on_data(
        run,
        (rd_sweep_call){.kernel = "tv_compare",
                        .tally = run->fit,
                        RD_ARGS(STEPS_FROM, rd_array_in(self->work), rd_array_in(run->data),
                                rd_array_in(run->weights), rd_array_arg(self->data_dual))},
        err);
}

static void map_outline(const rd_ellipse *e, float map[6]) {
    const double c = cos(e->angle * M_PI / 180), s = sin(e->angle * M_PI / 180);
    const double terms[] = {e->x, e->y, c / e->a, s / e->a, -s / e->b, c / e->b};
    for (size_t i = 0; i < RD_COUNT(terms) && e->a > 0; i++)
        map[i] = (float)terms[i];
}

static rd_status begin(rd_run *run, void *state, rd_error *err) {
    tv *self = state;
    const rd_space *space = &run->image->space;
    for (int i = 0; i < AXES; i++)
        self->axes[i] = rd_difference_along(space, space->rank - AXES + i);
    map_outline(&run->options.ellipse, self->outline);
    const bool across_slices =
        !run->separable && run->options.tv_dimensions != 2 && self->axes[0].extent > 1;
    self->z_scale = across_slices ? 1 / run->options.slice_spacing : 0;
    RD_CHECK(rd_run_array(run, run->data, &self->work, err));
    RD_CHECK(rd_run_array(run, run->image, &self->update, err));
    RD_CHECK(rd_run_curvature(run, self->work, self->update, &self->curvature, err));
    RD_CHECK(rd_run_tally(run, &self->energy, err));
    RD_CHECK(
        rd_run_on_data(run,
                       (rd_sweep_call){.kernel = "weighted_squares",
                                       .tally = self->energy,
                                       RD_ARGS(rd_array_in(run->data), rd_array_in(run->weights))},
                       err));
    if (isnan(run->options.lambda))
        RD_CHECK(measure_noise(run, self, err));
    for (int i = across_slices ? 0 : 1; i < AXES; i++)
        RD_CHECK(rd_run_zeros(run, run->image, &self->field[i], err));
    for (int i = 0; i < 3 && run->options.prior == TGV; i++) {
        RD_CHECK(rd_run_zeros(run, run->image, &self->bend[i], err));
        if (i < 2) {
            RD_CHECK(rd_run_zeros(run, run->image, &self->slope[i], err));
            RD_CHECK(rd_run_zeros(run, run->image, &self->slope_pull[i], err));
        }
    }
    RD_CHECK(rd_run_zeros(run, run->image, &self->last_pull, err));
    RD_CHECK(rd_run_zeros(run, run->data, &self->data_dual, err));
    RD_CHECK(rd_run_tally(run, &run->penalty, err));
    RD_CHECK(rd_run_project_start(run, self->work, err));
    self->relaxation = relaxation_at(0);
    return update_duals(run, self, err);
}

static rd_status update_primals(rd_run *run, void *state, rd_error *err) {
    const tv *self = state;
    RD_CHECK(rd_run_on_image(
        run,
        (rd_sweep_call){.kernel = "tv_update_image",
                        .sweep = rows_of(run),
                        RD_ARGS(STEPS_FROM, FIELD(rd_array_in), RD_RUN_BOUNDS(run),
                                rd_array_in(self->update), rd_array_arg(self->last_pull),
                                rd_array_arg(run->image))},
        err));
    if (run->options.prior == TGV)
        RD_CHECK(rd_run_on_image(run,
                                 (rd_sweep_call){.kernel = "tgv_update_slope",
                                                 .sweep = rows_of(run),
                                                 RD_ARGS(STEPS_FROM, FIELD(rd_array_in),
                                                         SECOND_ORDER(rd_array_arg, rd_array_in),
                                                         rd_array_arg(self->slope_pull[0]),
                                                         rd_array_arg(self->slope_pull[1]))},
                                 err));
    return RD_OK;
}

static rd_status step(rd_run *run, void *state, rd_error *err) {
    tv *self = state;
    self->relaxation = relaxation_at(run->iterations);
    RD_CHECK(rd_run_apply(run, run->op, RD_ADJOINT, self->data_dual, self->update, update_primals,
                          state, err));
    self->relaxation = relaxation_at(run->iterations + 1);
    return rd_run_apply(run, run->op, RD_FORWARD, run->image, self->work, update_duals, state, err);
}

static rd_status end(rd_run *run, rd_error *err) {
    RD_CHECK(rd_run_read(run, run->penalty, err));
    for (size_t g = 0; g < run->groups; g++)
        rd_report_max(run->report, "lambda", run->totals[g].max);
    return RD_OK;
}

static const rd_param params[] = {
    {RD_ITERATIONS(150)},
    {RD_DOUBLE(rd_solver_options, lambda), .automatic = "the noise in the data, times `smoothing`",
     RD_RANGE(0, 1e30), .common = true,
     .help = "The weight of the total variation: more gives a flatter image. The answer states the "
             "value that was used"},
    {RD_DOUBLE(rd_solver_options, smoothing), .keyword = "auto",
     .automatic = "auto: what best predicts held-out views", RD_RANGE(0, 1e6),
     .help = "lambda as a multiple of each slice's noise. Giving either spares the trial solves"},
    {RD_CHOICE(rd_solver_options, prior, priors), .fallback = "tv",
     .help = "tv favours flat regions; huber and tgv let them slope; directional favours structure "
             "along one direction"},
    {RD_DOUBLE(rd_solver_options, direction), .fallback = "0", RD_RANGE(-360, 360), .unit = "deg",
     .needs = "prior",
     .help = "For prior=directional: the direction of the fibres or layers, from x towards y"},
    {RD_DOUBLE(rd_solver_options, anisotropy), .fallback = "5", RD_RANGE(1, 1000), .needs = "prior",
     .help = "For prior=directional: how many times less a change across that direction costs"},
    {RD_NUMBERS(rd_solver_options, outline), RD_RANGE(-1e30, 1e30), .keyword = "auto|none",
     .automatic = "auto: what the shadows' edges show, in an arc of under 150 degrees",
     .help = "X,Y,RADIUS or X,Y,A,B,ANGLE: a circle or an ellipse, from the axis and in "
             "pixel_size's unit, "
             "outside which matter is put only where the data demands it"},
    {RD_INT(rd_solver_options, tv_dimensions), RD_RANGE(2, 3),
     .automatic = "2 where slices are independent, as in parallel and fan beam; otherwise 3",
     .help = "2 smooths within slices; 3 smooths across them too"},
    {RD_DOUBLE(rd_solver_options, slice_spacing), .automatic = "slice_thickness over pixel_size",
     RD_RANGE(1e-3, 1e6), .unit = "pixels",
     .help = "The distance between slices, for 3-D total variation"},
    {0}};

const rd_solver rd_tv = {RD_SOLVER_PARAMS("Total variation", params),
                         .kernels = "kernels/solvers/tv.cl",
                         .data_copies = 2,
                         .image_copies = 5,
                         .couples_slices = couples_slices,
                         .extra_images = extra_images,
                         .warm_up = 20,
                         .state_size = sizeof(tv),
                         .begin = begin,
                         .step = step,
                         .end = end};
