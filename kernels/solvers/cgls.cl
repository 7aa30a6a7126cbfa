/* The residual is b - Ax. With weights, `work` holds the weighted residual between iterations. */
#include "kernels/solvers/common.h"

#define LINE_SEARCH                                                                                \
    const global totals *slope, const global totals *curvature, real lambda, real longest

/* The minimum along a direction p: (descent . p) / (|Ap|^2 + lambda |p|^2). */
static inline real step_length(ulong group, LINE_SEARCH) {
    const wide bend = curvature[group].sum + lambda * slope[group].other_sum;
    return min((real)max(share(slope[group].sum, bend), (wide)0), longest);
}

#define STEP_LENGTH step_length(group_of(s), slope, curvature, lambda, longest)

kernel void cgls_begin(SWEEP, const global real *data, const global real *weights,
                       global real *residual, global real *work) {
    EACH {
        const vec w = GET_OR(weights, ONE), r = unless_masked(GET(data) - GET(work), w);
        PUT(residual, r);
        PUT(work, w * r);
    }
}

/* `move`, but 0 where x is at a bound and `push` does not lead away from it. */
static inline vec held(vec move, vec push, vec x, vec low, vec high) {
    return ((x <= low) & (push <= 0)) | ((x >= high) & (push >= 0)) ? ZERO : move;
}

/* These two get no image where it plays no part. */
kernel void cgls_descent(SWEEP, const global real *update, const global real *image, real lambda,
                         BOUNDS, global real *descent) {
    wide_vec squares = 0, overlap = 0;
    EACH {
        const vec x = GET_OR(image, ZERO), steepest = GET(update) - lambda * x;
        const vec allowed = held(steepest, steepest, x, LOW, HIGH);
        squares += square(allowed);
        overlap += widen(allowed) * widen(GET(descent));
        PUT(descent, allowed);
    }
    TALLY(squares, overlap);
}

kernel void cgls_direction(SWEEP, const global totals *norms, const global totals *last_norms,
                           const global real *descent, const global real *image, BOUNDS,
                           global real *direction) {
    const totals now = norms[group_of(s)];
    const real beta = max(share(now.sum - now.other_sum, last_norms[group_of(s)].sum), (wide)0);
    wide_vec slope = 0, squares = 0;
    EACH {
        const vec x = GET_OR(image, ZERO), down = GET(descent),
                  unheld = down + beta * GET(direction);
        const vec p = held(held(unheld, down, x, LOW, HIGH), unheld, x, LOW, HIGH);
        slope += widen(down) * widen(p);
        squares += square(p);
        PUT(direction, p);
    }
    TALLY(slope, squares);
}

kernel void cgls_bend(SWEEP, LINE_SEARCH, const global real *direction, const global real *image,
                      BOUNDS, global real *bent) {
    const real alpha = STEP_LENGTH;
    EACH {
        const vec x = GET(image);
        PUT(bent, bounded(x + alpha * GET(direction), LOW, HIGH) - x);
    }
}

kernel void cgls_slope(SWEEP, const global real *descent, const global real *direction) {
    wide_vec slope = 0, squares = 0;
    EACH {
        slope += widen(GET(descent)) * widen(GET(direction));
        squares += square(GET(direction));
    }
    TALLY(slope, squares);
}

kernel void cgls_move_image(SWEEP, LINE_SEARCH, const global real *direction, BOUNDS,
                            global real *image) {
    const real alpha = STEP_LENGTH;
    wide_vec squares = 0;
    EACH {
        const vec x = bounded(GET(image) + alpha * GET(direction), LOW, HIGH);
        squares += square(live(x, at.count, ZERO));
        PUT(image, x);
    }
    TALLY(squares * lambda / 2, 0);
}

kernel void cgls_move_residual(SWEEP, LINE_SEARCH, const global real *weights, global real *work,
                               global real *residual) {
    const real alpha = STEP_LENGTH;
    wide_vec squares = 0;
    EACH {
        const vec w = GET_OR(weights, ONE), r = GET(residual) - alpha * GET(work);
        squares += widen(w * r) * widen(r);
        PUT(residual, r);
        if (weights)
            PUT(work, w * r);
    }
    TALLY(squares, squares / 2);
}
