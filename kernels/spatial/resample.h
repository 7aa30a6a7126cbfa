/* The CPU's inner loops for upright scans: whole input lines, resampled and added to output lines.
 * Terms are worked out 16 at a time, one to a lane; then each runs with its lanes along the line.
 *
 * Input lines have GAP zeros before and after them. Those are enough for all of a term's vectors
 * but the first and the last, which alone are kept within bounds. */
#ifndef RD_SPATIAL_RESAMPLE_H
#define RD_SPATIAL_RESAMPLE_H

#define PICK_SPACE global
#include "kernels/include/simd.h"

#define MOST_UNCHECKED_TAPS (GAP - 1)
#define WALK_BITS 52 /* of fraction, in the position of a vector's first lane */

typedef struct {
    global const real *samples; /* at sample 0 of line 0 */
    long lines_per_frame;
    int length;
    ints ahead; /* for each lane, how many lines on it will soon read */
} source_t;

/* Lane n's output line is at sums + offset.of[n]. It starts at the output index `first`. */
typedef struct {
    local real *sums;
    ints offset;
    int first, vectors;
} target_t;

typedef union {
    long16 all;
    long of[16];
} longs;

typedef struct {
    longs line[2];
    reals weight[2];    /* of two lines; or of one, and the slope of its hat */
    reals origin, step; /* the position of the first tap in the first vector, and its step */
    reals fraction;     /* of the origin */
    ints whole, first, last, taps;
} terms_t;

typedef struct {
    global const real *a, *b, *soon;
    real weight[2];
    int length, taps;
} term_t;

/* A vector of places, whose first taps are at base + index. `past` is 1 plus the fraction. */
typedef struct {
    long base;
    vindex index;
    vreal past;
} place_t;

INLINE real16 clamped(real16 x, real low, real high) {
    return SMALLER(LARGER(x, (real16)low), (real16)high);
}

/* A bit for each lane that is above 0. */
INLINE uint positive_lanes(real16 x) {
    const int16 bits = CONVERT(int16, x > 0) & (int16)1 << CONVERT(int16, NUMBERS16);
    const int8 eight = bits.lo | bits.hi;
    const int4 four = eight.lo | eight.hi;
    return four.x | four.y | four.z | four.w;
}

INLINE int lowest_bit(uint bits) {
    return popcount(~bits & (bits - 1));
}

INLINE vreal fetch(global const real *line, int length, place_t at, int tap, int windows,
                   bool checked) {
    if (!checked)
        return pick(line + at.base, at.index + tap, windows);
    const long base = SMALLER(LARGER(at.base, -1), length);
    const vindex index = LARGER(at.index + (INDEX)(tap + at.base - base), (vindex)0);
    return pick(line + base, SMALLER(index, (vindex)(length - base)), windows);
}

#define FETCH(line, tap) fetch(t.line, t.length, at, tap, windows, checked)

INLINE vreal add_blended(vreal sum, term_t t, place_t at, int windows, bool checked) {
    const vreal low = t.weight[0] * FETCH(a, 0) + t.weight[1] * FETCH(b, 0);
    const vreal rise = t.weight[0] * FETCH(a, 1) + (t.weight[1] * FETCH(b, 1) - low);
    return (at.past - 1) * rise + (sum + low);
}

/* Tap j is at the top of its hat where `past` is peak + j. */
INLINE vreal add_collected(vreal sum, term_t t, place_t at, int windows, bool checked) {
    const real top = t.weight[0], slope = t.weight[1], peak = 2 - (real)0.5f * t.taps;
    const int last = t.taps - 1;
    sum += positive_part((top + slope * peak) - slope * at.past) * FETCH(a, 0);
    NO_UNROLL for (int tap = 1; tap < last; tap++) sum +=
        (top - slope * ABS(at.past - (peak + tap))) * FETCH(a, tap);
    return sum + positive_part((top - slope * (peak + last)) + slope * at.past) * FETCH(a, last);
}

INLINE void add_vector(local vreal *sum, term_t t, place_t at, bool collects, int windows,
                       bool checked) {
    PREFETCH(t.soon + at.base);
    *sum = collects ? add_collected(*sum, t, at, windows, checked)
                    : add_blended(*sum, t, at, windows, checked);
}

/* The base is walked in scalar fixed point, so that loads do not wait for vector arithmetic. */
INLINE place_t place_of(long whole, long walk, vfixed lanes) {
    const vfixed position = lanes + (INDEX)(walk >> (WALK_BITS - FRACTION_BITS) & (FIXED_ONE - 1));
    return (place_t){whole + (walk >> WALK_BITS), whole_part(position),
                     one_plus_fraction(position)};
}

INLINE void add_near(local vreal *sum, local vreal *last, term_t t, const terms_t *terms, int n,
                     bool collects, int windows) {
    const real step = terms->step.of[n], one = (long)1 << WALK_BITS;
    const long whole = terms->whole.of[n], stride = (long)(step * (LANES * one));
    const vfixed lanes = TO_INDEX(step * (LANE_NUMBERS * FIXED_ONE));
    long walk = (long)(terms->fraction.of[n] * one);
    for (;;) {
        add_vector(sum, t, place_of(whole, walk, lanes), collects, windows, true);
        if (sum == last)
            return;
        NO_UNROLL for (sum++, walk += stride; sum < last && t.taps <= MOST_UNCHECKED_TAPS;
                       sum++, walk += stride)
            add_vector(sum, t, place_of(whole, walk, lanes), collects, windows, false);
    }
}

