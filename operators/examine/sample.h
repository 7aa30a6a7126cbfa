/* A few rows of some frames, as floats on the host, and plain statistics of such values. */
#pragma once

#include "operators/engine/scan.h"

#include <math.h>

enum { RD_MOST_SAMPLE_ROWS = 64 };

/* Start it as {0}. */
typedef struct {
    size_t frames, rows, bins;
    size_t row[RD_MOST_SAMPLE_ROWS]; /* each one's place in the detector's window, rising */
    float *values;                   /* [frames][rows][bins] */
} rd_sample;

static inline float *rd_sample_line(const rd_sample *sample, size_t frame, size_t row) {
    return sample->values + (frame * sample->rows + row) * sample->bins;
}

static inline size_t rd_sample_count(const rd_sample *sample) {
    return sample->frames * sample->rows * sample->bins;
}

/* Item i of `count` that are spread evenly over `total`, from its first to its last. */
static inline size_t rd_spread_index(size_t i, size_t count, size_t total) {
    return count > 1 ? i * (total - 1) / (count - 1) : total / 2;
}

/* Which of its rows is nearest to this one of the window. */
size_t rd_sample_nearest(const rd_sample *sample, double row);
/* Gives *sample zeros for `frames` frames with the rows of `like`, which may be itself. */
rd_status rd_sample_new(const rd_sample *like, size_t frames, rd_sample *sample, rd_error *err);
/* Reads counts into it: the frames are spread over those of the stack that are in use. */
rd_status rd_sample_read(const rd_scan *scan, const rd_stack *stack, const rd_sample *like,
                         size_t most_frames, rd_sample *sample, rd_error *err);
/* One frame, the mean of these; zeros when there are none. */
rd_status rd_sample_mean(const rd_sample *frames, const rd_sample *like, rd_sample *mean,
                         rd_error *err);
/* Line integrals of a box of the prepared scan. */
rd_status rd_sample_prepare(const rd_scan *scan, rd_queue *queue, const rd_box *box, float *values,
                            rd_error *err);
void rd_sample_free(rd_sample *sample);

/* These pass over what is not finite, and give 0 for no values. */
double rd_mean(const float *values, size_t count);
/* Of at most a few thousand values that are spread over them all. */
double rd_quantile(const float *values, size_t count, double share);
/* The noise of each value, from the median of second differences. */
double rd_roughness(const float *values, size_t count);
/* Between samples; the ends go on. */
double rd_line_at(const float *line, size_t count, double position);
