/* The loop around every solver: the start, the stopping test, the history and the monitor. */
#include "operators/base/clock.h"
#include "operators/solvers/checkpoint.h"

#include <math.h>

enum { UNIFORM, POISSON };
static const char *const noises[] = {"uniform", "poisson", NULL};

static const rd_param params[] = {
    {RD_DOUBLE(rd_iteration_options, tolerance), .fallback = "0", RD_RANGE(0, 1),
     .help = "Stop once an iteration changes the image by less than this fraction of its norm; 0 "
             "runs all the iterations"},
    {RD_DOUBLE(rd_iteration_options, min), .automatic = "no lower bound", .takes_array = true,
     .common = true,
     .help = "The lowest value that a pixel may take: a number, where 0 suits attenuation, or an "
             "array"},
    {RD_DOUBLE(rd_iteration_options, max), .automatic = "no upper bound", .takes_array = true,
     .help = "The highest value that a pixel may take: a number or an array"},
    {RD_TEXT(rd_iteration_options, start), .fallback = "zero", .keyword = "zero|fbp",
     .takes_array = true, .help = "The starting image: zero, fbp, or the name of a stored array"},
    {RD_TEXT(rd_iteration_options, mask), .takes_array = true, .automatic = "everywhere",
     .help = "An array that is 0 where the object cannot be: a file or a name"},
    {RD_TEXT(rd_iteration_options, resume), .takes_array = true, .automatic = "none",
     .help = "A checkpoint to go on from, for `iterations` more: a file or a name"},
    {RD_CHOICE(rd_iteration_options, noise, noises), .fallback = "uniform",
     .help = "poisson weighs each ray by its counts, as its line integral gives them"},
    {0}};

const rd_param_group rd_iteration_params = {"Iterative methods", params,
                                            sizeof(rd_iteration_options)};

static rd_status take_outline(const rd_solver *solver, rd_solver_options *own, rd_error *err) {
    const size_t count = own->outline.count;
    const double *given = own->outline.values;
    const bool is_valid = (count == 3 || (count == 5 && given[3] > 0)) && given[2] > 0;
    if (is_valid)
        own->ellipse = (rd_ellipse){given[0], given[1], given[2], given[count == 5 ? 3 : 2],
                                    count == 5 ? given[4] : 0};
    rd_params_free(&solver->params, own);
    return is_valid || !count
               ? RD_OK
               : rd_fail(err, RD_EINVALID, "outline",
                         "outline must be X,Y,RADIUS or X,Y,A,B,ANGLE, with lengths above 0");
}

rd_status rd_solver_read(const rd_solver *solver, const rd_settings *settings,
                         rd_iteration_options *shared, rd_solver_options *own, rd_error *err) {
    *own = (rd_solver_options){0};
    RD_CHECK(rd_params_read(&rd_iteration_params, settings, shared, err));
    RD_CHECK(rd_params_read(&solver->params, settings, own, err));
    RD_CHECK(take_outline(solver, own, err));
    shared->min = isnan(shared->min) ? -INFINITY : shared->min;
    shared->max = isnan(shared->max) ? INFINITY : shared->max;
    if (shared->min > shared->max)
        return rd_fail(err, RD_EINVALID, "min", "min (%g) is above max (%g); swap them",
                       shared->min, shared->max);
    return RD_OK;
}

typedef struct {
    double squared_residual, objective;
    bool settled;
} outcome;

/* All that the driver remembers, in one piece for the state file. */
typedef struct {
    bool has_ended;
    int iterations; /* done so far */
    size_t unsettled;
    outcome outcomes[]; /* of each problem; the residuals and the objectives follow */
} history;

typedef struct {
    rd_run run;
    const rd_monitor *monitor;
    const rd_problem *problem;
    bool weighs_by_counts;
    double tolerance;
    int warm_up; /* iterations in which no problem counts as settled */
    /* With a tolerance: the image as of each problem's last iteration, and how much the last two
     * iterations changed it. A problem that has settled runs on, but its result is ignored. */
    rd_array *kept;
    rd_buffer *change[2];
    history *past;
    double *residuals, *objectives;
    rd_state_file file;
    double next_saving; /* a time of rd_now() */
} driver;

