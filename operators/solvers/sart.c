/* SART (Andersen and Kak, 1984), and SIRT, which is SART with one subset. */
#include "operators/solvers/subsets.h"

static rd_status compare(rd_run *run, void *state, size_t index, bool accumulate, rd_error *err) {
    const rd_subset *subset = &((const rd_subsets *)state)->items[index];
    return rd_run_on_data(
        run,
        (rd_sweep_call){.kernel = "sart_compare",
                        .over = subset->data,
                        .tally = run->fit,
                        .accumulate = accumulate,
                        RD_ARGS(rd_array_in(subset->data), rd_array_in(subset->weights),
                                rd_array_in(subset->ray_scales), rd_array_arg(subset->work))},
        err);
}

static rd_status find_ray_scales(rd_run *run, rd_subsets *subsets, rd_error *err) {
    rd_array *ones = subsets->update;
    rd_buffer *longest = NULL;
    RD_CHECK(rd_run_tally(run, &longest, err));
    RD_CHECK(rd_array_fill(ones, 1, err));
    for (size_t i = 0; i < subsets->count; i++) {
        rd_subset *subset = &subsets->items[i];
        RD_CHECK(rd_run_array(run, subset->data, &subset->ray_scales, err));
        rd_array *sums = subset->ray_scales;
        RD_CHECK(rd_op_apply(subset->op, RD_FORWARD, 1, ones, 0, sums, err));
        RD_CHECK(rd_run_on_data(run,
                                (rd_sweep_call){.kernel = "largest_ratio",
                                                .over = sums,
                                                .tally = longest,
                                                RD_ARGS(rd_array_in(sums), rd_array_in(NULL))},
                                err));
        RD_CHECK(rd_run_on_data(run,
                                (rd_sweep_call){.kernel = "invert_row_sums",
                                                .over = sums,
                                                RD_ARGS(RD_BUF(longest), rd_array_arg(sums))},
                                err));
    }
    return RD_OK;
}

static rd_status begin(rd_run *run, void *state, rd_error *err) {
    rd_subsets *subsets = state;
    RD_CHECK(rd_subsets_new(run, (size_t)RD_MAX(run->options.subsets, 1), subsets, err));
    RD_CHECK(find_ray_scales(run, subsets, err));
    if (subsets->count > 1)
        return RD_OK;
    RD_CHECK(rd_run_project_start(run, subsets->items->work, err));
    return compare(run, subsets, 0, false, err);
}

static rd_status step(rd_run *run, void *state, rd_error *err) {
    return rd_subsets_pass(run, state, compare, state, "sart_update", err);
}

static const rd_param sirt_params[] = {{RD_ITERATIONS(100)}, {RD_RELAXATION}, {0}};
static const rd_param sart_params[] = {{RD_ITERATIONS(10)}, {RD_SUBSETS(16)}, {RD_RELAXATION}, {0}};

const rd_solver rd_sirt = {RD_SOLVER_PARAMS("SIRT", sirt_params),
                           .kernels = "kernels/solvers/sart.cl",
                           .data_copies = 2,
                           .image_copies = 2,
                           .state_size = sizeof(rd_subsets),
                           .begin = begin,
                           .step = step};
const rd_solver rd_sart = {RD_SOLVER_PARAMS("SART", sart_params),
                           .kernels = "kernels/solvers/sart.cl",
                           .data_copies = 3.5,
                           .image_copies = 2,
                           .state_size = sizeof(rd_subsets),
                           .begin = begin,
                           .step = step};
