/* The loop around every solver: the start, the stopping test, the history and the monitor. */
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

rd_status rd_solver_read(const rd_solver *solver, const rd_settings *settings,
                         rd_iteration_options *shared, rd_solver_options *own, rd_error *err) {
    *own = (rd_solver_options){0};
    RD_CHECK(rd_params_read(&rd_iteration_params, settings, shared, err));
    RD_CHECK(rd_params_read(&solver->params, settings, own, err));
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
    outcome *outcomes;
    size_t unsettled;
    double *residuals, *objectives;
    int iterations; /* done so far */
} driver;

static rd_status check_input(const rd_array *array, const rd_space *space, const char *name,
                             double lowest, rd_error *err) {
    if (!rd_space_equal(&array->space, space))
        return rd_fail(err, RD_EINVALID, name, "%s must be %s, not %s", name,
                       rd_space_text(space).text, rd_space_text(&array->space).text);
    rd_statistics found;
    RD_CHECK(rd_array_statistics(array, &found, err));
    if (found.not_finite)
        return rd_fail(err, RD_EINVALID, name,
                       "%s holds %zu values that are not finite; replace "
                       "them",
                       name, found.not_finite);
    if (found.min < lowest)
        return rd_fail(err, RD_EINVALID, name, "%s must be %g or more, but the least is %g", name,
                       lowest, found.min);
    return RD_OK;
}

static rd_status make_bound(rd_run *run, double number, const rd_array *values,
                            const rd_array *mask, const rd_array **out, rd_error *err) {
    rd_array *bound = NULL;
    *out = values;
    if (!mask)
        return RD_OK;
    RD_CHECK(rd_run_array(run, run->image, &bound, err));
    *out = bound;
    return rd_run_on_image(run,
                           (rd_sweep_call){.kernel = "make_bound",
                                           RD_ARGS(RD_RUN_REAL(run, number), rd_array_arg(values),
                                                   rd_array_arg(mask), rd_array_arg(bound))},
                           err);
}

static rd_status set_bounds(rd_run *run, const rd_problem *problem, rd_error *err) {
    const rd_array *const given[] = {problem->mask, problem->min, problem->max};
    for (size_t i = 0; i < RD_COUNT(given); i++)
        if (given[i])
            RD_CHECK(check_input(given[i], &run->op->domain,
                                 (const char *[]){"mask", "min", "max"}[i], -INFINITY, err));
    RD_CHECK(make_bound(run, run->low, problem->min, problem->mask, &run->lows, err));
    return make_bound(run, run->high, problem->max, problem->mask, &run->highs, err);
}

static rd_status set_start(rd_run *run, rd_error *err) {
    RD_CHECK(run->has_start ? check_input(run->image, &run->op->domain, "start", -INFINITY, err)
                            : rd_array_fill(run->image, 0, err));
    run->is_zero = !run->has_start && run->low <= 0 && run->high >= 0 && !run->lows && !run->highs;
    if (run->is_zero)
        return RD_OK;
    rd_buffer *crossing = NULL;
    RD_CHECK(rd_run_tally(run, &crossing, err));
    RD_CHECK(rd_run_on_image(run,
                             (rd_sweep_call){.kernel = "keep_within",
                                             .tally = crossing,
                                             RD_ARGS(RD_RUN_BOUNDS(run), rd_array_arg(run->image))},
                             err));
    RD_CHECK(rd_run_read(run, crossing, err));
    for (size_t g = 0; g < run->groups; g++)
        if (run->totals[g].max > 0)
            return rd_fail(err, RD_EINVALID, "min", "min is above max in some pixels, by up to %g",
                           run->totals[g].max);
    return RD_OK;
}

static rd_status weigh_by_counts(rd_run *run, rd_error *err) {
    rd_array *weights = NULL;
    const rd_array *given = run->weights;
    RD_CHECK(rd_run_array(run, run->data, &weights, err));
    run->weights = weights;
    return rd_run_on_data(run,
                          (rd_sweep_call){.kernel = "weigh_by_counts",
                                          RD_ARGS(rd_array_arg(run->data), rd_array_arg(given),
                                                  rd_array_arg(weights))},
                          err);
}

static rd_status prepare(driver *d, rd_error *err) {
    rd_run *run = &d->run;
    if (!rd_space_equal(&run->data->space, &run->op->range))
        return rd_fail(err, RD_EINVALID, NULL, "%s gives %s, but the data is %s", run->op->name,
                       rd_space_text(&run->op->range).text, rd_space_text(&run->data->space).text);
    if (run->weights)
        RD_CHECK(check_input(run->weights, &run->op->range, "weights", 0, err));
    RD_CHECK(RD_ALLOC(run->totals, run->groups, err));
    RD_CHECK(RD_ALLOC(d->outcomes, run->groups, err));
    RD_CHECK(RD_ALLOC(d->residuals, run->options.iterations, err));
    RD_CHECK(RD_ALLOC(d->objectives, run->options.iterations, err));
    d->unsettled = run->groups;
    if (d->weighs_by_counts)
        RD_CHECK(weigh_by_counts(run, err));
    RD_CHECK(set_bounds(run, d->problem, err));
    RD_CHECK(rd_run_tally(run, &run->fit, err));
    return set_start(run, err);
}

