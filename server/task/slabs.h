/* Passes a volume through the devices a slab of slices at a time. Several lanes, each a thread with
 * its own queue, work at once, so that reading, computing and writing overlap. */
#pragma once

#include "server/task/state.h"

typedef struct {
    double total;   /* bytes at the peak */
    double largest; /* bytes in one buffer */
} rd_slab_cost;

typedef struct {
    size_t item, first, count;
    rd_queue *queue;
    const rd_monitor *monitor; /* its progress counts within this slab */
} rd_slab;

typedef enum {
    RD_SLABS_THIN,  /* slices are independent and quick: many slabs, for the overlap */
    RD_SLABS_THICK, /* each slab repeats some work: a few */
    RD_SLABS_FEWEST,
    RD_SLABS_ONE
} rd_slab_style;

typedef struct {
    size_t items, slices;
    rd_slab_style style;
    void *context;
    /* Of the dearest slab of this many slices. */
    rd_status (*cost)(void *context, size_t slices, rd_slab_cost *cost, rd_error *err);
    rd_status (*work)(void *context, const rd_slab *slab, rd_error *err);
    size_t thickness, lanes; /* set by rd_slabs_plan */
} rd_slabs;

/* Fits the slabs to the memory, or refuses with the bytes needed and available. */
rd_status rd_slabs_plan(rd_task *task, rd_slabs *slabs, rd_error *err);
rd_status rd_slabs_run(const rd_task *task, const rd_slabs *slabs, rd_error *err);
/* For work that is not split: refuses what does not fit. */
rd_status rd_task_reserve(rd_task *task, const rd_slab_cost *cost, rd_error *err);
/* The same for `copies` of a geometry's volume and projections. */
rd_status rd_task_reserve_geometry(rd_task *task, const rd_geometry *geometry, rd_dtype dtype,
                                   double copies, rd_error *err);
