#include "kernels/solvers/common.h"

kernel void fista_compare(SWEEP, const global real *data, const global real *weights, real momentum,
                          global real *last_residual, global real *work) {
    wide_vec squares = 0;
    EACH {
        const vec w = GET_OR(weights, ONE), misfit = unless_masked(GET(data) - GET(work), w);
        squares += widen(w * misfit) * widen(misfit);
        PUT(work, w * extrapolate(misfit, momentum, last_residual, at));
    }
    TALLY(squares, squares / 2);
}

kernel void fista_update(SWEEP, const global real *descent, const global totals *curvature,
                         real relaxation, real momentum, real lambda, BOUNDS,
                         global real *last_image, global real *image) {
    const real step = share(relaxation, curvature[group_of(s)].max), shrink = step * lambda;
    wide_vec size = 0;
    EACH {
        const vec moved = extrapolate(GET(image), momentum, last_image, at) + step * GET(descent);
        const vec x = bounded(moved - bounded(moved, (vec)(-shrink), (vec)(shrink)), LOW, HIGH);
        size += widen(live(fabs(x), at.count, ZERO));
        PUT(image, x);
    }
    TALLY(size * lambda, 0);
}