static rd_status prepare_stopping(driver *d, rd_error *err) {
    RD_CHECK(rd_run_tally(&d->run, &d->change[0], err));
    RD_CHECK(rd_run_tally(&d->run, &d->change[1], err));
    return rd_run_array(&d->run, d->run.image, &d->kept, err);
}

static rd_status test_for_stopping(driver *d, rd_error *err) {
    rd_run *run = &d->run;
    rd_buffer *now = d->change[d->iterations % 2];
    rd_buffer *before = d->iterations > d->warm_up + 1 ? d->change[1 - d->iterations % 2] : NULL;
    const float threshold = (float)(d->tolerance * d->tolerance);
    RD_CHECK(
        rd_run_on_image(run,
                        (rd_sweep_call){.kernel = "keep_unless_settled",
                                        .tally = now,
                                        RD_ARGS(RD_BUF(before), RD_F32(threshold),
                                                rd_array_arg(run->image), rd_array_arg(d->kept))},
                        err));
    RD_CHECK(rd_run_read(run, now, err));
    d->unsettled = 0;
    for (size_t g = 0; g < run->groups; g++) {
        d->outcomes[g].settled = d->iterations > d->warm_up &&
                                 run->totals[g].sum <= threshold * run->totals[g].other_sum;
        d->unsettled += !d->outcomes[g].settled;
    }
    return RD_OK;
}

static rd_status record(driver *d, rd_error *err) {
    rd_run *run = &d->run;
    RD_CHECK(rd_run_read(run, run->fit, err));
    for (size_t g = 0; g < run->groups; g++)
        if (!d->outcomes[g].settled)
            d->outcomes[g] = (outcome){run->totals[g].sum, run->totals[g].other_sum, false};
    if (run->penalty)
        RD_CHECK(rd_run_read(run, run->penalty, err));
    double squares = 0, objective = 0;
    for (size_t g = 0; g < run->groups; g++) {
        if (run->penalty && !d->outcomes[g].settled)
            d->outcomes[g].objective += run->totals[g].sum;
        squares += d->outcomes[g].squared_residual;
        objective += d->outcomes[g].objective;
    }
    if (!isfinite(squares) || !isfinite(objective))
        return rd_fail(err, RD_EINVALID, NULL,
                       "iteration %d gave values that are not finite; rescale the data or the "
                       "lengths, or use dtype=float64",
                       d->iterations + 1);
    d->residuals[d->iterations] = sqrt(squares);
    d->objectives[d->iterations++] = objective;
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
    float *pixels = NULL;
    RD_TRY(RD_ALLOC(pixels, rd_space_count(&space), err));
    RD_TRY(rd_array_cut(image, &box, &slice, err));
    RD_TRY(rd_array_new(image->queue, &space, "preview", &narrow, err));
    RD_TRY(rd_array_copy(narrow, slice, err));
    RD_TRY(rd_array_read(narrow, pixels, err));
    monitor->preview(monitor->context, pixels, box.count[1], box.count[2]);
done:
    rd_array_free(narrow);
    rd_array_free(slice);
    free(pixels);
    return st;
}

static rd_status tell_monitor(const driver *d, rd_error *err) {
    const rd_monitor *monitor = d->monitor;
    const int last = d->iterations - 1;
    if (monitor && monitor->iteration)
        monitor->iteration(monitor->context, d->iterations, d->residuals[last],
                           d->objectives[last]);
    if (rd_monitor_wants_preview(monitor) && monitor->preview)
        RD_CHECK(show_middle_slice(d->kept ? d->kept : d->run.image, monitor, err));
    const double fraction = (double)d->iterations / d->run.options.iterations;
    return rd_monitor_step(monitor, d->unsettled ? fraction : 1, err);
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
    do {
        RD_CHECK(solver->step(run, state, err));
        run->iterations++;
        RD_CHECK(record(d, err));
        if (d->kept)
            RD_CHECK(test_for_stopping(d, err));
        RD_CHECK(tell_monitor(d, err));
    } while (d->iterations < run->options.iterations && d->unsettled &&
             rd_monitor_directive(d->monitor) != RD_STOP_AND_KEEP);
    if (d->problem->checkpoint)
        RD_CHECK(rd_checkpoint_make(run, d->problem->checkpoint, err));
    if (solver->end)
        RD_CHECK(solver->end(run, err));
    return d->kept ? rd_array_copy(run->image, d->kept, err) : RD_OK;
}

rd_status rd_solve(const rd_solver *solver, const rd_problem *problem, rd_error *err) {
    rd_status st = RD_OK;
    rd_iteration_options shared;
    rd_solver_options own;
    RD_CHECK(rd_solver_read(solver, problem->settings, &shared, &own, err));
    if (isnan(own.slice_spacing))
        own.slice_spacing = problem->slice_spacing > 0 ? problem->slice_spacing : 1;
    const bool separable = problem->separable && !rd_solver_couples_slices(solver, &own);
    driver d = {.run = {.kernels = solver->kernels,
                        .op = problem->op,
                        .data = problem->data,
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
    const size_t count = (size_t)d.iterations;
    rd_report_curve(problem->report, "residual", d.residuals, count, RD_COMBINE_NORM);
    rd_report_curve(problem->report, "objective", d.objectives, count, RD_COMBINE_SUM);
    rd_report_max(problem->report, "iterations", d.iterations);
done:
    rd_run_release(&d.run);
    free(d.run.totals);
    free(d.outcomes);
    free(d.residuals);
    free(d.objectives);
    free(state);
    return st;
}
