/* Counts of what moves between the host and the devices. */
#pragma once

#include "operators/runtime/runtime.h"

#include <stdint.h>

typedef struct {
    uint64_t h2d_calls, h2d_bytes, d2h_calls, d2h_bytes;
} rd_traffic;

typedef enum {
    RD_TRAFFIC_ARRAYS,
    RD_TRAFFIC_SMALL, /* tables in, scalars out */
    RD_TRAFFIC_CHECKPOINTS,
    RD_TRAFFIC_KIND_COUNT
} rd_traffic_kind;

typedef struct {
    rd_traffic of[RD_TRAFFIC_KIND_COUNT];
} rd_traffic_totals;

/* `visit` gets the array data of each buffer label. It may be NULL; it must not call the
 * runtime. */
rd_traffic_totals rd_runtime_transfers(rd_runtime *runtime,
                                       void (*visit)(void *context, const char *label,
                                                     const rd_traffic *traffic),
                                       void *context);
void rd_runtime_reset_transfers(rd_runtime *runtime);
