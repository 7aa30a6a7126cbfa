#include "kernels/vector/sweep.h"

/* Takes `low` to the integer `first`, and on from there. Totals: the samples outside the window. */
kernel void export_integers(SWEEP, const global real *values, real low, real high, real scale,
                            real first, global STORED *out) {
    wide_vec clipped = 0;
    EACH {
        const vec x = GET(values), kept = bounded(x, low, high);
        union {
            VECTOR(STORED) all;
            STORED one[WIDTH];
        } integers = {
            RD_JOIN(RD_JOIN(convert_, VECTOR(STORED)), _sat_rte)((kept - low) * scale + first)};
        clipped += widen(live(kept != x ? ONE : ZERO, at.count, ZERO));
        for (int k = 0; k < at.count; k++)
            out[at.index + k] = integers.one[k];
    }
    TALLY(clipped, 0);
}
