#include "operators/steps/preparation.h"

#include "operators/steps/window.h"

#include <string.h>

static const rd_step *const steps[] = {
#define RD_STEP(name) &rd_step_##name,
#include "operators/steps/steps.def"
#undef RD_STEP
};

const rd_param_group *const rd_preparation_groups[] = {&rd_window_params,
#define RD_STEP(name) &rd_step_##name.params,
#include "operators/steps/steps.def"
#undef RD_STEP
                                                       NULL};

static void clear_stage(rd_stage *stage) {
    if (stage->state)
        rd_params_free(&stage->step->params, stage->state);
    free(stage->state);
    *stage = (rd_stage){0};
}

static rd_status add_stage(rd_preparation *p, const rd_step *step, rd_error *err) {
    const rd_geometry *g = p->recording.geometry;
    const size_t recorded[3] = {g->views, g->rows, g->bins};
    rd_stage *stage = &p->stages[p->count];
    *stage = (rd_stage){.step = step, .recording = &p->recording, .factor = {1, 1, 1}};
    memcpy(stage->in, p->count ? stage[-1].out : recorded, sizeof recorded);
    memcpy(stage->out, stage->in, sizeof recorded);
    if (!(stage->state = calloc(1, step->params.size)))
        return rd_fail_memory(err);
    RD_CHECK(rd_params_read(&step->params, p->recording.settings, stage->state, err));
    RD_CHECK(step->plan(stage, &p->recording, err));
    if (stage->copies > 0 && step->needs_line_integrals && p->recording.keeps_transmissions)
        return rd_fail(err, RD_EINVALID, step->name,
                       "%s works on line integrals, but log=false keeps transmissions; leave one "
                       "of the two out",
                       step->name);
    if (stage->copies > 0)
        p->count++;
    else
        clear_stage(stage);
    return RD_OK;
}

rd_status rd_preparation_new(const rd_recording *recording, rd_preparation **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_preparation *p = NULL;
    RD_CHECK(RD_ALLOC(p, 1, err));
    p->recording = *recording;
    for (size_t i = 0; i < RD_COUNT(steps); i++)
        RD_TRY(add_stage(p, steps[i], err));
    *out = p;
    p = NULL;
done:
    rd_preparation_free(p);
    return st;
}

void rd_preparation_free(rd_preparation *preparation) {
    for (size_t i = 0; preparation && i < RD_STEP_COUNT; i++)
        clear_stage(&preparation->stages[i]);
    free(preparation);
}

rd_chain rd_preparation_moves(const rd_preparation *preparation) {
    for (size_t i = 0; i < preparation->count; i++)
        if (preparation->stages[i].step == &rd_step_align)
            return (rd_chain){&preparation->stages[i], 1};
    return (rd_chain){0};
}

rd_box rd_chain_origin(rd_chain chain, rd_box wanted) {
    while (chain.count-- > 0)
        for (int axis = 0; axis < 3; axis++) {
            const rd_stage *stage = &chain.first[chain.count];
            wanted.first[axis] = stage->offset[axis] + wanted.first[axis] * stage->factor[axis];
            wanted.count[axis] *= stage->factor[axis];
        }
    return wanted;
}

static rd_box stage_input(const rd_stage *stage, rd_box wanted) {
    rd_box box = rd_chain_origin((rd_chain){stage, 1}, wanted);
    for (int axis = 0; axis < 3; axis++) {
        const size_t before = RD_MIN(stage->reach[axis], box.first[axis]);
        const size_t room = stage->in[axis] - box.first[axis] - box.count[axis];
        box.first[axis] -= before;
        box.count[axis] += before + RD_MIN(stage->reach[axis], room);
    }
    return box;
}

rd_box rd_chain_input(rd_chain chain, rd_box wanted) {
    while (chain.count-- > 0)
        wanted = stage_input(&chain.first[chain.count], wanted);
    return wanted;
}

static double samples_in(const rd_box *box) {
    return (double)box->count[0] * (double)box->count[1] * (double)box->count[2];
}

/* Freed buffers are pooled, so the largest array counts beside the dearest step. */
double rd_chain_samples(rd_chain chain, rd_box wanted) {
    double most = 0;
    while (chain.count-- > 0) {
        wanted = stage_input(&chain.first[chain.count], wanted);
        most = RD_MAX(most, chain.first[chain.count].copies * samples_in(&wanted));
    }
    return most + samples_in(&wanted);
}

static rd_box within(rd_box box, const rd_box *outer) {
    for (int axis = 0; axis < 3; axis++)
        box.first[axis] -= outer->first[axis];
    return box;
}

static rd_status run_stage(const rd_stage *stage, const rd_step_block *block, rd_array **out,
                           rd_error *err) {
    RD_CHECK(stage->step->run(stage, block, out, err));
    if (memcmp((*out)->space.dim, block->wanted.count, sizeof block->wanted.count) == 0)
        return RD_OK;
    const rd_box wanted = within(block->wanted, &block->given);
    rd_array *whole = *out;
    *out = NULL;
    const rd_status st = rd_array_cut(whole, &wanted, out, err);
    rd_array_free(whole);
    return st;
}

rd_status rd_chain_run(rd_chain chain, const rd_step_block *block, rd_array **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *data = NULL;
    RD_CHECK(rd_array_over(block->in->queue, block->in->buffer, &block->in->space, &data, err));
    for (size_t i = 0; st == RD_OK && i < chain.count; i++) {
        const rd_chain rest = {chain.first + i, chain.count - i};
        rd_step_block at = *block;
        rd_array *next = NULL;
        at.in = data;
        at.wanted = rd_chain_input((rd_chain){rest.first + 1, rest.count - 1}, block->wanted);
        at.given = stage_input(rest.first, at.wanted);
        at.counted = within(rd_chain_origin(rest, block->counted), &at.given);
        at.reusable += i;
        st = run_stage(rest.first, &at, &next, err);
        rd_array_free(data);
        data = next;
    }
    if (st == RD_OK)
        *out = data;
    else
        rd_array_free(data);
    return st;
}
