#include "kernels/vector/sweep.h"

/* The second stage of every reduction: one work-group for each group of samples. */
kernel void merge_blocks(const global totals *partial, ulong blocks, int accumulate,
                         global totals *out) {
    local totals team[MAX_TEAM];
    totals mine = {0, 0, -INFINITY, -INFINITY};
    if (accumulate && get_local_id(0) == 0)
        mine = out[get_group_id(0)];
    for (ulong block = get_local_id(0); block < blocks; block += get_local_size(0))
        mine = merge(mine, partial[get_group_id(0) * blocks + block]);
    publish(mine, team, out);
}

/* y = alpha * x * factor + beta * y + offset, kept within bounds. x and factor may be null. */
kernel void combine(SWEEP, real alpha, const global real *x, const global real *factor, real beta,
                    global real *y, real offset, real low, real high) {
    EACH {
        vec value = alpha * GET_OR(x, ZERO) * GET_OR(factor, ONE) + offset;
        if (beta != 0)
            value += beta * GET(y);
        PUT(y, bounded(value, (vec)(low), (vec)(high)));
    }
}

kernel void fill_noise(SWEEP, global real *x) {
    EACH {
        PUT(x, noise(s, at));
    }
}

kernel void inner_product(SWEEP, const global real *a, const global real *b) {
    wide_vec sum = 0;
    EACH {
        sum += widen(GET(a)) * widen(GET(b));
    }
    TALLY(sum, 0);
}

kernel void statistics(SWEEP, const global real *x) {
    wide_vec sum = 0, not_finite = 0;
    vec highest = LOWEST, negated_lowest = LOWEST;
    EACH {
        const vec value = GET(x);
        sum += widen(isfinite(value) ? value : ZERO);
        not_finite += widen(isfinite(value) ? ZERO : ONE);
        highest = larger(highest, live(isfinite(value) ? value : LOWEST, at.count, LOWEST));
        negated_lowest =
            larger(negated_lowest, live(isfinite(value) ? -value : LOWEST, at.count, LOWEST));
    }
    TALLY_ALL(sum, not_finite, highest, negated_lowest);
}