static rd_status prepare(driver *d, rd_error *err) {
    rd_run *run = &d->run;
    const size_t count = (size_t)run->options.iterations;
    const size_t bytes =
        sizeof(history) + run->groups * sizeof(outcome) + 2 * count * sizeof(double);
    RD_CHECK(RD_ALLOC(run->totals, run->groups, err));
    if (!(d->past = calloc(bytes, 1)))
        return rd_fail_memory(err);
    d->past->unsettled = run->groups;
    d->residuals = (double *)(d->past->outcomes + run->groups);
    d->objectives = d->residuals + count;
    d->file = (rd_state_file){d->problem->resumption, d->past, bytes, false};
    return rd_run_start(run, d->problem, d->weighs_by_counts, err);
}

static rd_status prepare_stopping(driver *d, rd_error *err) {
    RD_CHECK(rd_run_tally(&d->run, &d->change[0], err));
    RD_CHECK(rd_run_tally(&d->run, &d->change[1], err));
    return rd_run_array(&d->run, d->run.image, &d->kept, err);
}

static rd_status test_for_stopping(driver *d, rd_error *err) {
    rd_run *run = &d->run;
    rd_buffer *now = d->change[d->past->iterations % 2];
    rd_buffer *before =
        d->past->iterations > d->warm_up + 1 ? d->change[1 - d->past->iterations % 2] : NULL;
    const float threshold = (float)(d->tolerance * d->tolerance);
    RD_CHECK(
        rd_run_on_image(run,
                        (rd_sweep_call){.kernel = "keep_unless_settled",
                                        .tally = now,
                                        RD_ARGS(RD_BUF(before), RD_F32(threshold),
                                                rd_array_in(run->image), rd_array_arg(d->kept))},
                        err));
    RD_CHECK(rd_run_read(run, now, err));
    d->past->unsettled = 0;
    for (size_t g = 0; g < run->groups; g++) {
        d->past->outcomes[g].settled = d->past->iterations > d->warm_up &&
                                       run->totals[g].sum <= threshold * run->totals[g].other_sum;
        d->past->unsettled += !d->past->outcomes[g].settled;
    }
    return RD_OK;
}

static rd_status record(driver *d, rd_error *err) {
    rd_run *run = &d->run;
    RD_CHECK(rd_run_read(run, run->fit, err));
    for (size_t g = 0; g < run->groups; g++)
        if (!d->past->outcomes[g].settled)
            d->past->outcomes[g] = (outcome){run->totals[g].sum, run->totals[g].other_sum, false};
    if (run->penalty)
        RD_CHECK(rd_run_read(run, run->penalty, err));
    double squares = 0, objective = 0;
    for (size_t g = 0; g < run->groups; g++) {
        if (run->penalty && !d->past->outcomes[g].settled)
            d->past->outcomes[g].objective += run->totals[g].sum;
        squares += d->past->outcomes[g].squared_residual;
        objective += d->past->outcomes[g].objective;
    }
    if (!isfinite(squares) || !isfinite(objective))
        return rd_fail(err, RD_EINVALID, NULL,
                       "iteration %d gave values that are not finite; rescale the data or the "
                       "lengths, or use dtype=float64",
                       d->past->iterations + 1);
    d->residuals[d->past->iterations] = sqrt(squares);
    d->objectives[d->past->iterations++] = objective;
    return RD_OK;
}

static rd_status show_middle_slice(const rd_array *image, const rd_monitor *monitor,
                                   rd_error *err) {
    rd_status st = RD_OK;
    rd_box box = rd_box_whole(&image->space);
    box.first[0] = box.count[0] / 2;
    box.count[0] = 1;
    const rd_space space = rd_space3(RD_FLOAT32, 1, box.count[1], box.count[2]);
    rd_array *slice = NULL, *narrow = NULL;
    RD_TRY(rd_array_cut(image, &box, &slice, err));
    RD_TRY(rd_array_new(image->queue, &space, "preview", &narrow, err));
    RD_TRY(rd_array_copy(narrow, slice, err));
    RD_TRY(monitor->preview(monitor->context, narrow, err));
done:
    rd_array_free(narrow);
    rd_array_free(slice);
    return st;
}

static rd_status tell_monitor(const driver *d, rd_error *err) {
    const rd_monitor *monitor = d->monitor;
    const int last = d->past->iterations - 1;
    if (monitor && monitor->iteration)
        monitor->iteration(monitor->context, d->past->iterations, d->residuals[last],
                           d->objectives[last]);
    if (rd_monitor_wants_preview(monitor))
        RD_CHECK(show_middle_slice(d->kept ? d->kept : d->run.image, monitor, err));
    const double fraction = (double)d->past->iterations / d->run.options.iterations;
    return rd_monitor_step(monitor, d->past->unsettled ? fraction : 1, err);
}

