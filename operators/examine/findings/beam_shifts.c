/* A pattern in the beam that moves along the rows, so that the flats no longer take it out. */
#include "operators/examine/exam.h"

#include <string.h>

enum { TRIED_VIEWS = 9, REACH = 4, MOST_BINS = 1024, FEWEST_BINS = 32 };
static const double CLEAR_GAIN = 0.8;

/* Logarithms of the middle of one row. */
typedef struct {
    const rd_counts *counts;
    size_t first, bins;
    float pattern[MOST_BINS];
} beam_row;

static void take_logarithms(const beam_row *b, const rd_sample *s, size_t frame, float *line) {
    const size_t row = s->rows / 2;
    for (size_t i = 0; i < b->bins; i++)
        line[i] = logf(fmaxf(rd_sample_line(s, frame, row)[b->first + i] -
                                 rd_sample_line(&b->counts->dark, 0, row)[b->first + i],
                             1e-6F));
}

/* Catmull-Rom, as the correction uses: a straight line would smooth the noise, and so favour half
 * bins. */
static float between(const float *at, float t) {
    return at[0] + t / 2 *
                       (at[1] - at[-1] +
                        t * (2 * at[-1] - 5 * at[0] + 4 * at[1] - at[2] +
                             t * (3 * (at[0] - at[1]) + at[2] - at[-1])));
}

/* What is left of the line's bends once the moved pattern is taken off. The sample's edges are few.
 */
static double leftover(const beam_row *b, const float *line, double shift) {
    const double whole = floor(-shift);
    float sum = 0, rest[5] = {0};
    for (size_t i = REACH + 3; i + REACH + 4 < b->bins; i++) {
        rest[i % 5] =
            line[i] - between(b->pattern + (long)i + (long)whole, (float)(-shift - whole));
        sum += i >= REACH + 7
                   ? sqrtf(sqrtf(fabsf(rest[i % 5] - 2 * rest[(i - 2) % 5] + rest[(i - 4) % 5])))
                   : 0;
    }
    return sum;
}

static double best_shift(const beam_row *b, const rd_sample *s, size_t frame, double *gain) {
    float line[MOST_BINS];
    take_logarithms(b, s, frame, line);
    const double still = leftover(b, line, 0);
    double best = 0, least = still;
    for (int level = 0; level < 7; level++) {
        const double step = ldexp(0.5, -level), around = best;
        for (int k = level ? -1 : 1 - 2 * REACH; k <= (level ? 1 : 2 * REACH - 1); k++) {
            const double left = k ? leftover(b, line, around + k * step) : least;
            best = left < least ? around + k * step : best;
            least = fmin(left, least);
        }
    }
    *gain = still > 0 ? pow(least / still, 4) : 1;
    return best;
}

/* The pattern becomes the mean of the flats, each moved back by its shift. */
static void align_flats(beam_row *b, double *shifts, bool *have_moved) {
    const rd_sample *flats = &b->counts->flats;
    float line[MOST_BINS], mean[MOST_BINS] = {0};
    double gain = 1, gains = 0;
    take_logarithms(b, flats, 0, b->pattern);
    for (size_t i = 1; i < flats->frames; i++) {
        shifts[i] = best_shift(b, flats, i, &gain);
        gains += gain / (double)(flats->frames - 1);
    }
    *have_moved = flats->frames > 1 && gains < CLEAR_GAIN;
    for (size_t i = 0; i < flats->frames; i++) {
        const double shift = *have_moved ? shifts[i] : 0;
        take_logarithms(b, flats, i, line);
        for (size_t k = 0; k < b->bins; k++) {
            const long at = RD_MIN(RD_MAX((long)k + (long)floor(shift), 1), (long)b->bins - 3);
            mean[k] += between(line + at, (float)(shift - floor(shift))) / (float)flats->frames;
        }
    }
    memcpy(b->pattern, mean, sizeof mean);
}

/* Noise bends as much over one bin as over two, and a beam's pattern less. */
static bool has_pattern(beam_row *b) {
    float every_other[MOST_BINS / 2] = {0};
    take_logarithms(b, &b->counts->flats, 0, b->pattern);
    for (size_t i = 0; i < b->bins / 2; i++)
        every_other[i] = b->pattern[2 * i];
    return rd_roughness(every_other, b->bins / 2) >
           fmax(2 * rd_roughness(b->pattern, b->bins), 1e-3);
}

static rd_status follow(rd_exam *exam, beam_row *b, double *of_flats, double *of_views,
                        rd_error *err) {
    const rd_sample *views = &b->counts->views;
    float gains[TRIED_VIEWS];
    double gain = 1;
    bool flats_moved = false;
    align_flats(b, of_flats, &flats_moved);
    for (size_t i = 0; i < TRIED_VIEWS; i++) {
        best_shift(b, views, rd_spread_index(i, TRIED_VIEWS, views->frames), &gain);
        gains[i] = (float)gain;
    }
    const double usual = rd_quantile(gains, TRIED_VIEWS, 0.35);
    if (!(usual < CLEAR_GAIN))
        return RD_OK;
    for (size_t i = 0; i < views->frames; i++)
        of_views[i] = best_shift(b, views, i, &gain);
    rd_report_found(exam->report, "beam_shifts", rd_confidence(CLEAR_GAIN / usual),
                    "the beam's pattern moves along the rows, and the flats were moved with it");
    if (flats_moved)
        RD_CHECK(rd_exam_set_list(exam, "flat_shifts", &exam->spec->scan->recording.flats, of_flats,
                                  1, err));
    return rd_exam_set_list(exam, "beam_shifts", &exam->spec->scan->recording.views, of_views, 1,
                            err);
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_recording *recording = &exam->spec->scan->recording;
    double *shifts = NULL;
    if (!recording->flats.count || recording->window.bins < FEWEST_BINS)
        return RD_OK;
    RD_CHECK(rd_exam_rows(exam, err));
    beam_row b = {&exam->rows, .bins = RD_MIN(recording->window.bins, (size_t)MOST_BINS)};
    b.first = (recording->window.bins - b.bins) / 2;
    if (!has_pattern(&b))
        return RD_OK;
    RD_CHECK(RD_ALLOC(shifts, recording->flats.count + recording->views.count, err));
    const rd_status st = follow(exam, &b, shifts, shifts + recording->flats.count, err);
    free(shifts);
    return st;
}

const rd_finder rd_finder_beam_shifts = {"beam_shifts", RD_LOOKS_TO_REPAIR, look};
