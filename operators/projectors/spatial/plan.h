/* The choice of a kernel, and of its shape, for one direction of a 3-D projector. */
#pragma once

#include "operators/projectors/backend.h"

#include <stdint.h>

/* The layout of kernels/spatial/lines.h. */
enum { RD_LINE_GAP = 4, RD_LINES_PACKED = 16 };

typedef struct {
    const char *source;
    char options[160];
    size_t global[3], local[3];

    size_t packed_bytes; /* of the input laid out in lines; 0 if the kernel reads it as it is */
    /* The kernel's last two arguments, if it has them. */
    size_t local_bytes;
    int32_t block[4];
} rd_spatial_plan;

/* Fills plans[RD_FORWARD] and plans[RD_ADJOINT]. */
void rd_plan_spatial(const rd_projection *projection, rd_spatial_plan plans[2]);
