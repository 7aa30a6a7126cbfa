/* What the GPU kernels share. Build options:
 *   WEIGHTS    JOSEPH, PIXEL or FBP
 *   DIVERGENT  0 if every depth is 1
 *   STACKED    1 if each weight serves 32 bytes of slices, 0 if it serves one slice
 *   SIDE       a group has SIDE x SIDE work-items
 *   ROOM       how many samples of each slice fit in local memory
 *   PTX        1 if the compiler takes NVIDIA's assembly language */
#ifndef RD_PLANAR_GPU_COMMON_H
#define RD_PLANAR_GPU_COMMON_H

#include "kernels/planar/gpu/layout.h"
#include "kernels/planar/view.h"

typedef RD_JOIN(RD_REAL, 3) real3;

#define GROUP (SIDE * SIDE)
#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define EACH(i, count) UNROLL for (int i = 0; i < (count); i++)

/* A sample holds LANES slices: the most that one instruction loads. Each of the PLANES lies apart
 * in local memory, so that neighbouring samples are in different banks. */
#if !STACKED
#define LANES 1
typedef real sample;
#elif RD_FLOAT64
#define LANES 2
typedef real2 sample;
#else
#define LANES 4
typedef real4 sample;
#endif
#define PLANES (STACKED ? 2 : 1)
#define SLICES (PLANES * LANES)

typedef union {
    sample all;
    real lane[LANES];
} lanes;

/* Past the last of the `slices`, that one is repeated. */
INLINE sample gather(global const real *first, ulong stride, int plane, int slices) {
    lanes value;
    EACH(i, LANES) value.lane[i] = first[min(plane * LANES + i, slices - 1) * stride];
    return value.all;
}

INLINE void scatter(global real *first, ulong stride, int plane, int slices, real alpha, sample sum,
                    real beta) {
    const lanes value = {sum};
    EACH(i, LANES) {
        if (plane * LANES + i < slices)
            blend(first + (plane * LANES + i) * stride, alpha, value.lane[i], beta);
    }
}

/* hat(x * sharpness) */
INLINE real hat(real x, real sharpness) {
#if PTX && !RD_FLOAT64
    float weight;
    __asm__("fma.rn.sat.f32 %0, %1, %2, 0f3F800000;"
            : "=f"(weight)
            : "f"(-fabs(x)), "f"(sharpness));
    return weight;
#else
    return fmax(1 - fabs(x) * sharpness, (real)0);
#endif
}

/* For numbers of a moderate size. */
INLINE real reciprocal(real x) {
#if PTX && !RD_FLOAT64
    float result;
    __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
#else
    return 1 / x;
#endif
}

#endif
