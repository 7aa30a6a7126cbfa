#include "operators/examine/sample.h"

#include "operators/engine/feed.h"
#include "operators/steps/fields.h"

#include <string.h>

enum { MOST_RANKED = 2048, LANES = 4 };

void rd_sample_free(rd_sample *sample) {
    free(sample->values);
    *sample = (rd_sample){0};
}

size_t rd_sample_nearest(const rd_sample *sample, double row) {
    size_t nearest = 0;
    for (size_t i = 1; i < sample->rows; i++)
        if (fabs((double)sample->row[i] - row) < fabs((double)sample->row[nearest] - row))
            nearest = i;
    return nearest;
}

rd_status rd_sample_new(const rd_sample *like, size_t frames, rd_sample *sample, rd_error *err) {
    free(sample->values);
    *sample = *like;
    sample->frames = frames;
    return RD_ALLOC(sample->values, rd_sample_count(sample), err);
}

typedef struct {
    const rd_scan *scan;
    const rd_stack *stack;
    rd_sample *sample;
    size_t together; /* frames in one read */
} reading;

/* Each item is some frames. One frame's rows come in one read, and many frames' a row at a time. */
static rd_status read_frames(void *context, size_t item, rd_error *err) {
    const reading *r = context;
    const rd_sample *s = r->sample;
    const rd_detector_window *window = &r->scan->recording.window;
    const size_t first = item * r->together,
                 span = r->together > 1 ? 1 : s->row[s->rows - 1] + 1 - s->row[0];
    rd_box box = {{s->frames < r->stack->layout.dim[0]
                       ? rd_spread_index(first, s->frames, r->stack->layout.dim[0])
                       : first,
                   0, window->first_bin},
                  {RD_MIN(r->together, s->frames - first), span, s->bins}};
    rd_status st = RD_OK;
    float *values = NULL;
    RD_CHECK(RD_ALLOC(values, rd_box_count(&box), err));
    for (size_t row = 0; row < s->rows; row++) {
        box.first[RD_ROWS] = window->first_row + s->row[span > 1 ? 0 : row];
        if (row == 0 || span == 1)
            RD_TRY(rd_layout_read(&r->stack->layout,
                                  r->stack->picked ? r->stack->picked : r->stack->recorded, &box,
                                  values, err));
        for (size_t i = 0; i < box.count[0]; i++)
            memcpy(rd_sample_line(s, first + i, row),
                   values + (span > 1 ? s->row[row] - s->row[0] : i) * s->bins,
                   s->bins * sizeof *values);
    }
done:
    free(values);
    return st;
}

rd_status rd_sample_read(const rd_scan *scan, const rd_stack *stack, const rd_sample *like,
                         size_t most_frames, rd_sample *sample, rd_error *err) {
    const size_t total = stack->recorded ? stack->layout.dim[0] : 0;
    RD_CHECK(rd_sample_new(like, RD_MIN(total, most_frames), sample, err));
    reading r = {scan, stack, sample,
                 sample->frames == total && sample->rows < RD_MOST_SAMPLE_ROWS ? 64 : 1};
    RD_CHECK(rd_spread(rd_ceil_div(sample->frames, r.together), 16 * rd_sample_count(sample),
                       read_frames, &r, err));
    const int signs = ((const rd_correction *)scan->preparation->stages->state)->signed_counts;
    const float span = ldexpf(1, 8 * (int)rd_dtype_size(scan->recording.stored));
    for (size_t i = 0; signs && i < rd_sample_count(sample); i++)
        sample->values[i] += signs == RD_COUNTS_OFFSET ? span / 2
                             : sample->values[i] < 0   ? span
                                                       : 0;
    return RD_OK;
}

rd_status rd_sample_mean(const rd_sample *frames, const rd_sample *like, rd_sample *mean,
                         rd_error *err) {
    RD_CHECK(rd_sample_new(like, 1, mean, err));
    const size_t pixels = rd_sample_count(mean);
    const float share = 1 / (float)frames->frames;
    for (size_t frame = 0; frame < frames->frames; frame++)
        for (size_t i = 0; i < pixels; i++)
            mean->values[i] += share * frames->values[frame * pixels + i];
    return RD_OK;
}

rd_status rd_sample_prepare(const rd_scan *scan, rd_queue *queue, const rd_box *box, float *values,
                            rd_error *err) {
    rd_status st = RD_OK;
    rd_lane lane = {0};
    rd_array *in = NULL, *out = NULL;
    const rd_box given = rd_chain_input(rd_scan_chain(scan), *box);
    RD_TRY(rd_stack_load(&scan->data, 0, &given, queue, "examined", &in, err));
    RD_TRY(rd_chain_run(rd_scan_chain(scan),
                        &(rd_step_block){in, RD_FLOAT32, given, *box, *box,
                                         &(rd_field_source){scan, rd_scan_load_field},
                                         .reusable = lane.steps},
                        &out, err));
    RD_TRY(rd_array_read(out, values, err));
done:
    rd_array_free(out);
    rd_array_free(in);
    rd_lane_clear(&lane);
    return st;
}

double rd_mean(const float *values, size_t count) {
    double parts[LANES] = {0}, sum = 0; /* which do not wait for each other */
    const size_t whole = count / LANES * LANES;
    for (size_t first = 0; first < whole; first += LANES)
        for (size_t i = 0; i < LANES; i++)
            parts[i] += values[first + i];
    for (size_t i = 0; i < LANES; i++)
        sum += parts[i] + (whole + i < count ? values[whole + i] : 0);
    if (isfinite(sum))
        return sum / (double)RD_MAX(count, (size_t)1);
    size_t used = 0;
    sum = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            sum += values[i], used++;
    return used ? sum / (double)used : 0;
}

/* Hoare's selection. */
/* NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): the pivot stops both scans */
static double value_of_rank(float *values, long count, long rank) {
    for (long low = 0, high = count - 1; low < high;) {
        const float pivot = values[rank];
        long i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i <= j) {
                const float swapped = values[i];
                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        low = j < rank ? i : low;
        high = rank < i ? j : high;
    }
    return count ? values[rank] : 0;
}
/* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */

/* Steps of the golden ratio fall into line with no row length. */
static size_t scattered(size_t i, size_t count) {
    return count <= MOST_RANKED
               ? i
               : (size_t)((double)(uint32_t)(i * 0x9e3779b9U) * 0x1p-32 * (double)count);
}

double rd_quantile(const float *values, size_t count, double share) {
    float some[MOST_RANKED];
    long used = 0;
    for (size_t i = 0; i < RD_MIN(count, (size_t)MOST_RANKED); i++)
        if (isfinite(values[scattered(i, count)]))
            some[used++] = values[scattered(i, count)];
    return value_of_rank(some, used, lround(share * (double)(used - 1)));
}

double rd_roughness(const float *values, size_t count) {
    float bends[MOST_RANKED];
    const size_t used = count < 3 ? 0 : RD_MIN(count - 2, (size_t)MOST_RANKED);
    for (size_t i = 0; i < used; i++) {
        const float *at = values + scattered(i, count - 2);
        bends[i] = fabsf(at[0] - 2 * at[1] + at[2]);
    }
    return rd_quantile(bends, used, 0.5) / (0.6745 * sqrt(6));
}

double rd_line_at(const float *line, size_t count, double position) {
    const double at = RD_MIN(RD_MAX(position, 0), (double)count - 1);
    const size_t left = (size_t)at;
    return line[left] + (at - (double)left) * (line[RD_MIN(left + 1, count - 1)] - line[left]);
}
