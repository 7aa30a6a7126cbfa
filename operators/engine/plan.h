/* Scheduling and running. A plan is a few passes. A pass goes along one axis, a block at a time, on
 * several lanes, each a thread with its own queue, so that reading, computing and writing overlap.
 */
#pragma once

#include "operators/engine/holding.h"
#include "operators/engine/spec.h"
#include "operators/steps/preparation.h"

typedef struct {
    double total;   /* bytes at the peak */
    double largest; /* bytes in one buffer */
} rd_cost;

/* Where a run leaves its result: an array, or else a document, or text. */
typedef struct {
    rd_output *output;
    cJSON *document;
    rd_text text;
    /* A solver's state, whose size is known only at the end. */
    rd_output *checkpoint;
    rd_status (*open_checkpoint)(void *context, const rd_space *space, rd_output **out,
                                 rd_error *err);
    void *context;
} rd_outcome;

/* What one block leaves for the next on its lane. */
typedef struct {
    rd_queue *queue;
    rd_reusable steps[RD_STEP_COUNT], work;
} rd_lane;

typedef struct rd_pass rd_pass;

typedef struct {
    const rd_spec *spec;
    const rd_pass *pass;
    size_t item, first, count;
    rd_lane *lane;
    const rd_context *context; /* its monitor counts progress within this block */
    rd_outcome *outcome;
} rd_block;

typedef enum {
    RD_BLOCKS_THIN,  /* they are independent and quick: many, for the overlap */
    RD_BLOCKS_THICK, /* each repeats some work: a few */
    RD_BLOCKS_FEWEST,
    RD_BLOCKS_ONE
} rd_blocking;

struct rd_pass {
    size_t items, length;
    rd_blocking blocking;
    size_t granule; /* blocks are fastest at a multiple of this */
    /* Of the dearest block of this length. */
    rd_status (*cost)(const rd_spec *spec, const rd_pass *pass, size_t length, rd_cost *cost,
                      rd_error *err);
    rd_status (*work)(const rd_block *block, rd_error *err);
    /* For a pass over a scan: its steps, which take the frames themselves unless there is `from`.
     */
    rd_chain chain;
    int axis;
    rd_holding *from, *to;

    size_t thickness, lanes; /* set by rd_plan_add */
    rd_pager pager;          /* set by rd_plan_tile; each block starts with a copy */
};

enum { RD_MOST_PASSES = RD_STEP_COUNT + 2 };

struct rd_plan {
    const rd_spec *spec;
    rd_pass passes[RD_MOST_PASSES];
    rd_holding holdings[RD_MOST_PASSES];
    size_t count;
    double held_on_host, held_on_device; /* bytes, throughout the run */
    size_t memory_bytes, device_bytes;   /* at the peak: in all, and on one device */
    bool uses_all_devices;
    bool keeps_result; /* it stays on the device if it comes in one piece */
    rd_lane own_lane;  /* on the caller's queue; it lasts from run to run */
};

/* The spec outlives the plan. */
rd_status rd_plan_new(const rd_spec *spec, bool keeps_result, rd_plan **out, rd_error *err);
void rd_plan_free(rd_plan *plan);
/* Fits the pass's blocks to the memory, or refuses with the bytes needed and available. */
rd_status rd_plan_add(rd_plan *plan, rd_pass pass, rd_error *err);
/* Has the last pass work on tiled arrays, of `array_bytes` in all. It gets `tile_bytes` on each
 * device for its tiles, or as much as there is. */
void rd_plan_tile(rd_plan *plan, double array_bytes, double tile_bytes);
/* Finds room for a holding, and counts it. */
void rd_plan_hold(rd_plan *plan, rd_holding *holding);
/* The bytes that one lane may use, in all and in one buffer. */
rd_cost rd_plan_room(const rd_plan *plan);
const rd_device_info *rd_plan_device(const rd_plan *plan);

/* A plan serves one run at a time, and any number in turn. */
rd_status rd_plan_run(rd_plan *plan, const rd_context *context, rd_outcome *outcome, rd_error *err);
void rd_lane_clear(rd_lane *lane);
