/* Counts of what moves between the host and the devices. */
#pragma once

#include "operators/runtime/runtime.h"

#include <stdint.h>

typedef struct {
    uint64_t h2d_calls, h2d_bytes, d2h_calls, d2h_bytes;
} rd_traffic;

typedef struct {
    rd_traffic arrays;
    rd_traffic small; /* tables in, scalars out */
} rd_traffic_totals;

/* `visit` gets the array data of each buffer label. It may be NULL; it must not call the
 * runtime. */
rd_traffic_totals rd_runtime_transfers(rd_runtime *runtime,
                                       void (*visit)(void *context, const char *label,
                                                     const rd_traffic *traffic),
                                       void *context);
void rd_runtime_reset_transfers(rd_runtime *runtime);
