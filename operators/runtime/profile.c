#include "operators/base/clock.h"
#include "operators/runtime/internal.h"

#include <stdio.h>
#include <string.h>

#define MAX_TIMINGS 20000

struct rd_profile {
    pthread_mutex_t lock;
    bool detailed;
    double created, seconds[RD_PHASE_COUNT];
    rd_text timings, totals; /* arrays of rd_timing and of rd_timing_total */
};

rd_status rd_profile_new(bool detailed, rd_profile **out, rd_error *err) {
    rd_profile *profile = NULL;
    RD_CHECK(RD_ALLOC(profile, 1, err));
    pthread_mutex_init(&profile->lock, NULL);
    profile->detailed = detailed;
    profile->created = rd_now();
    *out = profile;
    return RD_OK;
}

void rd_profile_free(rd_profile *profile) {
    if (!profile)
        return;
    pthread_mutex_destroy(&profile->lock);
    rd_text_free(&profile->timings);
    rd_text_free(&profile->totals);
    free(profile);
}

void rd_queue_set_profile(rd_queue *queue, rd_profile *profile) {
    rd_queue_retire(queue, queue->pending_count);
    queue->profile = profile;
}

const char *rd_phase_name(rd_phase phase) {
    static const char *const names[RD_PHASE_COUNT] = {"build", "upload", "kernels", "download"};
    return names[phase];
}

double rd_profile_seconds(const rd_profile *profile, rd_phase phase) {
    return profile->seconds[phase];
}

static void *item(const rd_text *array, size_t index, size_t size) {
    return index < array->size / size ? array->data + index * size : NULL;
}

const rd_timing *rd_profile_timing(const rd_profile *profile, size_t index) {
    return item(&profile->timings, index, sizeof(rd_timing));
}

const rd_timing_total *rd_profile_total(const rd_profile *profile, size_t index) {
    return item(&profile->totals, index, sizeof(rd_timing_total));
}

static rd_timing_total *total_of(rd_profile *profile, const rd_timing *timing) {
    rd_timing_total fresh = {.phase = timing->phase};
    rd_timing_total *total = NULL;
    size_t i = 0;
    for (; (total = item(&profile->totals, i, sizeof fresh)); i++)
        if (total->phase == timing->phase && strcmp(total->name, timing->name) == 0)
            return total;
    memcpy(fresh.name, timing->name, sizeof fresh.name);
    rd_text_append(&profile->totals, &fresh, sizeof fresh);
    return item(&profile->totals, i, sizeof fresh);
}

static void record(rd_profile *profile, const rd_timing *timing) {
    pthread_mutex_lock(&profile->lock);
    profile->seconds[timing->phase] += timing->seconds;
    rd_timing_total *total = profile->detailed ? total_of(profile, timing) : NULL;
    if (total) {
        total->calls++;
        total->bytes += timing->bytes;
        total->seconds += timing->seconds;
        total->longest = RD_MAX(total->longest, timing->seconds);
        if (profile->timings.size < MAX_TIMINGS * sizeof *timing)
            rd_text_append(&profile->timings, timing, sizeof *timing);
    }
    pthread_mutex_unlock(&profile->lock);
}

void rd_profile_record(const rd_queue *queue, rd_timing timing) {
    if (!queue->profile)
        return;
    timing.start -= queue->profile->created;
    timing.device = queue->device->info.index;
    timing.queue = queue->number;
    record(queue->profile, &timing);
}

void rd_profile_host_time(rd_queue *queue, rd_phase phase, const char *name, double started) {
    rd_timing timing = {.phase = phase, .start = started, .seconds = rd_now() - started};
    snprintf(timing.name, sizeof timing.name, "%.63s", name);
    rd_profile_record(queue, timing);
}
