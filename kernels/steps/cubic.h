#ifndef RD_CUBIC_H
#define RD_CUBIC_H

#include "kernels/include/prelude.h"

/* Catmull and Rom's weight of sample k of four, for a place t past the second of them. */
static inline real cubic_weight(int k, real t) {
    const real s = k < 2 ? t : 1 - t;
    return k == 0 || k == 3 ? -s * (1 - s) * (1 - s) / 2 : 1 + s * s * (3 * s - 5) / 2;
}

#endif
