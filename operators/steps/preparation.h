/* The steps that a scan's parameters ask for, and a block's way through some of them. */
#pragma once

#include "operators/steps/step.h"

enum {
#define RD_STEP(name) RD_STEP_INDEX_##name,
#include "operators/steps/steps.def"
#undef RD_STEP
    RD_STEP_COUNT
};

typedef struct {
    rd_recording recording;
    rd_stage stages[RD_STEP_COUNT];
    size_t count; /* at least 1 */
} rd_preparation;

/* The parameters of cropping, and of each step; NULL-terminated. */
extern const rd_param_group *const rd_preparation_groups[];

/* What `recording` points to outlives the preparation. */
rd_status rd_preparation_new(const rd_recording *recording, rd_preparation **out, rd_error *err);
void rd_preparation_free(rd_preparation *preparation);

/* Stages that follow each other; there may be none. */
typedef struct {
    const rd_stage *first;
    size_t count;
} rd_chain;

/* The stages that move rays across the binned detector. Their weights must follow. */
rd_chain rd_preparation_moves(const rd_preparation *preparation);
/* The box of the chain's input that a box of its result needs. */
rd_box rd_chain_input(rd_chain chain, rd_box wanted);
/* The same without the steps' reach: the samples that become those of the box. */
rd_box rd_chain_origin(rd_chain chain, rd_box wanted);
/* The most samples that the chain holds at once for that box, beside its input. */
double rd_chain_samples(rd_chain chain, rd_box wanted);

/* Takes `block`, which has the chain's input and result in place of one step's, through the chain.
 * Its `counted` is a box of the result, and `reusable` has an item for each stage. *out is finite,
 * and is to be read only: it may share the input's buffer. */
rd_status rd_chain_run(rd_chain chain, const rd_step_block *block, rd_array **out, rd_error *err);
