#include "operators/examine/center/mirror.h"

#include <math.h>

enum { SHORTEST_LINE = 32, RADIUS = 3 };

/* The derivative of a Gaussian of deviation 1.3, at 1, 2 and 3 samples. */
static const float SLOPE[RADIUS] = {0.744f, 0.612f, 0.209f};
static const double LEAST_MOVING_SHARE = 1e-6; /* of the lines' energy; less is rounding */

rd_status rd_line_pairs_new(size_t count, size_t length, rd_line_pairs *pairs, rd_error *err) {
    pairs->count = count;
    pairs->length = length;
    RD_CHECK(RD_ALLOC(pairs->values, 2 * count * length, err));
    RD_CHECK(RD_ALLOC(pairs->valid, 2 * count, err));
    for (size_t line = 0; line < 2 * count; line++)
        pairs->valid[line] = (rd_stretch){0, (long)length};
    return RD_OK;
}

void rd_line_pairs_free(rd_line_pairs *pairs) {
    free(pairs->values);
    free(pairs->valid);
    *pairs = (rd_line_pairs){0};
}

/* A median of three takes out lone bad bins, and moves no edge. */
static void despeckle(const rd_line_pairs *from, rd_line_pairs *to) {
    for (size_t line = 0; line < 2 * from->count; line++) {
        const float *in = rd_line(from, line);
        float *out = rd_line(to, line);
        const rd_stretch run = from->valid[line];
        for (long i = run.first; i < run.end; i++) {
            const float a = in[RD_MAX(i - 1, run.first)], b = in[RD_MIN(i + 1, run.end - 1)];
            const float low = RD_MIN(a, b), high = RD_MAX(a, b), capped = RD_MIN(in[i], high);
            out[i] = RD_MAX(low, capped);
        }
        to->valid[line] = run;
    }
}

/* Gives whether anything worth matching remains. */
static bool subtract_static(rd_line_pairs *lines) {
    const size_t angles = lines->count / lines->rows, length = lines->length;
    double moving = 0, still = 0;
    for (size_t row = 0; row < lines->rows; row++)
        for (size_t i = 0; i < length; i++) {
            float *const first = rd_line(lines, 2 * row) + i;
            const size_t step = 2 * lines->rows * length;
            double sum = 0;
            for (size_t k = 0; k < angles; k++)
                sum += (double)first[k * step] + first[k * step + length];
            const float mean = (float)(sum / (double)(2 * angles));
            for (size_t k = 0; k < angles; k++) {
                first[k * step] -= mean;
                first[k * step + length] -= mean;
                moving += (double)first[k * step] * first[k * step];
            }
            still += (double)angles * mean * mean;
        }
    return moving > LEAST_MOVING_SHARE * still;
}

/* The lines keep their places in memory; only their valid runs shrink. */
static void halve(rd_line_pairs *lines) {
    for (size_t line = 0; line < 2 * lines->count; line++) {
        float *values = rd_line(lines, line);
        const rd_stretch run = {(lines->valid[line].first + 1) / 2, lines->valid[line].end / 2};
        for (long i = run.first; i < run.end; i++)
            values[i] = (values[2 * i] + values[2 * i + 1]) / 2;
        lines->valid[line] = run;
    }
}

/* The second line of each pair is stored mirrored, so that matching is a plain shift. */
static void take_slopes(const rd_line_pairs *lines, size_t line, rd_line_pairs *slopes,
                        double *energy) {
    const float *in = rd_line(lines, line);
    float *out = rd_line(slopes, line);
    const long length = (long)slopes->length;
    const rd_stretch run = {lines->valid[line].first + RADIUS, lines->valid[line].end - RADIUS};
    const bool mirrored = line % 2;
    for (long i = run.first; i < run.end; i++) {
        const float slope = SLOPE[0] * (in[i + 1] - in[i - 1]) +
                            SLOPE[1] * (in[i + 2] - in[i - 2]) + SLOPE[2] * (in[i + 3] - in[i - 3]);
        out[mirrored ? length - 1 - i : i] = mirrored ? -slope : slope;
    }
    slopes->valid[line] = mirrored ? (rd_stretch){length - run.end, length - run.first} : run;
    for (long i = 0; i < length; i++)
        energy[i + 1] = energy[i] + (double)out[i] * out[i];
}

static rd_status add_scale(rd_pyramid *pyramid, const rd_line_pairs *lines, rd_error *err) {
    const size_t scale = pyramid->scales++, length = lines->length >> scale;
    rd_line_pairs *slopes = &pyramid->slopes[scale];
    RD_CHECK(rd_line_pairs_new(lines->count, length, slopes, err));
    RD_CHECK(RD_ALLOC(pyramid->energy[scale], 2 * lines->count * (length + 1), err));
    slopes->independent = lines->independent;
    for (size_t line = 0; line < 2 * lines->count; line++)
        take_slopes(lines, line, slopes, pyramid->energy[scale] + line * (length + 1));
    return RD_OK;
}

rd_status rd_pyramid_build(const rd_line_pairs *pairs, bool moving_only, rd_pyramid *pyramid,
                           rd_error *err) {
    rd_status st = RD_OK;
    rd_line_pairs lines = {.rows = pairs->rows,
                           .independent = moving_only ? pairs->count : pairs->independent};
    RD_TRY(rd_line_pairs_new(pairs->count, pairs->length, &lines, err));
    despeckle(pairs, &lines);
    if (moving_only && !subtract_static(&lines))
        goto done;
    do {
        RD_TRY(add_scale(pyramid, &lines, err));
        halve(&lines);
    } while (pairs->length >> pyramid->scales >= SHORTEST_LINE && pyramid->scales < RD_MOST_SCALES);
done:
    rd_line_pairs_free(&lines);
    return st;
}

void rd_pyramid_free(rd_pyramid *pyramid) {
    for (size_t scale = 0; scale < pyramid->scales; scale++) {
        rd_line_pairs_free(&pyramid->slopes[scale]);
        free(pyramid->energy[scale]);
    }
    *pyramid = (rd_pyramid){0};
}
