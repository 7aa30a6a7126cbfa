/* Moving samples in and out of the arrays, a square block or a vector at a time. */
#ifndef RD_PLANAR_CPU_BLOCKS_H
#define RD_PLANAR_CPU_BLOCKS_H

#include "kernels/include/simd.h"
#include "kernels/planar/cpu/layout.h"
#include "kernels/planar/weights.h"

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
