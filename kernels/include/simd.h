/* Vectors as wide as the CPU's registers, and a lookup of each lane in a short run of memory.
 * CPU compilers make slow code of OpenCL's shuffle and of gathers, so x86 uses its permutes.
 *
 * Set SIMD_BITS to the widest instructions allowed, and PICK_SPACE to the memory looked up in. */
#ifndef RD_SIMD_H
#define RD_SIMD_H

#include "kernels/include/cpu.h"
#include "kernels/include/prelude.h"

#if SIMD_BITS >= 512 && defined(__AVX512F__) && defined(__AVX512DQ__)
#define PERMUTE_BITS 512
#elif SIMD_BITS >= 256 && defined(__AVX2__) && !RD_FLOAT64
#define PERMUTE_BITS 256
#else
#define PERMUTE_BITS 0
#endif

#if PERMUTE_BITS == 512 && !RD_FLOAT64
#define LANES 16
#define LANE_NUMBERS ((vreal)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#else
#define LANES 8
#define LANE_NUMBERS ((vreal)(0, 1, 2, 3, 4, 5, 6, 7))
#endif

#if RD_FLOAT64
#define INDEX long
#define FRACTION_BITS 52
#else
#define INDEX int
#define FRACTION_BITS 23
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("nounroll")

typedef RD_JOIN(RD_REAL, LANES) vreal;
typedef RD_JOIN(INDEX, LANES) vindex;
typedef vreal __attribute__((aligned(sizeof(real)))) unaligned_vreal;
typedef real16 __attribute__((aligned(sizeof(real)))) unaligned_real16;

/* The library's functions take care over NaN and overflow, at the cost of many instructions. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#if defined(__clang_major__) && __clang_major__ >= 14
#define CONVERT(type, x) __builtin_convertvector(x, type)
#define FLOOR __builtin_elementwise_floor
#define ABS __builtin_elementwise_abs
#else
#define CONVERT(type, x) RD_JOIN(convert_, type)(x)
#define FLOOR floor
#define ABS fabs
#endif
#define TO_REAL16(x) CONVERT(RD_JOIN(RD_REAL, 16), x)

#define TO_INDEX(x) CONVERT(RD_JOIN(INDEX, LANES), x)
#define BITS_OF RD_JOIN(as_, RD_JOIN(INDEX, LANES))
#define REAL_OF RD_JOIN(as_, RD_JOIN(RD_REAL, LANES))

/* Positions are fixed-point numbers with the fraction bits of a `real`. They, and the functions
 * below, need only integer instructions, of which a CPU runs the most at once. */
#define FIXED_ONE ((INDEX)1 << FRACTION_BITS)
typedef vindex vfixed;

INLINE vfixed to_fixed(vreal x) {
    return TO_INDEX(FLOOR(x * (real)FIXED_ONE + (real)0.5f));
}

INLINE vindex whole_part(vfixed x) {
    return x >> FRACTION_BITS;
}

INLINE vreal one_plus_fraction(vfixed x) {
    return REAL_OF((x & (FIXED_ONE - 1)) | BITS_OF((vreal)1));
}

INLINE vreal positive_part(vreal x) {
    return REAL_OF(LARGER(BITS_OF(x), (vindex)0));
}

/* The most vectors that `pick` chooses among. */
#define MAX_WINDOWS 4
#define ANYWHERE 0

#if PERMUTE_BITS == 512 && RD_FLOAT64
#define PERMUTE(a, index) __builtin_ia32_permvardf512(a, index)
#define PERMUTE2(a, b, index) __builtin_ia32_vpermi2varpd512(a, index, b)
#elif PERMUTE_BITS == 512
#define PERMUTE(a, index) __builtin_ia32_permvarsf512(a, index)
#define PERMUTE2(a, b, index) __builtin_ia32_vpermi2varps512(a, index, b)
#elif PERMUTE_BITS == 256
INLINE vreal permute(vreal a, vindex index) {
    return __builtin_ia32_permvarsf256(a, index);
}
#define PERMUTE permute
#define PERMUTE2(a, b, index) ((index) << 28 ? permute(b, index) : permute(a, index))
#endif

/* from[index], lane by lane. `windows` is a constant: that many whole vectors are read. */
INLINE vreal pick(const PICK_SPACE real *from, vindex index, int windows) {
#if PERMUTE_BITS
    const PICK_SPACE unaligned_vreal *window = (const PICK_SPACE unaligned_vreal *)from;
    if (windows == 1)
        return PERMUTE(window[0], index);
    if (windows == 2)
        return PERMUTE2(window[0], window[1], index);
    if (windows == MAX_WINDOWS) {
        const vreal low = PERMUTE2(window[0], window[1], index);
        const vreal high = PERMUTE2(window[2], window[3], index);
        return index < 2 * LANES ? low : high;
    }
#endif
#define AT(lane) from[index.s##lane]
#if LANES == 16
    return (vreal)(AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7), AT(8), AT(9), AT(a),
                   AT(b), AT(c), AT(d), AT(e), AT(f));
#else
    return (vreal)(AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7));
#endif
#undef AT
}

#define NUMBERS16 ((real16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))

typedef union {
    real16 all;
    real of[16];
} reals;

typedef union {
    int16 all;
    int of[16];
} ints;

#define BLOCK 16 /* the side of the squares in which arrays are transposed */

/* `step`, from column to column, is 1 or -1. Zeros stand for what is past `rows` or `columns`. */
OUT_OF_LINE void load_block(real16 block[BLOCK], global const real *from, long stride, int step,
                            long rows, long columns) {
    NO_UNROLL for (int y = 0; y < BLOCK; y++, from += stride) {
        if (y >= rows || columns < BLOCK) {
            block[y] = 0;
            NO_UNROLL for (int x = 0; y < rows && x < columns; x++)((real *)&block[y])[x] =
                from[x * step];
        } else if (step > 0) {
            block[y] = *(global const unaligned_real16 *)from;
        } else {
            const real16 backwards = *(global const unaligned_real16 *)(from - (BLOCK - 1));
            block[y] = backwards.sfedcba9876543210;
        }
    }
}

OUT_OF_LINE void transpose(real16 block[BLOCK]) {
    UNROLL for (int pass = 0; pass < 4; pass++) {
        real16 next[BLOCK];
        UNROLL for (int i = 0; i < BLOCK / 2; i++) {
            next[i] = (real16)(block[2 * i].even, block[2 * i + 1].even);
            next[i + BLOCK / 2] = (real16)(block[2 * i].odd, block[2 * i + 1].odd);
        }
        UNROLL for (int i = 0; i < BLOCK; i++) block[i] = next[i];
    }
}

/* alpha * values + beta * out, for no more than `count` samples. */
INLINE void blend_run(global real *out, real alpha, const real16 *values, real beta, long count) {
    global unaligned_real16 *whole = (global unaligned_real16 *)out;
    if (count >= BLOCK)
        *whole = beta == 0 ? alpha * *values : alpha * *values + beta * *whole;
    NO_UNROLL for (int i = 0; count < BLOCK && i < count; i++) {
        const real value = alpha * ((const real *)values)[i];
        out[i] = beta == 0 ? value : value + beta * out[i];
    }
}

#endif
