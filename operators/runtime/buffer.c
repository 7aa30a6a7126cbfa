/* Moves data into, out of and between buffers. */
#include "operators/runtime/internal.h"

#include <string.h>

#define MIN_STAGING_BYTES ((size_t)1 << 20)
#define MAX_STAGING_BYTES ((size_t)1 << 30)
#define SCRATCH_BYTES ((size_t)4 << 20) /* of a scratch file, in memory at a time */

static rd_status begin_use(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                           rd_use use, rd_error *err) {
    if (buffer->device != queue->device || buffer->pages)
        return rd_fail(err, RD_EINTERNAL, NULL, "%s is on another device", buffer->label);
    if (offset > buffer->bytes || bytes > buffer->bytes - offset)
        return rd_fail(err, RD_EINTERNAL, NULL, "%zu bytes at %zu lie outside %s, which has %zu",
                       bytes, offset, buffer->label, buffer->bytes);
    rd_buffer_note_use(buffer, queue, use);
    return RD_OK;
}

static rd_status upload(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                        const void *host, cl_bool wait, rd_error *err) {
    RD_CHECK(begin_use(queue, buffer, offset, bytes, RD_USE_WRITE, err));
    if (bytes == 0)
        return RD_OK;
    const cl_int code = clEnqueueWriteBuffer(queue->handle, buffer->memory, wait, offset, bytes,
                                             host, 0, NULL, rd_queue_next_event(queue));
    RD_CHECK(rd_queue_note_command(queue, code, RD_PHASE_UPLOAD, buffer->label, bytes, err));
    if (wait)
        return rd_queue_finish(queue, err); /* a blocking write may return before it is done */
    return rd_opencl_check(queue->device, clFlush(queue->handle), "an upload", err);
}

static rd_status download(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                          void *host, cl_bool wait, rd_error *err) {
    RD_CHECK(begin_use(queue, buffer, offset, bytes, RD_USE_READ, err));
    if (bytes == 0)
        return RD_OK;
    const cl_int code = clEnqueueReadBuffer(queue->handle, buffer->memory, wait, offset, bytes,
                                            host, 0, NULL, rd_queue_next_event(queue));
    RD_CHECK(rd_queue_note_command(queue, code, RD_PHASE_DOWNLOAD, buffer->label, bytes, err));
    return wait ? rd_queue_note_drained(queue, err) : RD_OK;
}

rd_status rd_buffer_new_table(rd_queue *queue, const void *host, size_t bytes, const char *label,
                              rd_buffer **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_buffer *buffer = NULL;
    const void *copy = NULL;
    RD_TRY(rd_buffer_new(queue, bytes, label, &buffer, err));
    RD_TRY(rd_queue_hold(queue, host, bytes, &copy, err));
    RD_TRY(upload(queue, buffer, 0, bytes, copy, CL_FALSE, err));
    rd_ledger_count(buffer, RD_PHASE_UPLOAD, bytes, RD_TRAFFIC_SMALL);
    *out = rd_buffer_retain(buffer);
done:
    rd_buffer_release(buffer);
    return st;
}

rd_status rd_buffer_write(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                          const void *host, rd_error *err) {
    rd_ledger_count(buffer, RD_PHASE_UPLOAD, bytes, RD_TRAFFIC_ARRAYS);
    return upload(queue, buffer, offset, bytes, host, CL_TRUE, err);
}

rd_status rd_buffer_read(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                         void *host, rd_error *err) {
    rd_ledger_count(buffer, RD_PHASE_DOWNLOAD, bytes, RD_TRAFFIC_ARRAYS);
    return download(queue, buffer, offset, bytes, host, CL_TRUE, err);
}

rd_status rd_buffer_read_scalars(rd_queue *queue, rd_buffer *buffer, size_t bytes, void *host,
                                 rd_error *err) {
    rd_ledger_count(buffer, RD_PHASE_DOWNLOAD, bytes, RD_TRAFFIC_SMALL);
    return download(queue, buffer, 0, bytes, host, CL_TRUE, err);
}

rd_status rd_buffer_read_checkpoint(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                                    void *host, rd_error *err) {
    rd_ledger_count(buffer, RD_PHASE_DOWNLOAD, bytes, RD_TRAFFIC_CHECKPOINTS);
    return download(queue, buffer, offset, bytes, host, CL_TRUE, err);
}

void rd_staging_free(rd_queue *queue) {
    rd_staging *staging = &queue->staging;
    if (staging->host)
        clEnqueueUnmapMemObject(queue->handle, staging->memory, staging->host, 0, NULL, NULL);
    if (staging->memory)
        clReleaseMemObject(staging->memory);
    *staging = (rd_staging){0};
}

