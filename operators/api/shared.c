/* Memory that the caller's CUDA or OpenGL sees too. */
#include "operators/api/library.h"
#include "operators/runtime/sharing.h"

static rd_device *first_of(const radond_device *device) {
    return rd_runtime_device(device->engine.runtime, 0);
}

static rd_shared_block block_of(const radond_shared *shared) {
    return (rd_shared_block){shared->buffer, shared->cuda_pointer, shared->bytes,
                             shared->cuda_device};
}

static radond_status give(rd_status st, const rd_shared_block *block, radond_shared *shared) {
    *shared = (radond_shared){block->memory, block->pointer, block->bytes, block->cuda_device};
    return rd_library_leave(rd_library_enter(), st);
}

radond_status radond_shared_new(radond_device *device, size_t bytes, radond_shared *shared) {
    rd_shared_block block;
    return give(rd_cuda_block_new(first_of(device), bytes, &block, NULL, &rd_library_error), &block,
                shared);
}

radond_status radond_opengl_share(radond_device *device, unsigned name, size_t bytes,
                                  radond_shared *shared) {
    rd_shared_block block;
    return give(rd_opengl_block_new(first_of(device), name, bytes, &block, &rd_library_error),
                &block, shared);
}

static radond_status hand_over(radond_device *device, rd_shared_block block, bool to_opencl) {
    return rd_library_leave(rd_library_enter(), rd_opengl_hand_over(first_of(device), &block,
                                                                    to_opencl, &rd_library_error));
}

radond_status radond_opengl_acquire(radond_device *device, const radond_shared *shared) {
    return hand_over(device, block_of(shared), true);
}

radond_status radond_opengl_release(radond_device *device, const radond_shared *shared) {
    return hand_over(device, block_of(shared), false);
}

void radond_shared_free(radond_shared *shared) {
    rd_shared_block block = block_of(shared);
    rd_shared_block_free(&block);
    *shared = (radond_shared){0};
}
