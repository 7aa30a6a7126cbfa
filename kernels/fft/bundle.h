/* Goes ahead of a VkFFT row transform, to make it work on RD_BUNDLE rows at once; see
 * operators/fft/bundle.h. A last, short bundle repeats its last row. */
#include "kernels/include/prelude.h"

typedef RD_JOIN(RD_REAL, RD_BUNDLE) parts;

typedef struct {
    parts x, y;
} bundle;

#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE ulong row_start(ulong rows, int lane) {
    const ulong row = get_group_id(0) * RD_BUNDLE + lane;
    return (row < rows ? row : rows - 1) * RD_LENGTH;
}

#define FOUR_ROWS(lane)                                                                            \
    at[row_start(rows, lane)], at[row_start(rows, lane + 1)], at[row_start(rows, lane + 2)],       \
        at[row_start(rows, lane + 3)]

ALWAYS_INLINE bundle load_bundle(__global const real2 *at, ulong rows) {
#if RD_BUNDLE == 8
    const real16 samples = (real16)(FOUR_ROWS(0), FOUR_ROWS(4));
#else
    const real8 samples = (real8)(FOUR_ROWS(0));
#endif
    return (bundle){samples.even, samples.odd};
}

ALWAYS_INLINE void store_bundle(__global real2 *at, ulong rows, bundle value) {
#pragma unroll
    for (int lane = 0; lane < RD_BUNDLE; lane++)
        at[row_start(rows, lane)] = (real2)(((real *)&value.x)[lane], ((real *)&value.y)[lane]);
}

ALWAYS_INLINE bundle spread(real2 twiddle) {
    return (bundle){(parts)twiddle.x, (parts)twiddle.y};
}

#define RD_LOAD(index) load_bundle((__global const real2 *)inputs + (index), rd_rows)
#define RD_STORE(index, value) store_bundle((__global real2 *)outputs + (index), rd_rows, value)
#define RD_TWIDDLE(index) spread(((__global const real2 *)twiddleLUT)[index])

/* To the generated text, every group is the first. */
#undef get_group_id
#undef get_global_id
#undef fma
#define get_group_id(axis) 0
#define get_global_id(axis) get_local_id(axis)
#define fma(a, b, c) ((a) * (b) + (c))
#define float2 bundle
#define double2 bundle
