/* What the kernels share whose work-items keep SUMS values in registers. */
#ifndef RD_SPATIAL_SCALAR_H
#define RD_SPATIAL_SCALAR_H

#include "kernels/spatial/view.h"

#define UNROLL _Pragma("unroll")

typedef struct {
    int index;
    real fraction;
} place_t;

/* Joseph's weights never exceed 1, and a GPU clamps to [0, 1] for free. */
INLINE real positive(real x) {
    return WEIGHTS == JOSEPH ? fmin(fmax(x, (real)0), (real)1) : fmax(x, (real)0);
}

/* For a position of 0.5 or more; the index comes out INDEX_BIAS too large. GPUs add much faster
 * than they convert. */
#define INDEX_BIAS (RD_FLOAT64 ? 0 : 0x4b000000)

INLINE place_t split(real position) {
#if RD_FLOAT64
    const int index = (int)position;
    return (place_t){index, position - index};
#else
    const float whole = as_float(INDEX_BIAS), rounded = position + (whole - 0.5f);
    return (place_t){as_int(rounded), position - (rounded - whole)};
#endif
}

#endif
