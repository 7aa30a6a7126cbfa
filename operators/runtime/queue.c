#include "operators/runtime/internal.h"

#include <string.h>

#define MAX_HELD_BYTES (16U << 20)

struct rd_held_table {
    rd_held_table *next;
    char bytes[];
};

rd_status rd_queue_open(rd_device *device, rd_queue **out, rd_error *err) {
    cl_int code = CL_SUCCESS;
    pthread_mutex_lock(&device->lock);
    rd_queue *queue = device->closed_queues;
    const int number = queue ? queue->number : device->queue_count++;
    if (queue)
        device->closed_queues = queue->next_closed;
    pthread_mutex_unlock(&device->lock);
    if (!queue) {
        RD_CHECK(RD_ALLOC(queue, 1, err));
        queue->device = device;
        queue->number = number;
        queue->handle = clCreateCommandQueue(device->native.context, device->native.device,
                                             CL_QUEUE_PROFILING_ENABLE, &code);
        if (code != CL_SUCCESS) {
            free(queue);
            return rd_opencl_check(device, code, "creating a queue", err);
        }
    }
    *out = queue;
    return RD_OK;
}

void rd_queue_close(rd_queue *queue) {
    rd_error ignored;
    if (!queue)
        return;
    rd_device *device = queue->device;
    rd_queue_finish(queue, &ignored);
    queue->profile = NULL;
    queue->capture = NULL;
    pthread_mutex_lock(&device->lock);
    queue->next_closed = device->closed_queues;
    device->closed_queues = queue;
    pthread_mutex_unlock(&device->lock);
}

void rd_queue_destroy_closed(rd_device *device) {
    while (device->closed_queues) {
        rd_queue *queue = device->closed_queues;
        device->closed_queues = queue->next_closed;
        rd_staging_free(queue);
        clFinish(queue->handle);
        clReleaseCommandQueue(queue->handle);
        free(queue);
    }
}

void rd_queue_note_drained(rd_queue *queue) {
    atomic_store(&queue->completed, queue->issued);
    rd_spans_collect(queue, queue->pending_count);
    while (queue->held) {
        rd_held_table *table = queue->held;
        queue->held = table->next;
        free(table);
    }
    queue->held_bytes = 0;
}

rd_status rd_queue_finish(rd_queue *queue, rd_error *err) {
    const cl_int code = clFinish(queue->handle);
    rd_queue_note_drained(queue);
    return rd_opencl_check(queue->device, code, "the queued work", err);
}

rd_status rd_queue_hold(rd_queue *queue, const void *host, size_t bytes, const void **copy,
                        rd_error *err) {
    if (queue->held_bytes > MAX_HELD_BYTES)
        RD_CHECK(rd_queue_finish(queue, err));
    rd_held_table *table = malloc(sizeof *table + bytes);
    if (!table)
        return rd_fail_memory(err);
    *copy = memcpy(table->bytes, host, bytes);
    table->next = queue->held;
    queue->held = table;
    queue->held_bytes += bytes;
    return RD_OK;
}

rd_device *rd_queue_device(const rd_queue *queue) {
    return queue->device;
}
