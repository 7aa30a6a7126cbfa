/* Goes ahead of a VkFFT row transform, to make it work on RD_BUNDLE rows at once; see
 * operators/fft/bundle.h. A last, short bundle repeats its last row. */
#include "kernels/include/cpu.h"
#include "kernels/include/prelude.h"

typedef RD_JOIN(RD_REAL, RD_BUNDLE) parts;

typedef struct {
    parts x, y;
} bundle;

/* RD_BUNDLE samples of a row, or one bundle. */
#if RD_BUNDLE == 8
typedef real16 run;
#define BUNDLE_BITS 3
#else
typedef real8 run;
#define BUNDLE_BITS 2
#endif

#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

/* Moves the lowest bit of each number's index in the square to the top. */
ALWAYS_INLINE void unshuffle(run square[RD_BUNDLE]) {
    run next[RD_BUNDLE];
    EACH(i, RD_BUNDLE / 2) {
        next[i] = (run)(square[2 * i].even, square[2 * i + 1].even);
        next[i + RD_BUNDLE / 2] = (run)(square[2 * i].odd, square[2 * i + 1].odd);
    }
    EACH(i, RD_BUNDLE) square[i] = next[i];
}

/* From [row][column][part] to [column][part][row]. */
OUT_OF_LINE void load_rows(run *bundles, __global run *const row[RD_BUNDLE]) {
    for (int k = 0; k < RD_LENGTH / RD_BUNDLE; k++) {
        run square[RD_BUNDLE];
        EACH(i, RD_BUNDLE) square[i] = row[i][k];
        EACH(pass, BUNDLE_BITS + 1) unshuffle(square);
        EACH(i, RD_BUNDLE) bundles[k * RD_BUNDLE + i] = square[i];
    }
}

OUT_OF_LINE void store_rows(const run *bundles, __global run *const row[RD_BUNDLE]) {
    for (int k = 0; k < RD_LENGTH / RD_BUNDLE; k++) {
        run square[RD_BUNDLE];
        EACH(i, RD_BUNDLE) square[i] = bundles[k * RD_BUNDLE + i];
        EACH(pass, BUNDLE_BITS) unshuffle(square);
        EACH(i, RD_BUNDLE) row[i][k] = square[i];
    }
}

/* The generated text becomes the body of this. */
#define RD_TRANSFORM                                                                               \
    OUT_OF_LINE void transform(const bundle *inputs, bundle *outputs,                              \
                               __global const real2 *twiddleLUT)
RD_TRANSFORM;

__kernel void RD_KERNEL(__global real2 *data, __global const real2 *twiddles, ulong rows) {
    run bundles[RD_LENGTH];
    __global run *row[RD_BUNDLE];
    EACH(i, RD_BUNDLE) {
        const ulong index = min((ulong)get_global_id(0) * RD_BUNDLE + i, rows - 1);
        row[i] = (__global run *)(data + index * RD_LENGTH);
    }
    load_rows(bundles, row);
    transform((const bundle *)bundles, (bundle *)bundles, twiddles);
    store_rows(bundles, row);
}

ALWAYS_INLINE bundle spread(__global const real *twiddle) {
    return (bundle){(parts)twiddle[0], (parts)twiddle[1]};
}

#define RD_TWIDDLE(index) spread((__global const real *)(twiddleLUT + (index)))
#define RD_EACH_ITEM _Pragma("nounroll") for (uint rd_item = 0; rd_item < RD_ITEMS; rd_item++)

/* To the generated text, every group is the first. */
#undef get_group_id
#undef get_global_id
#undef get_local_id
#undef get_local_size
#undef fma
#define get_group_id(axis) 0u
#define get_local_id(axis) (axis == 0 ? rd_item : 0u)
#define get_local_size(axis) (axis == 0 ? RD_ITEMS : 1u)
#define get_global_id get_local_id
#define fma(a, b, c) ((a) * (b) + (c))
#define float2 bundle
#define double2 bundle
