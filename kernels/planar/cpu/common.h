/* What the CPU kernels share. Build options:
 *   WEIGHTS     JOSEPH, PIXEL or FBP
 *   DIVERGENT   0 if every depth is 1
 *   SLICES      how many slices share each weight that is worked out
 *
 * Positions are found in double for a small block, and in `real` only within it, so that they are
 * as accurate in a large image as in a small one. */
#ifndef RD_PLANAR_CPU_COMMON_H
#define RD_PLANAR_CPU_COMMON_H

#include "kernels/planar/cpu/layout.h"
#include "kernels/planar/cpu/simd.h"
#include "kernels/planar/weights.h"

#define EACH_SLICE(s) UNROLL for (int s = 0; s < SLICES; s++)

/* A hat of this half-width meets no more than so many whole numbers. The first of them is the
 * floor of its middle less lead_of(taps). */
INLINE int taps_for(double half_width) {
    return (int)(2 * half_width + (1 - 1e-14));
}

INLINE real lead_of(int taps) {
    return (real)0.5f * taps - 1;
}

/* The first `count` of `values`, blended into `out`. */
#define BLEND_VECTOR(width, out, alpha, values, beta, count)                                       \
    do {                                                                                           \
        typedef RD_JOIN(RD_REAL, width) __attribute__((aligned(sizeof(real)))) run;                \
        global run *to = (global run *)(out);                                                      \
        const run scaled = (alpha) * *(const run *)(values);                                       \
        if ((count) >= (width))                                                                    \
            *to = (beta) == 0 ? scaled : scaled + (beta) * *to;                                    \
        else                                                                                       \
            NO_UNROLL for (int lane = 0; lane < (count); lane++) blend((out) + lane, alpha, (values)[lane], beta);\
    } while (0)

#endif