/* Saving takes a twentieth of the time at most. */
static void save_if_due(driver *d) {
    const double started = rd_now();
    if (!d->file.place || started < d->next_saving)
        return;
    rd_state_file_save(&d->file, &d->run);
    d->next_saving = rd_now() + fmax(d->file.place->interval, 20 * (rd_now() - started));
}

static rd_status run_steps(const rd_solver *solver, driver *d, void *state, rd_error *err) {
    rd_run *run = &d->run;
    for (;; save_if_due(d)) {
        RD_CHECK(solver->step(run, state, err));
        run->iterations++;
        RD_CHECK(record(d, err));
        if (d->kept)
            RD_CHECK(test_for_stopping(d, err));
        RD_CHECK(tell_monitor(d, err));
        if (d->past->iterations == run->options.iterations || !d->past->unsettled ||
            rd_monitor_directive(d->monitor) == RD_STOP_AND_KEEP)
            break;
    }
    if (d->problem->checkpoint)
        RD_CHECK(rd_checkpoint_make(run, d->problem->checkpoint, err));
    if (d->kept)
        RD_CHECK(rd_array_copy(run->image, d->kept, err));
    d->past->has_ended = true;
    const rd_resumption *place = d->file.place;
    if (place && place->keeps_end && rd_now() >= place->started + place->interval)
        rd_state_file_save(&d->file, run);
    return RD_OK;
}

static rd_status iterate(const rd_solver *solver, driver *d, void *state, rd_error *err) {
    rd_run *run = &d->run;
    RD_CHECK(rd_monitor_step(d->monitor, 0, err));
    RD_CHECK(prepare(d, err));
    if (d->tolerance > 0)
        RD_CHECK(prepare_stopping(d, err));
    run->drivers = run->owned;
    RD_CHECK(solver->begin(run, state, err));
    if (d->problem->resume)
        RD_CHECK(rd_checkpoint_restore(run, d->problem->resume, err));
    if (d->kept)
        RD_CHECK(rd_array_copy(d->kept, run->image, err));
    if (d->file.place) {
        RD_CHECK(rd_state_file_restore(&d->file, run, err));
        d->next_saving = rd_now() + d->file.place->interval;
    }
    if (!d->past->has_ended)
        RD_CHECK(run_steps(solver, d, state, err));
    return solver->end ? solver->end(run, err) : RD_OK;
}

rd_status rd_solve(const rd_solver *solver, const rd_problem *problem, rd_error *err) {
    rd_status st = RD_OK;
    rd_iteration_options shared;
    rd_solver_options own;
    RD_CHECK(rd_solver_read(solver, problem->settings, &shared, &own, err));
    if (isnan(own.slice_spacing))
        own.slice_spacing = problem->slice_spacing > 0 ? problem->slice_spacing : 1;
    const rd_ellipse e = own.ellipse;
    if (e.a > 0)
        own.ellipse = (rd_ellipse){problem->axis[0] + e.x / problem->pixel_size,
                                   problem->axis[1] - e.y / problem->pixel_size,
                                   e.a / problem->pixel_size, e.b / problem->pixel_size, -e.angle};
    const bool separable = problem->separable && !rd_solver_couples_slices(solver, &own);
    driver d = {.run = {.kernels = solver->kernels,
                        .op = problem->op,
                        .data = problem->data,
                        .exact_op = problem->exact_op ? problem->exact_op : problem->op,
                        .exact_data = problem->exact_op ? problem->exact_data : problem->data,
                        .weights = problem->weights,
                        .image = problem->image,
                        .has_start = problem->has_start,
                        .options = own,
                        .low = shared.min,
                        .high = shared.max,
                        .report = problem->report,
                        .groups = separable ? problem->image->space.dim[0] : 1,
                        .separable = separable},
                .monitor = problem->monitor,
                .problem = problem,
                .weighs_by_counts = shared.noise == POISSON,
                .tolerance = shared.tolerance,
                .warm_up = problem->has_start ? solver->warm_up : 0};
    char *state = NULL;
    RD_TRY(RD_ALLOC(state, solver->state_size, err));
    RD_TRY(iterate(solver, &d, state, err));
    const size_t count = (size_t)d.past->iterations;
    rd_report_curve(problem->report, "residual", d.residuals, count, RD_COMBINE_NORM);
    rd_report_curve(problem->report, "objective", d.objectives, count, RD_COMBINE_SUM);
    rd_report_max(problem->report, "iterations", (double)count);
done:
    rd_run_release(&d.run);
    free(d.run.totals);
    free(d.past);
    free(state);
    return st;
}
