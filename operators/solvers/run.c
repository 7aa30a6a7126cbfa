#include "operators/solvers/run.h"

enum { CURVATURE_STEPS = 3 };

static void release(const rd_owned *item) {
    rd_array_free(item->array);
    rd_buffer_release(item->buffer);
    rd_op_release(item->op);
    free(item->memory);
}

static rd_status own(rd_run *run, rd_owned item, rd_error *err) {
    rd_owned *link = malloc(sizeof *link);
    if (!link) {
        release(&item);
        return rd_fail_memory(err);
    }
    *link = item;
    link->next = run->owned;
    run->owned = link;
    return RD_OK;
}

rd_status rd_run_own_array(rd_run *run, rd_array *array, rd_error *err) {
    return own(run, (rd_owned){.array = array}, err);
}

rd_status rd_run_own_op(rd_run *run, rd_op *op, rd_error *err) {
    return own(run, (rd_owned){.op = op}, err);
}

rd_status rd_run_own_memory(rd_run *run, void *memory, rd_error *err) {
    return own(run, (rd_owned){.memory = memory}, err);
}

void rd_run_release(rd_run *run) {
    while (run->owned) {
        rd_owned *link = run->owned;
        run->owned = link->next;
        release(link);
        free(link);
    }
}

rd_status rd_run_array(rd_run *run, const rd_array *like, rd_array **out, rd_error *err) {
    RD_CHECK(rd_array_like(&(rd_array){run->op->queue, like->buffer, like->space}, out, err));
    return rd_run_own_array(run, *out, err);
}

rd_status rd_run_zeros(rd_run *run, const rd_array *like, rd_array **out, rd_error *err) {
    RD_CHECK(rd_run_array(run, like, out, err));
    return rd_array_fill(*out, 0, err);
}

rd_status rd_run_tally(rd_run *run, rd_buffer **out, rd_error *err) {
    RD_CHECK(rd_tally_new(run->op->queue, run->groups, out, err));
    RD_CHECK(own(run, (rd_owned){.buffer = *out}, err));
    return rd_buffer_zero(run->op->queue, *out, err);
}

rd_status rd_run_read(rd_run *run, rd_buffer *tally, rd_error *err) {
    return rd_tally_read(run->op->queue, tally, run->groups, run->totals, err);
}

static rd_status run_pass(const rd_run *run, rd_sweep_call *pass, int axis, rd_error *err) {
    pass->source = run->kernels;
    if (!pass->sweep.groups)
        pass->sweep = rd_sweep_along(&pass->over->space, run->separable ? axis : RD_ONE_GROUP);
    pass->over = run->image;
    return rd_sweep_run(pass, err);
}

rd_status rd_run_on_image(const rd_run *run, rd_sweep_call pass, rd_error *err) {
    pass.over = run->image;
    return run_pass(run, &pass, 0, err);
}

rd_status rd_run_on_data(const rd_run *run, rd_sweep_call pass, rd_error *err) {
    if (!pass.over)
        pass.over = run->data;
    return run_pass(run, &pass, 1, err);
}

typedef struct {
    rd_run *run;
    rd_passes_fn *passes;
    void *state;
} sequel;

static rd_status follow(void *context, rd_error *err) {
    const sequel *s = context;
    return s->passes(s->run, s->state, err);
}

rd_status rd_run_apply(rd_run *run, rd_op *op, rd_direction direction, const rd_array *in,
                       rd_array *out, rd_passes_fn *then, void *state, rd_error *err) {
    return rd_op_apply_then(op, direction, in, out, follow, &(sequel){run, then, state}, err);
}

rd_status rd_run_project_start(rd_run *run, rd_array *out, rd_error *err) {
    return run->is_zero ? rd_array_fill(out, 0, err)
                        : rd_op_apply(run->op, RD_FORWARD, 1, run->image, 0, out, err);
}

/* For a matrix M with no negative entries and any positive v, max (Mv / v) is at least the largest
 * eigenvalue (Collatz, Wielandt). Power iteration on v tightens it, and it is safe at every step,
 * which the usual estimate from below is not. */
rd_status rd_run_curvature(rd_run *run, rd_array *like_data, rd_array *like_image, rd_buffer **out,
                           rd_error *err) {
    rd_status st = RD_OK;
    rd_array *v = NULL;
    RD_CHECK(rd_run_tally(run, out, err));
    RD_CHECK(rd_array_like(run->image, &v, err));
    RD_TRY(rd_array_fill(v, 1, err));
    for (int step = 0; step < CURVATURE_STEPS; step++) {
        if (step > 0)
            RD_TRY(rd_run_on_image(
                run,
                (rd_sweep_call){.kernel = "divide_by_max",
                                RD_ARGS(rd_array_in(like_image), RD_BUF(*out), rd_array_out(v))},
                err));
        RD_TRY(rd_op_apply(run->op, RD_FORWARD, 1, v, 0, like_data, err));
        if (run->weights)
            RD_TRY(rd_array_multiply(like_data, run->weights, err));
        RD_TRY(rd_op_apply(run->op, RD_ADJOINT, 1, like_data, 0, like_image, err));
        RD_TRY(rd_run_on_image(run,
                               (rd_sweep_call){.kernel = "largest_ratio",
                                               .tally = *out,
                                               RD_ARGS(rd_array_in(like_image), rd_array_in(v))},
                               err));
    }
done:
    rd_array_free(v);
    return st;
}
