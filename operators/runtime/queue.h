/* An in-order line of work on one device, used by one thread at a time. */
#pragma once

#include "operators/base/monitor.h"
#include "operators/base/report.h"
#include "operators/runtime/runtime.h"

typedef struct rd_queue rd_queue;

/* Cheap: closed queues are kept for reuse. */
rd_status rd_queue_open(rd_device *device, rd_queue **out, rd_error *err);
/* For kernels that should not hold up other queues; see rd_runtime_expect_long_work. */
rd_status rd_queue_open_for_long_work(rd_device *device, rd_queue **out, rd_error *err);
/* Waits for the work, and drops its errors. Release the queue's arrays and operators first. */
void rd_queue_close(rd_queue *queue);
/* Waits for the work. Once the driver has terminated a command, this fails until the queue is
 * closed, and so does every launch and download. */
rd_status rd_queue_finish(rd_queue *queue, rd_error *err);
rd_device *rd_queue_device(const rd_queue *queue);
const rd_device_info *rd_queue_info(const rd_queue *queue);

/* Each of these lasts until the queue is closed. NULL detaches. */
/* The report gets a warning when a fast kernel has to give way to a slower one. */
void rd_queue_set_report(rd_queue *queue, rd_report *report);
/* When the monitor says RD_CANCEL, launches fail with RD_ECANCELLED. */
void rd_queue_set_monitor(rd_queue *queue, const rd_monitor *monitor);
/* Allows 16-bit products. A kernel that has used them notes that in the report. */
void rd_queue_mix_precision(rd_queue *queue, bool mixes);
bool rd_queue_mixes_precision(const rd_queue *queue);
void rd_queue_note_mixed_precision(rd_queue *queue);
/* Says, until it is closed, that other lanes of the same work use its device too. On a GPU its
 * launches then run in pieces of that length, between which theirs can start. */
void rd_queue_share_device(rd_queue *queue, double piece_seconds);
