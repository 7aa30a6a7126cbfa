/* Maximum-likelihood expectation maximisation (Shepp and Vardi, 1982). With subsets it is the
 * rescaled block-iterative form (Byrne, 1996), which needs no balance between them. */
#include "operators/solvers/subsets.h"

#include <math.h>

static rd_status compare(rd_run *run, void *state, size_t index, bool accumulate, rd_error *err) {
    const rd_subset *subset = &((const rd_subsets *)state)->items[index];
    return rd_run_on_data(
        run,
        (rd_sweep_call){.kernel = "mlem_compare",
                        .over = subset->data,
                        .tally = run->fit,
                        .accumulate = accumulate,
                        RD_ARGS(rd_array_in(subset->data), rd_array_in(subset->weights),
                                rd_array_arg(subset->work))},
        err);
}

/* A pixel at 0 stays there. So pixels that rays meet start at the constant that explains the sum of
 * the data, or, given a starting image, at no less than a small part of that. */
static rd_status lift_start(rd_run *run, const rd_subsets *subsets, rd_error *err) {
    rd_buffer *sums = NULL;
    RD_CHECK(rd_run_tally(run, &sums, err));
    RD_CHECK(rd_array_fill(subsets->update, 1, err));
    for (size_t i = 0; i < subsets->count; i++) {
        const rd_subset *subset = &subsets->items[i];
        RD_CHECK(rd_op_apply(subset->op, RD_FORWARD, 1, subsets->update, 0, subset->work, err));
        RD_CHECK(rd_run_on_data(
            run,
            (rd_sweep_call){.kernel = "mlem_level",
                            .over = subset->data,
                            .tally = sums,
                            .accumulate = true,
                            RD_ARGS(rd_array_in(subset->data), rd_array_in(subset->weights),
                                    rd_array_in(subset->work))},
            err));
    }
    return rd_run_on_image(
        run,
        (rd_sweep_call){.kernel = "mlem_lift",
                        RD_ARGS(RD_BUF(sums), RD_RUN_REAL(run, run->has_start ? 1e-3 : 1),
                                rd_array_in(subsets->coverage), RD_RUN_BOUNDS(run),
                                rd_array_arg(run->image))},
        err);
}

static rd_status begin(rd_run *run, void *state, rd_error *err) {
    rd_subsets *subsets = state;
    if (run->high <= 0)
        return rd_fail(err, RD_EINVALID, "max",
                       "mlem gives positive values, so max must be above 0");
    run->low = fmax(run->low, 0);
    run->options.relaxation = 1;
    RD_CHECK(rd_subsets_new(run, (size_t)run->options.subsets, subsets, err));
    RD_CHECK(lift_start(run, subsets, err));
    if (subsets->count > 1)
        return RD_OK;
    RD_CHECK(rd_op_apply(run->op, RD_FORWARD, 1, run->image, 0, subsets->items->work, err));
    return compare(run, subsets, 0, false, err);
}

static rd_status step(rd_run *run, void *state, rd_error *err) {
    return rd_subsets_pass(run, state, compare, state, "mlem_update", err);
}

static const rd_param params[] = {{RD_ITERATIONS(50)}, {RD_SUBSETS(1)}, {0}};

const rd_solver rd_mlem = {RD_SOLVER_PARAMS("MLEM", params),
                           .kernels = "kernels/solvers/mlem.cl",
                           .data_copies = 2.5,
                           .image_copies = 2,
                           .state_size = sizeof(rd_subsets),
                           .begin = begin,
                           .step = step};
