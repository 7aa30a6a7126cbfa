/* From a scan to a volume: what volume.c resolves, and volume_blocks.c computes. */
#pragma once

#include "operators/engine/feed.h"
#include "operators/engine/works/works.h"
#include "operators/methods/method.h"

/* The views of one volume of a time series, among those in use. */
typedef struct {
    size_t first, count;
} rd_view_range;

typedef struct {
    const rd_method *method;
    rd_demands demands;
    rd_stack weights, images[RD_IMAGE_ROLE_COUNT];
    rd_slices slices;
    size_t slices_before;     /* of the request's slices, those that earlier shards compute */
    rd_numbers trial_centers; /* one result for each, of one slice; or none */
    rd_view_range *times;
    size_t time_count;
    rd_layout result;
} rd_volume_work;

rd_status rd_volume_schedule(rd_plan *plan, rd_error *err);
