#include "operators/runtime/internal.h"

#include <stdio.h>
#include <string.h>

/* Users name arrays, so the labels need a bound. Later ones still count in the totals. */
#define MAX_LABELS 1024

static void add(rd_traffic *traffic, rd_phase direction, size_t bytes) {
    if (direction == RD_PHASE_UPLOAD) {
        traffic->h2d_calls++;
        traffic->h2d_bytes += bytes;
    } else {
        traffic->d2h_calls++;
        traffic->d2h_bytes += bytes;
    }
}

static rd_traffic *traffic_of(rd_ledger *ledger, const char label[RD_LABEL_SIZE]) {
    for (size_t i = 0; i < ledger->count; i++)
        if (strcmp(ledger->labels[i].label, label) == 0)
            return &ledger->labels[i].traffic;
    if (!ledger->labels)
        ledger->labels = malloc(MAX_LABELS * sizeof *ledger->labels);
    if (!ledger->labels || ledger->count == MAX_LABELS)
        return NULL;
    rd_labelled_traffic *entry = &ledger->labels[ledger->count++];
    memcpy(entry->label, label, sizeof entry->label);
    entry->traffic = (rd_traffic){0};
    return &entry->traffic;
}

void rd_ledger_count(rd_buffer *buffer, rd_phase direction, size_t bytes, rd_traffic_kind kind) {
    rd_ledger *ledger = &buffer->device->runtime->ledger;
    pthread_mutex_lock(&ledger->lock);
    add(&ledger->totals.of[kind], direction, bytes);
    rd_traffic *labelled = kind == RD_TRAFFIC_ARRAYS ? traffic_of(ledger, buffer->label) : NULL;
    if (labelled)
        add(labelled, direction, bytes);
    pthread_mutex_unlock(&ledger->lock);
}

void rd_buffer_set_label(rd_buffer *buffer, const char *label) {
    rd_ledger *ledger = &buffer->device->runtime->ledger;
    pthread_mutex_lock(&ledger->lock);
    snprintf(buffer->label, sizeof buffer->label, "%s", label);
    pthread_mutex_unlock(&ledger->lock);
}

rd_traffic_totals rd_runtime_transfers(rd_runtime *runtime,
                                       void (*visit)(void *context, const char *label,
                                                     const rd_traffic *traffic),
                                       void *context) {
    rd_ledger *ledger = &runtime->ledger;
    pthread_mutex_lock(&ledger->lock);
    const rd_traffic_totals totals = ledger->totals;
    for (size_t i = 0; visit && i < ledger->count; i++)
        visit(context, ledger->labels[i].label, &ledger->labels[i].traffic);
    pthread_mutex_unlock(&ledger->lock);
    return totals;
}

void rd_runtime_reset_transfers(rd_runtime *runtime) {
    rd_ledger *ledger = &runtime->ledger;
    pthread_mutex_lock(&ledger->lock);
    ledger->totals = (rd_traffic_totals){0};
    ledger->count = 0;
    pthread_mutex_unlock(&ledger->lock);
}
