/* Finds the position about which pairs of lines are each other's mirror image. It compares slopes,
 * which no air level changes, on a pyramid of scales: the coarse ones are searched whole, and the
 * fine ones near the best of those. */
#pragma once

#include "operators/base/error.h"

enum { RD_MOST_SCALES = 40 };

typedef struct {
    long first, end;
} rd_stretch;

/* Lines 2i and 2i + 1 are a pair. Start it as {0}. */
typedef struct {
    size_t count, length;
    size_t rows;        /* consecutive pairs come from this many detector rows in turn */
    size_t independent; /* how many of the pairs are separate evidence */
    float *values;
    rd_stretch *valid; /* of each line */
} rd_line_pairs;

static inline float *rd_line(const rd_line_pairs *pairs, size_t line) {
    return pairs->values + line * pairs->length;
}

static inline rd_stretch rd_stretch_overlap(rd_stretch a, rd_stretch b) {
    return (rd_stretch){RD_MAX(a.first, b.first), RD_MIN(a.end, b.end)};
}

/* Zeroed, and valid throughout. On failure too, the caller frees them. */
rd_status rd_line_pairs_new(size_t count, size_t length, rd_line_pairs *pairs, rd_error *err);
void rd_line_pairs_free(rd_line_pairs *pairs);

/* Scale k has 2^k samples of the lines to one of its own. Start it as {0}. */
typedef struct {
    size_t scales;
    rd_line_pairs slopes[RD_MOST_SCALES];
    double *energy[RD_MOST_SCALES]; /* each line's running sum of squares */
} rd_pyramid;

typedef struct {
    double position, error; /* in samples of the lines; the error is infinite when none is found */
    double confidence;
    size_t scale;
} rd_mirror;

/* With `moving_only`, what is the same in all lines of a row, such as stripes, is left out, and
 * nothing is found if little remains. On failure too, the caller frees the pyramid. */
rd_status rd_pyramid_build(const rd_line_pairs *pairs, bool moving_only, rd_pyramid *pyramid,
                           rd_error *err);
void rd_pyramid_free(rd_pyramid *pyramid);

/* The best match anywhere, if it stands out from chance and from its rivals. */
rd_mirror rd_mirror_search(const rd_pyramid *pyramid);
/* The match nearest to `position` at one scale. It has no confidence. */
rd_mirror rd_mirror_near(const rd_pyramid *pyramid, size_t scale, double position);
