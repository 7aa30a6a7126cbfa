/* The host side of kernels/linop/difference.h, for the gradient and for kernels that fuse it. */
#pragma once

#include "operators/array/sweep.h"

typedef struct {
    uint64_t stride, extent, lines_per_step;
} rd_difference_axis;

/* An axis before the first has extent 1, and so no differences. */
rd_difference_axis rd_difference_along(const rd_space *space, int axis);
/* Differences need a sweep whose lines are the array's rows. `group_axis` is 0 or RD_ONE_GROUP. */
rd_sweep rd_difference_sweep(const rd_space *space, int group_axis);