INLINE void add_far(local vreal *sum, local vreal *last, term_t t, real origin, real step,
                    bool collects) {
    NO_UNROLL for (int i = 0; sum <= last; sum++, i += LANES) {
        const vreal position = origin + 1 + step * (LANE_NUMBERS + i), whole = FLOOR(position);
        add_vector(sum, t, (place_t){-1, TO_INDEX(whole), 1 + (position - whole)}, collects,
                   ANYWHERE, true);
    }
}

/* Each case is built with its own constants. */
INLINE void add_term(const target_t *to, const source_t *from, const terms_t *terms, int n,
                     bool collects) {
    local vreal *line = (local vreal *)(to->sums + to->offset.of[n]);
    local vreal *first = line + terms->first.of[n], *last = line + terms->last.of[n];
    term_t t = {from->samples + terms->line[0].of[n],
                from->samples + terms->line[1].of[n],
                from->samples + terms->line[1].of[n] +
                    from->ahead.of[n] * (long)(from->length + GAP),
                {terms->weight[0].of[n], terms->weight[1].of[n]},
                from->length,
                collects ? terms->taps.of[n] : 2};
    const real step = terms->step.of[n];
    if (collects ? t.taps == 2 : step < (real)(2 * LANES - 2) / (LANES - 1) - (real)0.01f) {
        t.taps = 2;
        add_near(first, last, t, terms, n, collects, 2);
    } else if (collects && t.taps == 3) {
        t.taps = 3;
        add_near(first, last, t, terms, n, collects, 2);
    } else if (step * (LANES - 1) + t.taps < MAX_WINDOWS * LANES - 1) {
        add_near(first, last, t, terms, n, collects, MAX_WINDOWS);
    } else {
        add_far(first, last, t, terms->origin.of[n], step, collects);
    }
}

/* Adds the terms whose `is_wanted` is above 0. Output index i has its first tap at start + step *
 * i. */
INLINE void add_terms(const target_t *to, const source_t *from, terms_t *terms, real16 is_wanted,
                      real16 start, real16 step, real16 taps, bool collects) {
    const real16 origin = start + step * (real)to->first, per_sample = 1 / (step * LANES);
    const real16 first = clamped(FLOOR((-taps - origin) * per_sample), 0, to->vectors);
    const real16 last = clamped(FLOOR((from->length - origin) * per_sample), -1, to->vectors - 1);
    uint pending = positive_lanes(is_wanted > 0 ? last - first + 1 : 0);
    if (!pending)
        return;
    terms->origin.all = origin + first * (step * LANES);
    const real16 whole = FLOOR(terms->origin.all);
    terms->fraction.all = terms->origin.all - whole;
    terms->step.all = step;
    terms->whole.all = CONVERT(int16, whole);
    terms->first.all = CONVERT(int16, first);
    terms->last.all = CONVERT(int16, last);
    terms->taps.all = CONVERT(int16, taps);
    NO_UNROLL for (; pending; pending &= pending - 1)
        add_term(to, from, terms, lowest_bit(pending), collects);
}

/* Line i of frame j: a bin of a view, or the voxels (i, j). */
INLINE long16 line_at(const source_t *from, real16 i, real16 j) {
    return (CONVERT(long16, j) * from->lines_per_frame + CONVERT(long16, i)) *
           (long)(from->length + GAP);
}

/* Lines (i, j), where `weight` is above 0. This is the transpose of interpolation: each output
 * takes the samples under a hat of half-width `step` around start + step * index. */
INLINE void collect(const target_t *to, const source_t *from, real16 i, real16 j, real16 weight,
                    real16 first, real16 pace) {
    const real16 step = 1 / pace, taps = clamped(-FLOOR(-2 * step), 2, 1 << 20);
    terms_t terms;
    terms.line[0].all = terms.line[1].all = line_at(from, i, j);
    terms.weight[0].all = weight;
    terms.weight[1].all = weight * pace;
    add_terms(to, from, &terms, weight, (1 - (real)0.5f * taps) - first * step, step, taps, true);
}

/* Interpolates at `across` among `count` lines, and along them at start + step * index. The lines
 * are (across, other) or, where `swapped` is above 0, (other, across). */
INLINE void interpolate(const target_t *to, const source_t *from, real16 across, real16 count,
                        real16 other, real16 swapped, real16 weight, real16 start, real16 step) {
    const real16 below = FLOOR(across), share = weight * (across - below);
    const real16 a = SMALLER(LARGER(below, (real16)0), count - 1);
    const real16 b = SMALLER(LARGER(below + 1, (real16)0), count - 1);
    terms_t terms;
    terms.line[0].all = line_at(from, swapped > 0 ? other : a, swapped > 0 ? a : other);
    terms.line[1].all = line_at(from, swapped > 0 ? other : b, swapped > 0 ? b : other);
    terms.weight[0].all = below >= 0 ? weight - share : 0;
    terms.weight[1].all = below + 1 < count ? share : 0;
    add_terms(to, from, &terms, across > -1 && across < count ? weight : 0, start, step, 2, false);
}

#endif
