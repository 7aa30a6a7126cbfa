/* Device memory: reference counted, pooled, and with every host transfer counted. */
#pragma once

#include "operators/runtime/queue.h"

typedef struct rd_buffer rd_buffer;

/* The contents are undefined; with RADOND_POISON=1, as in the tests, they are NaN.
 * `label` names the buffer in the transfer counts and in captures.
 * Fails with RD_ETOOBIG, giving the bytes needed and available, when the device is full. */
rd_status rd_buffer_new(rd_queue *queue, size_t bytes, const char *label, rd_buffer **out,
                        rd_error *err);
/* For small tables that kernels read, such as per-view vectors. These are counted apart from array
 * data. */
rd_status rd_buffer_new_table(rd_queue *queue, const void *host, size_t bytes, const char *label,
                              rd_buffer **out, rd_error *err);
/* Any queue of the device may use a buffer: it first waits for what the buffer's first queue had
 * queued, and for later uploads, copies and fills. If a kernel writes a buffer that several queues
 * have used, finish its queue before another reads. */
rd_buffer *rd_buffer_retain(rd_buffer *buffer);
/* Safe while queued work still uses the buffer. */
void rd_buffer_release(rd_buffer *buffer);
size_t rd_buffer_bytes(const rd_buffer *buffer);
rd_device *rd_buffer_device(const rd_buffer *buffer);
void rd_buffer_set_label(rd_buffer *buffer, const char *label);

/* These return when `host` may be used again. */
rd_status rd_buffer_write(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                          const void *host, rd_error *err);
rd_status rd_buffer_read(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                         void *host, rd_error *err);
/* For the results of reductions, which are counted apart from array data. */
rd_status rd_buffer_read_scalars(rd_queue *queue, rd_buffer *buffer, size_t bytes, void *host,
                                 rd_error *err);
/* For saving a stored array in the background, which is counted apart too. */
rd_status rd_buffer_read_checkpoint(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                                    void *host, rd_error *err);

/* The fastest way in and out: `visit` fills or consumes `bytes` of the buffer through
 * host memory, which is the buffer itself where the device shares it, and pinned memory
 * otherwise. */
typedef rd_status rd_visit_fn(void *context, void *host, rd_error *err);
rd_status rd_buffer_produce_at(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                               rd_visit_fn *visit, void *context, rd_error *err);
rd_status rd_buffer_consume_at(rd_queue *queue, rd_buffer *buffer, size_t offset, size_t bytes,
                               rd_visit_fn *visit, void *context, rd_error *err);

static inline rd_status rd_buffer_produce(rd_queue *queue, rd_buffer *buffer, size_t bytes,
                                          rd_visit_fn *visit, void *context, rd_error *err) {
    return rd_buffer_produce_at(queue, buffer, 0, bytes, visit, context, err);
}

static inline rd_status rd_buffer_consume(rd_queue *queue, rd_buffer *buffer, size_t bytes,
                                          rd_visit_fn *visit, void *context, rd_error *err) {
    return rd_buffer_consume_at(queue, buffer, 0, bytes, visit, context, err);
}

rd_status rd_buffer_copy(rd_queue *queue, rd_buffer *to, size_t to_offset, rd_buffer *from,
                         size_t from_offset, size_t bytes, rd_error *err);
rd_status rd_buffer_zero(rd_queue *queue, rd_buffer *buffer, rd_error *err);
