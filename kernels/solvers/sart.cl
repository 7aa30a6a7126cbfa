#include "kernels/solvers/common.h"

/* The sum along a ray that barely grazes the image is mostly rounding error. */
#define GRAZING 1e-6f

kernel void invert_row_sums(SWEEP, const global totals *longest, global real *sums) {
    const real least = GRAZING * longest[group_of(s)].max;
    EACH {
        const vec sum = GET(sums);
        PUT(sums, sum > least ? quotient(ONE, sum) : ZERO);
    }
}

kernel void sart_compare(SWEEP, const global real *data, const global real *weights,
                         const global real *ray_scales, global real *work) {
    wide_vec squares = 0, objective = 0;
    EACH {
        const vec w = GET_OR(weights, ONE), misfit = unless_masked(GET(data) - GET(work), w);
        const vec scaled = w * misfit * GET(ray_scales);
        squares += widen(w * misfit) * widen(misfit);
        objective += widen(scaled) * widen(misfit);
        PUT(work, scaled);
    }
    TALLY(squares, objective / 2);
}

kernel void sart_update(SWEEP, const global real *update, const global real *coverage,
                        real relaxation, BOUNDS, global real *image) {
    EACH {
        const vec step = relaxation * quotient(GET(update), GET(coverage));
        PUT(image, bounded(GET(image) + step, LOW, HIGH));
    }
}
