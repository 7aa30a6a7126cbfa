#include "operators/solvers/subsets.h"

static size_t common_divisor(size_t a, size_t b) {
    while (b) {
        const size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Steps of about the golden section keep each subset far from the last few. */
static size_t order_stride(size_t count) {
    size_t stride = (size_t)(0.382 * (double)count + 0.5);
    while (common_divisor(stride, count) != 1)
        stride++;
    return stride;
}

static rd_status take_share(rd_run *run, const rd_array *whole, size_t index, size_t count,
                            const rd_array **out, rd_error *err) {
    rd_array *share = NULL;
    const rd_status st = rd_array_every(whole, index, count, &share, err);
    *out = share;
    RD_CHECK(rd_run_own_array(run, share, err));
    return st;
}

/* `first` is the first subset, which is the largest. */
static rd_status make_subset(rd_run *run, size_t index, size_t count, const rd_subset *first,
                             rd_subset *out, rd_error *err) {
    *out = (rd_subset){.op = run->op, .data = run->data, .weights = run->weights};
    if (count > 1) {
        if (!run->op->vtable->subset)
            return rd_fail(err, RD_EINVALID, "subsets", "%s cannot be split; use subsets=1",
                           run->op->name);
        RD_CHECK(run->op->vtable->subset(run->op, index, count, &out->op, err));
        RD_CHECK(rd_run_own_op(run, out->op, err));
        RD_CHECK(take_share(run, run->data, index, count, &out->data, err));
        if (run->weights)
            RD_CHECK(take_share(run, run->weights, index, count, &out->weights, err));
    }
    if (out == first)
        return rd_run_array(run, out->data, &out->work, err);
    RD_CHECK(rd_array_over(run->op->queue, first->work->buffer, &out->op->range, &out->work, err));
    return rd_run_own_array(run, out->work, err);
}

static rd_status cover(rd_run *run, const rd_subsets *all, const rd_subset *one, rd_error *err) {
    if (!one->weights)
        RD_CHECK(rd_array_fill(one->work, 1, err));
    const rd_array *weights = one->weights ? one->weights : one->work;
    if (one == all->items)
        return rd_op_apply(one->op, RD_ADJOINT, 1, weights, 0, all->coverage, err);
    RD_CHECK(rd_op_apply(one->op, RD_ADJOINT, 1, weights, 0, all->update, err));
    return rd_run_on_image(
        run,
        (rd_sweep_call){.kernel = "keep_larger",
                        RD_ARGS(rd_array_in(all->update), rd_array_arg(all->coverage))},
        err);
}

rd_status rd_subsets_new(rd_run *run, size_t wanted, rd_subsets *out, rd_error *err) {
    const size_t count = RD_MIN(wanted, run->data->space.dim[0]), stride = order_stride(count);
    out->count = count;
    RD_CHECK(RD_ALLOC(out->items, count, err));
    RD_CHECK(rd_run_own_memory(run, out->items, err));
    RD_CHECK(rd_run_array(run, run->image, &out->coverage, err));
    RD_CHECK(rd_run_array(run, run->image, &out->update, err));
    for (size_t i = 0; i < count; i++) {
        RD_CHECK(make_subset(run, i * stride % count, count, out->items, &out->items[i], err));
        RD_CHECK(cover(run, out, &out->items[i], err));
    }
    if (wanted > 1)
        rd_report_number(run->report, "subsets", (double)count);
    return RD_OK;
}

static rd_status project_and_compare(rd_run *run, const rd_subsets *subsets, size_t index,
                                     rd_compare_fn *compare, void *state, rd_error *err) {
    const rd_subset *subset = &subsets->items[index];
    RD_CHECK(rd_op_apply(subset->op, RD_FORWARD, 1, run->image, 0, subset->work, err));
    return compare(run, state, index, index > 0, err);
}

typedef struct {
    const rd_subsets *subsets;
    const char *kernel;
} updating;

static rd_status update(rd_run *run, void *state, rd_error *err) {
    const updating *u = state;
    return rd_run_on_image(
        run,
        (rd_sweep_call){.kernel = u->kernel,
                        RD_ARGS(rd_array_in(u->subsets->update), rd_array_in(u->subsets->coverage),
                                RD_RUN_REAL(run, run->options.relaxation), RD_RUN_BOUNDS(run),
                                rd_array_arg(run->image))},
        err);
}

rd_status rd_subsets_pass(rd_run *run, const rd_subsets *subsets, rd_compare_fn *compare,
                          void *state, const char *kernel, rd_error *err) {
    for (size_t i = 0; i < subsets->count; i++) {
        const rd_subset *subset = &subsets->items[i];
        if (subsets->count > 1)
            RD_CHECK(project_and_compare(run, subsets, i, compare, state, err));
        RD_CHECK(rd_run_apply(run, subset->op, RD_ADJOINT, subset->work, subsets->update, update,
                              &(updating){subsets, kernel}, err));
    }
    return subsets->count > 1 ? RD_OK : project_and_compare(run, subsets, 0, compare, state, err);
}
