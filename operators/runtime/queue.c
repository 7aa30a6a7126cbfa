#include "operators/runtime/internal.h"

#include <string.h>

#define MAX_HELD_BYTES (16U << 20)

struct rd_held_table {
    rd_held_table *next;
    char bytes[];
};

static cl_int create_handle(rd_queue *queue) {
    const rd_native *native = &queue->device->native;
    const cl_device_id choices[] = {queue->device->halves[queue->kind], native->device};
    cl_int code = CL_INVALID_DEVICE;
    for (size_t i = 0; i < RD_COUNT(choices) && code != CL_SUCCESS; i++)
        if (choices[i])
            queue->handle =
                clCreateCommandQueue(native->context, choices[i], CL_QUEUE_PROFILING_ENABLE, &code);
    return code;
}

static rd_status open_on(rd_device *device, rd_queue_kind kind, rd_queue **out, rd_error *err) {
    pthread_mutex_lock(&device->lock);
    rd_queue *queue = device->closed_queues[kind];
    const int number = queue ? queue->number : device->queue_count++;
    if (queue)
        device->closed_queues[kind] = queue->next_closed;
    pthread_mutex_unlock(&device->lock);
    if (!queue) {
        RD_CHECK(RD_ALLOC(queue, 1, err));
        queue->device = device;
        queue->number = number;
        queue->kind = kind;
        const cl_int code = create_handle(queue);
        if (code != CL_SUCCESS) {
            free(queue);
            return rd_opencl_check(device, code, "creating a queue", err);
        }
    }
    queue->info = &device->info;
    queue->issued_when_opened = queue->issued;
    *out = queue;
    return RD_OK;
}

rd_status rd_queue_open(rd_device *device, rd_queue **out, rd_error *err) {
    return open_on(device, RD_USUAL_WORK, out, err);
}

rd_status rd_queue_open_for_long_work(rd_device *device, rd_queue **out, rd_error *err) {
    const bool split = device->halves[RD_LONG_WORK];
    return open_on(device, split ? RD_LONG_WORK : RD_USUAL_WORK, out, err);
}

void rd_queue_close(rd_queue *queue) {
    rd_error ignored;
    if (!queue)
        return;
    rd_device *device = queue->device;
    rd_queue_finish(queue, &ignored);
    queue->profile = NULL;
    queue->capture = NULL;
    queue->report = NULL;
    queue->monitor = NULL;
    queue->shared_piece_seconds = 0;
    queue->failure = CL_SUCCESS;
    pthread_mutex_lock(&device->lock);
    queue->next_closed = device->closed_queues[queue->kind];
    device->closed_queues[queue->kind] = queue;
    pthread_mutex_unlock(&device->lock);
}

void rd_queue_destroy_closed(rd_device *device) {
    for (rd_queue_kind kind = 0; kind < RD_QUEUE_KINDS; kind++)
        while (device->closed_queues[kind]) {
            rd_queue *queue = device->closed_queues[kind];
            device->closed_queues[kind] = queue->next_closed;
            rd_staging_free(queue);
            clFinish(queue->handle);
            clReleaseCommandQueue(queue->handle);
            free(queue);
        }
}

rd_status rd_queue_note_drained(rd_queue *queue, rd_error *err) {
    rd_queue_retire(queue, queue->pending_count);
    atomic_store(&queue->completed, queue->issued);
    while (queue->held) {
        rd_held_table *table = queue->held;
        queue->held = table->next;
        free(table);
    }
    queue->held_bytes = 0;
    return rd_queue_check(queue, err);
}

rd_status rd_queue_finish(rd_queue *queue, rd_error *err) {
    const cl_int code = clFinish(queue->handle);
    RD_CHECK(rd_queue_note_drained(queue, err));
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

const rd_device_info *rd_queue_info(const rd_queue *queue) {
    return queue->info;
}

void rd_queue_set_report(rd_queue *queue, rd_report *report) {
    queue->report = report;
}

void rd_queue_set_monitor(rd_queue *queue, const rd_monitor *monitor) {
    queue->monitor = monitor;
}

void rd_queue_share_device(rd_queue *queue, double piece_seconds) {
    queue->shared_piece_seconds = queue->info->is_gpu ? piece_seconds : 0;
}

void rd_queue_mix_precision(rd_queue *queue, bool mixes) {
    queue->mixes_precision = mixes;
}

bool rd_queue_mixes_precision(const rd_queue *queue) {
    return queue->mixes_precision;
}

void rd_queue_note_mixed_precision(rd_queue *queue) {
    rd_report_text(queue->report, "precision", "mixed");
}
