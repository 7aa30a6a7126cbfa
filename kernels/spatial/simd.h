/* The widest vectors that the CPU has, up to SIMD_BITS, and picking their lanes from memory. */
#ifndef RD_SPATIAL_SIMD_H
#define RD_SPATIAL_SIMD_H

#include "kernels/spatial/view.h"

#if SIMD_BITS >= 512 && defined(__AVX512F__)
#define PERMUTE_BITS 512
#elif SIMD_BITS >= 256 && defined(__AVX2__) && !RD_FLOAT64
#define PERMUTE_BITS 256
#else
#define PERMUTE_BITS 0
#endif

#if PERMUTE_BITS == 512 && !RD_FLOAT64
#define LANES 16
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#else
#define LANES 8
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7
#endif

typedef RD_JOIN(RD_REAL, LANES) lanes;
typedef RD_JOIN(int, LANES) indices;
#define to_lanes RD_JOIN(convert_, RD_JOIN(RD_REAL, LANES))
#define to_indices RD_JOIN(convert_int, LANES)

/* Unlike fmax and fmin, these are one instruction. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

#if PERMUTE_BITS
typedef lanes __attribute__((aligned(sizeof(real)))) unaligned_lanes;

/* window[at], for `at` below 2 * LANES. All of the window is read. */
INLINE lanes pick_near(global const real *window, indices at) {
    const lanes low = *(global const unaligned_lanes *)window;
    const lanes high = *(global const unaligned_lanes *)(window + LANES);
#if PERMUTE_BITS == 256
    return select(__builtin_ia32_permvarsf256(low, at), __builtin_ia32_permvarsf256(high, at),
                  at << 28);
#elif RD_FLOAT64
    return __builtin_ia32_vpermi2varpd512(low, convert_long8(at), high);
#else
    return __builtin_ia32_vpermi2varps512(low, at, high);
#endif
}
#endif

/* samples[at] */
INLINE lanes pick(global const real *samples, indices at) {
    union {
        lanes all;
        real lane[LANES];
    } picked;
    const union {
        indices all;
        int lane[LANES];
    } index = {at};
#pragma unroll
    for (int i = 0; i < LANES; i++)
        picked.lane[i] = samples[index.lane[i]];
    return picked.all;
}

#if !PERMUTE_BITS
#define pick_near pick
#endif

#endif
