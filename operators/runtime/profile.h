/* Where a request's time goes. All of its queues, on any thread, write to one profile. */
#pragma once

#include "operators/runtime/queue.h"

typedef struct rd_profile rd_profile;

typedef enum {
    RD_PHASE_BUILD,
    RD_PHASE_UPLOAD,
    RD_PHASE_KERNELS,
    RD_PHASE_DOWNLOAD,
    RD_PHASE_COUNT
} rd_phase;

/* One build, transfer or kernel call. */
typedef struct {
    char name[64];
    rd_phase phase;
    int device, queue;
    double start, seconds; /* from the profile's creation */
    size_t bytes;
} rd_timing;

/* All timings of one name and phase. */
typedef struct {
    char name[64];
    rd_phase phase;
    size_t calls, bytes;
    double seconds, longest;
} rd_timing_total;

/* Without `detailed`, only the sums per phase are kept. */
rd_status rd_profile_new(bool detailed, rd_profile **out, rd_error *err);
void rd_profile_free(rd_profile *profile);
/* Lasts until the queue is closed. NULL detaches. */
void rd_queue_set_profile(rd_queue *queue, rd_profile *profile);

const char *rd_phase_name(rd_phase phase); /* "build", "upload", "kernels", "download" */

/* For reading once the queues are finished or closed. Times are summed over the queues. */
double rd_profile_seconds(const rd_profile *profile, rd_phase phase);
/* Each gives NULL past the end. A very long run keeps only its first timings, but every total. */
const rd_timing *rd_profile_timing(const rd_profile *profile, size_t index);
const rd_timing_total *rd_profile_total(const rd_profile *profile, size_t index);
