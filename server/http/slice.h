/* A thinner view of an array. */
#pragma once

#include "operators/io/input/open.h"

typedef struct {
    rd_frames frames;
    rd_frames *whole;
    int fixed; /* the axis that was dropped, among [frames][rows][columns]; or -1 */
    size_t index, step;
} rd_slice_view;

/* Drops `axis` (-1 for none) at `index`, and keeps every step-th sample along the other axes. The
 * view borrows `whole`, and needs no closing. */
rd_status rd_slice_view_init(rd_slice_view *view, rd_frames *whole, int axis, size_t index,
                             size_t step, rd_error *err);
