/* The choice of a kernel, and of its shape, for one direction of a 3-D projector. */
#pragma once

#include "operators/projectors/backend.h"

#include <stdint.h>

typedef struct {
    const char *source;
    char options[256];
    size_t global[3], local[3];

    /* The copy of the input that the source's pack kernel makes first; 0 bytes for none. */
    size_t packed_bytes, pack_global[3];
    /* The kernel's last two arguments, if it has them. */
    size_t local_bytes;
    int32_t block[4];
} rd_spatial_plan;

/* Fills plans[RD_FORWARD] and plans[RD_ADJOINT]. */
void rd_plan_spatial(const rd_projection *projection, rd_spatial_plan plans[2]);
