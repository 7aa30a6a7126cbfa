#include "operators/base/clock.h"
#include "operators/runtime/internal.h"

#include <stdio.h>
#include <string.h>

#define MAX_SPANS 20000

struct rd_profile {
    pthread_mutex_t lock;
    bool detailed;
    double created, seconds[RD_PHASE_COUNT];
    rd_text spans, totals; /* arrays of rd_span and of rd_span_total */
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
    rd_text_free(&profile->spans);
    rd_text_free(&profile->totals);
    free(profile);
}

void rd_queue_set_profile(rd_queue *queue, rd_profile *profile) {
    rd_spans_collect(queue, queue->pending_count);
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

const rd_span *rd_profile_span(const rd_profile *profile, size_t index) {
    return item(&profile->spans, index, sizeof(rd_span));
}

const rd_span_total *rd_profile_total(const rd_profile *profile, size_t index) {
    return item(&profile->totals, index, sizeof(rd_span_total));
}

static rd_span_total *total_of(rd_profile *profile, const rd_span *span) {
    rd_span_total fresh = {.phase = span->phase};
    rd_span_total *total = NULL;
    size_t i = 0;
    for (; (total = item(&profile->totals, i, sizeof fresh)); i++)
        if (total->phase == span->phase && strcmp(total->name, span->name) == 0)
            return total;
    memcpy(fresh.name, span->name, sizeof fresh.name);
    rd_text_append(&profile->totals, &fresh, sizeof fresh);
    return item(&profile->totals, i, sizeof fresh);
}

static void record(rd_profile *profile, const rd_span *span) {
    pthread_mutex_lock(&profile->lock);
    profile->seconds[span->phase] += span->seconds;
    rd_span_total *total = profile->detailed ? total_of(profile, span) : NULL;
    if (total) {
        total->calls++;
        total->bytes += span->bytes;
        total->seconds += span->seconds;
        total->longest = RD_MAX(total->longest, span->seconds);
        if (profile->spans.size < MAX_SPANS * sizeof *span)
            rd_text_append(&profile->spans, span, sizeof *span);
    }
    pthread_mutex_unlock(&profile->lock);
}

static void describe(rd_span *span, const rd_queue *queue, rd_phase phase, const char *name) {
    const size_t length = strnlen(name, sizeof span->name - 1);
    memcpy(span->name, name, length);
    span->name[length] = '\0';
    span->phase = phase;
    span->device = queue->device->info.index;
    span->queue = queue->number;
}

void rd_span_on_host(rd_queue *queue, rd_phase phase, const char *name, double started) {
    if (!queue->profile)
        return;
    rd_span span = {.start = started - queue->profile->created, .seconds = rd_now() - started};
    describe(&span, queue, phase, name);
    record(queue->profile, &span);
}

static bool event_time(cl_event event, cl_profiling_info what, cl_ulong *nanoseconds) {
    return clGetEventProfilingInfo(event, what, sizeof *nanoseconds, nanoseconds, NULL) ==
           CL_SUCCESS;
}

void rd_spans_collect(rd_queue *queue, size_t count) {
    if (count == 0)
        return;
    clWaitForEvents(1, &queue->pending[count - 1].event);
    for (size_t i = 0; i < count; i++) {
        rd_pending_span *pending = &queue->pending[i];
        cl_ulong queued = 0;
        cl_ulong start = 0;
        cl_ulong end = 0;
        if (event_time(pending->event, CL_PROFILING_COMMAND_QUEUED, &queued) &&
            event_time(pending->event, CL_PROFILING_COMMAND_START, &start) &&
            event_time(pending->event, CL_PROFILING_COMMAND_END, &end) && end >= start) {
            pending->span.start += start > queued ? 1e-9 * (double)(start - queued) : 0;
            pending->span.seconds = 1e-9 * (double)(end - start);
            record(queue->profile, &pending->span);
        }
        clReleaseEvent(pending->event);
    }
    queue->pending_count -= count;
    memmove(queue->pending, queue->pending + count, queue->pending_count * sizeof *queue->pending);
}

cl_event *rd_span_event(rd_queue *queue) {
    if (!queue->profile)
        return NULL;
    rd_pending_span *pending = &queue->pending[queue->pending_count];
    pending->span.start = rd_now() - queue->profile->created;
    return &pending->event;
}

rd_status rd_span_queued(rd_queue *queue, cl_int code, rd_phase phase, const char *name,
                         size_t bytes, rd_error *err) {
    if (code != CL_SUCCESS) {
        char action[RD_LABEL_SIZE + 32];
        snprintf(action, sizeof action, "%s of %s",
                 phase == RD_PHASE_KERNELS ? "a call" : rd_phase_name(phase), name);
        return rd_opencl_check(queue->device, code, action, err);
    }
    if (!queue->profile)
        return RD_OK;
    rd_span *span = &queue->pending[queue->pending_count++].span;
    describe(span, queue, phase, name);
    span->bytes = bytes;
    if (queue->pending_count == RD_MAX_PENDING_SPANS)
        rd_spans_collect(queue, RD_MAX_PENDING_SPANS / 2);
    return RD_OK;
}
