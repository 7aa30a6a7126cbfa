/* Checks a problem's arrays, and makes its weights, bounds and starting image from them. */
#include "operators/solvers/run.h"

#include <math.h>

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
                                           RD_ARGS(RD_RUN_REAL(run, number), rd_array_in(values),
                                                   rd_array_in(mask), rd_array_out(bound))},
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
    return rd_run_on_data(
        run,
        (rd_sweep_call){.kernel = "weigh_by_counts",
                        RD_ARGS(rd_array_in(run->data), rd_array_in(given), rd_array_out(weights))},
        err);
}

rd_status rd_run_start(rd_run *run, const rd_problem *problem, bool weighs_by_counts,
                       rd_error *err) {
    if (!rd_space_equal(&run->data->space, &run->op->range))
        return rd_fail(err, RD_EINVALID, NULL, "%s gives %s, but the data is %s", run->op->name,
                       rd_space_text(&run->op->range).text, rd_space_text(&run->data->space).text);
    if (run->weights)
        RD_CHECK(check_input(run->weights, &run->op->range, "weights", 0, err));
    if (weighs_by_counts)
        RD_CHECK(weigh_by_counts(run, err));
    RD_CHECK(set_bounds(run, problem, err));
    RD_CHECK(rd_run_tally(run, &run->fit, err));
    return set_start(run, err);
}
