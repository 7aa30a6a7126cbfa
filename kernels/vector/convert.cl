/* Converts samples of the type STORED, or of the two that need more care: STORED_HALF and
 * STORED_DOUBLE. */
#include "kernels/vector/sweep.h"

#if STORED_DOUBLE && !defined(cl_khr_fp64)
typedef ulong stored;

static inline real sample(const global stored *from, ulong i) {
    const ulong bits = from[i], fraction = bits & ((1UL << 52) - 1);
    const int exponent = (bits >> 52) & 0x7ff;
    const float size =
        exponent == 0x7ff && fraction ? NAN : ldexp((float)(fraction | 1UL << 52), exponent - 1075);
    return bits >> 63 ? -size : size;
}
#elif STORED_HALF
#define stored half
#define sample(from, i) vload_half(i, from)
#else
#if STORED_DOUBLE
#define STORED double
#endif
#define stored STORED
#define sample(from, i) (from)[i]
#endif

kernel void convert(SWEEP, const global stored *restrict from, global real *restrict to) {
    EACH {
        if (at.count == WIDTH) {
#pragma unroll
            for (int k = 0; k < WIDTH; k++)
                to[at.index + k] = sample(from, at.index + k);
        } else
            for (int k = 0; k < at.count; k++)
                to[at.index + k] = sample(from, at.index + k);
    }
}
