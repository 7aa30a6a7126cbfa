/* Moving samples in and out of the arrays, a square block or a vector at a time. */
#ifndef RD_PLANAR_CPU_BLOCKS_H
#define RD_PLANAR_CPU_BLOCKS_H

#include "kernels/planar/cpu/layout.h"
#include "kernels/planar/cpu/simd.h"
#include "kernels/planar/weights.h"

#define BLOCK RD_PLANAR_BLOCK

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

/* The block at `row` and `column` of the copy of an image that `map` makes. */
OUT_OF_LINE void load_mapped(real16 block[BLOCK], global const real *image, long height, long width,
                             int map, long row, long column) {
    const long x = map & RD_PLANAR_TRANSPOSE ? row : column;
    const long y = map & RD_PLANAR_TRANSPOSE ? column : row;
    const bool flips_x = map & RD_PLANAR_FLIP_X, flips_y = map & RD_PLANAR_FLIP_Y;
    load_block(block,
               image + (flips_y ? height - 1 - y : y) * width + (flips_x ? width - 1 - x : x),
               flips_y ? -width : width, flips_x ? -1 : 1, height - y, width - x);
    if (map & RD_PLANAR_TRANSPOSE)
        transpose(block);
}

INLINE int inverse_of(int map) {
    const int flips = RD_PLANAR_FLIP_X | RD_PLANAR_FLIP_Y;
    const bool is_quarter_turn = map & RD_PLANAR_TRANSPOSE && map & flips && ~map & flips;
    return is_quarter_turn ? map ^ flips : map;
}

/* The first `count` of `values`, blended into `out`. */
#define BLEND_VECTOR(width, out, alpha, values, beta, count)                                       \
    do {                                                                                           \
        typedef RD_JOIN(RD_REAL, width) __attribute__((aligned(sizeof(real)))) run;                \
        global run *to = (global run *)(out);                                                      \
        const run scaled = (alpha) * *(const run *)(values);                                       \
        if ((count) >= (width))                                                                    \
            *to = (beta) == 0 ? scaled : scaled + (beta) * *to;                                    \
        else                                                                                       \
            NO_UNROLL for (int lane = 0; lane < (count); lane++)                                   \
                blend((out) + lane, alpha, (values)[lane], beta);                                  \
    } while (0)

#endif
