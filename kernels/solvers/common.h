/* Helpers for the solvers' kernels, and the few kernels that the driver runs for any solver. */
#ifndef RD_SOLVERS_COMMON_H
#define RD_SOLVERS_COMMON_H

#include "kernels/vector/sweep.h"

/* Divisors below this count as 0. Iterates are cut off here too, before they turn denormal and
 * slow. */
#if RD_FLOAT64
#define TINY 1e-290
#else
#define TINY 1e-32f
#endif

static inline vec quotient(vec above, vec below) {
    return below > TINY ? above / below : ZERO;
}

static inline wide share(wide above, wide below) {
    return below > 0 ? above / below : 0;
}

static inline wide_vec square(vec x) {
    return widen(x) * widen(x);
}

/* A datum without weight may hold anything, even NaN. */
static inline vec unless_masked(vec value, vec weight) {
    return weight > 0 ? value : ZERO;
}

/* `value` carried on along its last change; `last` then remembers it. */
static inline vec extrapolate(vec value, real momentum, global real *last, cursor at) {
    if (!last)
        return value;
    const vec before = GET(last);
    PUT(last, value);
    return value + momentum * (value - before);
}

/* Each pixel's bounds: the numbers, unless there are arrays. */
#define BOUNDS real low, real high, const global real *lows, const global real *highs
#define LOW GET_OR(lows, (vec)(low))
#define HIGH GET_OR(highs, (vec)(high))

/* Outside the mask, a bound is 0. */
kernel void make_bound(SWEEP, real number, const global real *values, const global real *mask,
                       global real *bound) {
    EACH {
        PUT(bound, GET_OR(mask, ONE) != 0 ? GET_OR(values, (vec)(number)) : ZERO);
    }
}

/* The maximum is how far a lower bound exceeds its upper one. */
kernel void keep_within(SWEEP, BOUNDS, global real *image) {
    vec crossing = ZERO;
    EACH {
        PUT(image, bounded(GET(image), LOW, HIGH));
        crossing = larger(crossing, live(LOW - HIGH, at.count, ZERO));
    }
    TALLY_ALL(0, 0, crossing, ZERO);
}

/* A ray's variance is the inverse of its counts. None has a weight of 0, which would leave it out.
 */
kernel void weigh_by_counts(SWEEP, const global real *data, const global real *given,
                            global real *weights) {
    EACH {
        const vec w = GET_OR(given, ONE);
        PUT(weights, unless_masked(w * exp(-bounded(GET(data), ZERO, (vec)(12))), w));
    }
}

kernel void weighted_squares(SWEEP, const global real *values, const global real *weights) {
    wide_vec squares = 0;
    EACH {
        const vec w = GET_OR(weights, ONE);
        squares += widen(w) * square(unless_masked(GET(values), w));
    }
    TALLY(squares, 0);
}

kernel void largest_ratio(SWEEP, const global real *above, const global real *below) {
    vec highest = ZERO;
    EACH {
        highest = larger(highest, quotient(GET(above), GET_OR(below, ONE)));
    }
    TALLY_ALL(0, 0, highest, ZERO);
}

kernel void divide_by_max(SWEEP, const global real *from, const global totals *found,
                          global real *to) {
    const real scale = share(1, found[group_of(s)].max);
    EACH {
        PUT(to, scale * GET(from));
    }
}

kernel void keep_larger(SWEEP, const global real *from, global real *to) {
    EACH {
        PUT(to, larger(GET(from), GET(to)));
    }
}

/* Totals: the squared change and the squared norm. Both are 0 once a problem has settled, so it
 * stays settled. */
kernel void keep_unless_settled(SWEEP, const global totals *before, float threshold,
                                const global real *image, global real *kept) {
    wide_vec change = 0, size = 0;
    const ulong group = group_of(s);
    if (!before || before[group].sum > threshold * before[group].other_sum)
        EACH {
            const vec x = GET(image);
            change += square(x - GET(kept));
            size += square(x);
            PUT(kept, x);
        }
    TALLY(change, size);
}

#endif
