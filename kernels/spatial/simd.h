/* Vectors of LANES values, and picking them from memory. LANES may be 1. x86 instructions are used
 * where the compiler has them, if they are no wider than SIMD_BITS. OFFSET is int or long. */
#ifndef RD_SPATIAL_SIMD_H
#define RD_SPATIAL_SIMD_H

#include "kernels/spatial/view.h"

#define VECTOR_BITS (LANES * (RD_FLOAT64 ? 64 : 32))
#if VECTOR_BITS == 512 && SIMD_BITS >= 512 && defined(__AVX512F__)
#define X86_BITS 512
#elif VECTOR_BITS == 256 && SIMD_BITS >= 256 && defined(__AVX2__) && !RD_FLOAT64
#define X86_BITS 256
#else
#define X86_BITS 0
#endif

#if LANES == 1
#define VECTOR(type) type
#define LANE_NUMBERS 0
#elif LANES == 8
#define VECTOR(type) RD_JOIN(type, 8)
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7
#else
#define VECTOR(type) RD_JOIN(type, 16)
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#endif

typedef VECTOR(RD_REAL) lanes;
typedef VECTOR(int) indices;
typedef VECTOR(OFFSET) offsets;
#if RD_FLOAT64 && LANES > 1
typedef VECTOR(long) truths; /* what comparing lanes gives */
#else
typedef VECTOR(int) truths;
#endif
#define to_lanes RD_JOIN(convert_, VECTOR(RD_REAL))
#define to_indices RD_JOIN(convert_, VECTOR(int))
#define to_offsets RD_JOIN(convert_, VECTOR(OFFSET))

typedef union {
    lanes all;
    real lane[LANES];
} each_lane;

INLINE lanes whole_part(lanes x) {
    return to_lanes(to_indices(x));
}

/* first, first + 1, ..., with the last below `end` repeated. */
INLINE lanes count_from(int first, int end) {
    const lanes counted = first + (lanes)(LANE_NUMBERS);
    return SMALLER(counted, (lanes)(end - 1));
}

INLINE bool any_lane(truths truth) {
#if LANES == 1
    return truth;
#elif X86_BITS == 512 && !RD_FLOAT64
    return __builtin_ia32_cmpd512_mask(truth, (truths)0, 1 /* less than */, 0xffff);
#elif X86_BITS == 256
    return __builtin_ia32_movmskps256(as_float8(truth));
#else
    return any(truth);
#endif
}

/* Volatile keeps the compiler from using gather instructions, which are slower than single loads on
 * many CPUs. */
typedef volatile union {
    offsets all;
    OFFSET lane[LANES];
} each_offset;

/* samples[at] */
INLINE lanes pick(global const real *samples, offsets at) {
    each_offset offset;
    offset.all = at;
    each_lane picked;
#pragma unroll
    for (int i = 0; i < LANES; i++)
        picked.lane[i] = samples[offset.lane[i]];
    return picked.all;
}

/* samples[at] + share * (samples[at + 1] - samples[at]), loading each pair at once. */
INLINE lanes pick_between(global const real *samples, offsets at, lanes share) {
#if LANES == 1
    const lanes low = samples[at], high = samples[at + 1];
#elif RD_FLOAT64
    const lanes low = pick(samples, at), high = pick(samples + 1, at);
#else
    typedef ulong __attribute__((aligned(sizeof(float)))) pair;
    each_offset offset;
    offset.all = at;
    union {
        lanes all[2];
        ulong lane[LANES];
    } pairs;
#pragma unroll
    for (int i = 0; i < LANES; i++)
        pairs.lane[i] = *(global const pair *)(samples + offset.lane[i]);
    const lanes first = pairs.all[0], second = pairs.all[1];
    const lanes low = (lanes)(first.even, second.even), high = (lanes)(first.odd, second.odd);
#endif
    return low + share * (high - low);
}

/* Zero in the other lanes, where `at` may be anything. */
INLINE lanes pick_wanted(global const real *samples, offsets at, truths wanted) {
#if LANES == 1
    return wanted ? samples[at] : 0;
#else
    return wanted ? pick(samples, at & to_offsets(wanted)) : 0;
#endif
}

#endif
