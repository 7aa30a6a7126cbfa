#include "kernels/solvers/common.h"

kernel void mlem_level(SWEEP, const global real *data, const global real *weights,
                       const global real *row_sums) {
    wide_vec measured = 0, lengths = 0;
    EACH {
        const vec w = GET_OR(weights, ONE) * (GET(row_sums) > 0 ? ONE : ZERO);
        measured += widen(w * unless_masked(larger(GET(data), ZERO), w));
        lengths += widen(w * GET(row_sums));
    }
    TALLY(measured, lengths);
}

kernel void mlem_lift(SWEEP, const global totals *sums, real part, const global real *coverage,
                      BOUNDS, global real *image) {
    const real least = part * share(sums[group_of(s)].sum, sums[group_of(s)].other_sum);
    EACH {
        PUT(image,
            bounded(larger(GET(image), GET(coverage) > TINY ? (vec)(least) : ZERO), LOW, HIGH));
    }
}

kernel void mlem_compare(SWEEP, const global real *data, const global real *weights,
                         global real *work) {
    wide_vec squares = 0, divergence = 0;
    EACH {
        const vec w = GET_OR(weights, ONE), model = GET(work), datum = unless_masked(GET(data), w);
        const vec count = larger(datum, ZERO), ratio = min(quotient(count, model), 1 / TINY);
        const vec surprise = count * (log(larger(ratio, (vec)(TINY))) - 1) + model;
        squares += widen(w) * square(datum - model);
        divergence += widen(model > TINY ? w * surprise : ZERO);
        PUT(work, w * (ratio - 1));
    }
    TALLY(squares, divergence);
}

kernel void mlem_update(SWEEP, const global real *update, const global real *coverage,
                        real relaxation, BOUNDS, global real *image) {
    EACH {
        const vec x = GET(image) * (1 + relaxation * quotient(GET(update), GET(coverage)));
        PUT(image, bounded(x < TINY ? ZERO : x, LOW, HIGH));
    }
}
