/* Device memory and events that belong to, or are shared with, the program around the library. The
 * handles are OpenCL's own, without their types. */
#pragma once

#include "operators/runtime/buffer.h"

/* Retains a cl_mem of the device's context, which must have at least `bytes`. */
rd_status rd_buffer_borrow(rd_device *device, void *memory, size_t bytes, rd_buffer **out,
                           rd_error *err);
rd_status rd_events_wait(rd_device *device, void *const *events, size_t count, rd_error *err);
/* A cl_event that has completed, for the caller to release. */
rd_status rd_event_completed(rd_device *device, void **event, rd_error *err);

/* Memory that CUDA and OpenCL both see. */
typedef struct {
    void *memory; /* a cl_mem */
    unsigned long long pointer;
    size_t bytes;
    int cuda_device;
} rd_cuda_block;

rd_status rd_cuda_block_new(rd_device *device, size_t bytes, rd_cuda_block *block, rd_error *err);
void rd_cuda_block_free(rd_cuda_block *block);
