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

/* Memory that OpenCL sees, and CUDA or OpenGL too. */
typedef struct {
    void *memory;               /* a cl_mem */
    unsigned long long pointer; /* CUDA's, or 0 where OpenGL made the memory */
    size_t bytes;
    int cuda_device;
} rd_shared_block;

/* cuda.c. `another` is NULL, or takes one more file descriptor of the memory. */
rd_status rd_cuda_block_new(rd_device *device, size_t bytes, rd_shared_block *block, int *another,
                            rd_error *err);
void rd_shared_block_free(rd_shared_block *block);

/* opengl.c; for the thread's current context. The first gives a buffer object its storage. */
rd_status rd_opengl_block_new(rd_device *device, unsigned name, size_t bytes,
                              rd_shared_block *block, rd_error *err);
/* Waits until the one side has done with the block, and hands it to the other. */
rd_status rd_opengl_hand_over(rd_device *device, const rd_shared_block *block, bool to_opencl,
                              rd_error *err);