/* Says whether the queue's pinned memory is free and holds `bytes`, growing it if need be. */
static bool staging_ready(rd_queue *queue, size_t bytes) {
    rd_staging *staging = &queue->staging;
    if (staging->in_use || bytes > MAX_STAGING_BYTES)
        return false;
    if (staging->bytes >= bytes)
        return true;
    rd_staging_free(queue);
    const size_t size = rd_round_up(bytes, MIN_STAGING_BYTES);
    staging->memory =
        clCreateBuffer(queue->device->native.context, CL_MEM_ALLOC_HOST_PTR, size, NULL, NULL);
    if (staging->memory)
        staging->host =
            clEnqueueMapBuffer(queue->handle, staging->memory, CL_TRUE,
                               CL_MAP_WRITE_INVALIDATE_REGION, 0, size, 0, NULL, NULL, NULL);
    staging->bytes = staging->host ? size : 0;
    return staging->host != NULL;
}

typedef struct {
    rd_queue *queue;
    rd_buffer *buffer;
    size_t offset, bytes;
    rd_phase direction;
    rd_visit_fn *visit;
    void *context;
} visitation;

static rd_use use_of(const visitation *v) {
    return v->direction == RD_PHASE_UPLOAD ? RD_USE_WRITE : RD_USE_READ;
}

static rd_status visit_in_place(const visitation *v, rd_error *err) {
    rd_queue *queue = v->queue;
    cl_int code = CL_SUCCESS;
    const cl_map_flags flags =
        v->direction == RD_PHASE_UPLOAD ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ;
    void *host = clEnqueueMapBuffer(queue->handle, v->buffer->memory, CL_TRUE, flags, v->offset,
                                    v->bytes, 0, NULL, rd_queue_next_event(queue), &code);
    RD_CHECK(rd_queue_note_command(queue, code, v->direction, v->buffer->label, v->bytes, err));
    rd_status st = rd_queue_note_drained(queue, err);
    if (st == RD_OK)
        st = v->visit(v->context, host, err);
    rd_buffer_note_use(v->buffer, queue, use_of(v));
    code = clEnqueueUnmapMemObject(queue->handle, v->buffer->memory, host, 0, NULL,
                                   st == RD_OK ? rd_queue_next_event(queue) : NULL);
    RD_CHECK(st);
    return rd_queue_note_command(queue, code, v->direction, NULL, 0, err);
}

static rd_status visit_copy(const visitation *v, void *host, cl_bool wait, rd_error *err) {
    if (v->direction == RD_PHASE_DOWNLOAD)
        RD_CHECK(download(v->queue, v->buffer, v->offset, v->bytes, host, CL_TRUE, err));
    RD_CHECK(v->visit(v->context, host, err));
    if (v->direction == RD_PHASE_UPLOAD)
        return upload(v->queue, v->buffer, v->offset, v->bytes, host, wait, err);
    return RD_OK;
}

static rd_status visit_pinned(const visitation *v, rd_error *err) {
    rd_staging *staging = &v->queue->staging;
    if (v->direction == RD_PHASE_UPLOAD && staging->ticket > atomic_load(&v->queue->completed))
        RD_CHECK(rd_queue_finish(v->queue, err));
    staging->in_use = true;
    const rd_status st = visit_copy(v, staging->host, CL_FALSE, err);
    staging->in_use = false;
    staging->ticket = v->queue->issued;
    return st;
}

static rd_status visit_buffer(const visitation *v, rd_error *err) {
    if (v->buffer->pages) {
        const rd_status st = v->visit(v->context, v->buffer->pages + v->offset, err);
        rd_buffer_evict(v->buffer, v->offset, v->bytes);
        return st;
    }
    RD_CHECK(begin_use(v->queue, v->buffer, v->offset, v->bytes, use_of(v), err));
    if (v->bytes == 0)
        return RD_OK;
    rd_ledger_count(v->buffer, v->direction, v->bytes, RD_TRAFFIC_ARRAYS);
    if (v->queue->device->info.shares_host_memory)
        return visit_in_place(v, err);
    if (staging_ready(v->queue, v->bytes))
        return visit_pinned(v, err);
    void *host = malloc(v->bytes);
    const rd_status st = host ? visit_copy(v, host, CL_TRUE, err) : rd_fail_memory(err);
    free(host);
    return st;
}

rd_status rd_buffer_produce_at(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                               rd_visit_fn *visit, void *context, rd_error *err) {
    return visit_buffer(
        &(visitation){queue, buffer, offset, bytes, RD_PHASE_UPLOAD, visit, context}, err);
}

rd_status rd_buffer_consume_at(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                               rd_visit_fn *visit, void *context, rd_error *err) {
    return visit_buffer(
        &(visitation){queue, buffer, offset, bytes, RD_PHASE_DOWNLOAD, visit, context}, err);
}

