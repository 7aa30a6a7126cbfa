/* How a projector writes its result. With beta = 0 the old value is not read: it may be anything.
 */
#ifndef RD_BLEND_H
#define RD_BLEND_H

#include "kernels/include/prelude.h"

static inline __attribute__((always_inline)) void blend(global real *out, real alpha, real value,
                                                        real beta) {
    *out = beta == 0 ? alpha * value : alpha * value + beta * *out;
}

#endif
