/* From a scan to a volume, slab by slab: what reconstruct and adjoint share. */
#pragma once

#include "operators/methods/method.h"
#include "server/task/scan.h"
#include "server/task/slabs.h"

/* The state of such a task. */
typedef struct {
    rd_task *task;
    const rd_method *method;
    const rd_model *model;
    rd_dtype dtype;
    rd_demands demands;
    rd_scan_input scan;
    rd_scan_part weights, start;
    rd_slices slices;
    size_t slices_before;     /* of the request's slices, those that earlier parts compute */
    rd_numbers trial_centers; /* one result for each, of one slice; or none */
    rd_layout result;
    rd_slabs slabs;
} rd_volume_task;

/* Takes over `trial_centers`. */
rd_status rd_volume_check(rd_task *task, const rd_method *method, rd_numbers trial_centers,
                          rd_error *err);
rd_status rd_volume_run(rd_task *task, rd_error *err);
void rd_volume_release(rd_task *task);
