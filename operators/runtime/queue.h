/* An in-order line of work on one device, used by one thread at a time. */
#pragma once

#include "operators/runtime/runtime.h"

typedef struct rd_queue rd_queue;

/* Cheap: closed queues are kept for reuse. */
rd_status rd_queue_open(rd_device *device, rd_queue **out, rd_error *err);
/* For kernels that should not hold up other queues; see rd_runtime_expect_long_work. */
rd_status rd_queue_open_for_long_work(rd_device *device, rd_queue **out, rd_error *err);
/* Waits for the work. Release the queue's arrays and operators first. */
void rd_queue_close(rd_queue *queue);
rd_status rd_queue_finish(rd_queue *queue, rd_error *err);
rd_device *rd_queue_device(const rd_queue *queue);

static inline const rd_device_info *rd_queue_info(const rd_queue *queue) {
    return rd_device_get_info(rd_queue_device(queue));
}