/* No part reaches from one pin into the next. */
static rd_status page_stretches(rd_queue *queue, rd_buffer *paged, rd_stretches s, rd_buffer *dense,
                                size_t offset, bool back, rd_error *err) {
    const size_t most = paged->in_scratch ? SCRATCH_BYTES : RD_PIN_BYTES;
    for (size_t done = 0, bytes = 0; done < s.count * s.bytes; done += bytes) {
        const size_t at = s.offset + done / s.bytes * s.stride + done % s.bytes;
        bytes = RD_MIN(most - at % most, s.bytes - done % s.bytes);
        rd_ledger_count(dense, back ? RD_PHASE_DOWNLOAD : RD_PHASE_UPLOAD, bytes,
                        RD_TRAFFIC_ARRAYS);
        RD_CHECK(back ? download(queue, dense, offset + done, bytes, paged->pages + at,
                                 paged->in_scratch, err)
                      : upload(queue, dense, offset + done, bytes, paged->pages + at,
                               paged->in_scratch, err));
        rd_buffer_evict(paged, at, bytes);
    }
    return RD_OK;
}

/* Copies in both directions at once can be slower than one after the other. */
rd_status rd_buffer_page(rd_queue *queue, rd_buffer *paged, rd_stretches stretches,
                         rd_buffer *dense, size_t offset, bool back, rd_error *err) {
    rd_error later;
    RD_CHECK(rd_queue_finish(queue, err));
    if (paged->pins)
        pthread_mutex_lock(&queue->device->bus_lock);
    const rd_status st = page_stretches(queue, paged, stretches, dense, offset, back, err);
    const rd_status finished = rd_queue_finish(queue, st ? &later : err);
    if (paged->pins)
        pthread_mutex_unlock(&queue->device->bus_lock);
    return st ? st : finished;
}

static void copy_on_host(rd_buffer *to, size_t to_offset, const rd_buffer *from, size_t from_offset,
                         size_t bytes) {
    for (size_t at = 0; at < bytes; at += SCRATCH_BYTES) {
        const size_t count = RD_MIN(SCRATCH_BYTES, bytes - at);
        memcpy(to->pages + to_offset + at, from->pages + from_offset + at, count);
        rd_buffer_evict(to, to_offset + at, count);
        rd_buffer_evict(from, from_offset + at, count);
    }
}

rd_status rd_buffer_copy(rd_queue *queue, rd_buffer *to, size_t to_offset, rd_buffer *from,
                         size_t from_offset, size_t bytes, rd_error *err) {
    if (to->pages && from->pages) {
        copy_on_host(to, to_offset, from, from_offset, bytes);
        return RD_OK;
    }
    if (to->pages)
        return rd_buffer_page(queue, to, (rd_stretches){to_offset, bytes, 1, 0}, from, from_offset,
                              true, err);
    if (from->pages)
        return rd_buffer_page(queue, from, (rd_stretches){from_offset, bytes, 1, 0}, to, to_offset,
                              false, err);
    RD_CHECK(begin_use(queue, to, to_offset, bytes, RD_USE_WRITE, err));
    RD_CHECK(begin_use(queue, from, from_offset, bytes, RD_USE_READ, err));
    if (bytes == 0 || (to == from && to_offset == from_offset))
        return RD_OK;
    const cl_int code = clEnqueueCopyBuffer(queue->handle, from->memory, to->memory, from_offset,
                                            to_offset, bytes, 0, NULL, rd_queue_next_event(queue));
    return rd_queue_note_command(queue, code, RD_PHASE_KERNELS, "(copy)", bytes, err);
}

static rd_status fill(rd_queue *queue, rd_buffer *buffer, size_t bytes, int value, const char *name,
                      rd_error *err) {
    cl_ulong pattern[2];
    size_t width = sizeof pattern; /* drivers fill faster with a wide one */
    RD_CHECK(begin_use(queue, buffer, 0, 0, RD_USE_WRITE, err));
    if (bytes == 0)
        return RD_OK;
    memset(pattern, value, sizeof pattern);
    while (bytes % width != 0)
        width /= 2;
    const cl_int code = clEnqueueFillBuffer(queue->handle, buffer->memory, pattern, width, 0, bytes,
                                            0, NULL, rd_queue_next_event(queue));
    return rd_queue_note_command(queue, code, RD_PHASE_KERNELS, name, bytes, err);
}

rd_status rd_buffer_zero(rd_queue *queue, rd_buffer *buffer, rd_error *err) {
    return fill(queue, buffer, buffer->bytes, 0, "(zero)", err);
}

rd_status rd_buffer_poison(rd_queue *queue, rd_buffer *buffer, rd_error *err) {
    return fill(queue, buffer, buffer->capacity, 0xff, NULL, err);
}
