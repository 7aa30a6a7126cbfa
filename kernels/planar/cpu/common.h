/* What the CPU kernels share. Build options:
 *   WEIGHTS     JOSEPH, PIXEL or FBP
 *   DIVERGENT   0 if every depth is 1
 *   SLICES      how many slices share each weight that is worked out
 *
 * Positions are found in double for a small block, and in `real` only within it, so that they are
 * as accurate in a large image as in a small one. */
#ifndef RD_PLANAR_CPU_COMMON_H
#define RD_PLANAR_CPU_COMMON_H

#include "kernels/planar/cpu/blocks.h"

#define EACH_SLICE(s) UNROLL for (int s = 0; s < SLICES; s++)

/* A hat of this half-width meets no more than so many whole numbers. The first of them is the
 * floor of its middle less lead_of(taps). */
INLINE int taps_for(double half_width) {
    return (int)(2 * half_width + (1 - 1e-14));
}

INLINE real lead_of(int taps) {
    return (real)0.5f * taps - 1;
}

INLINE double16 evaluate(const double16 line[3], double x, double y) {
    return line[0] * x + (line[1] * y + line[2]);
}

INLINE real16 major_of(real16 x, real16 y) {
    return LARGER(ABS(x), ABS(y));
}

INLINE real largest(real16 x) {
    const real8 eight = LARGER(x.lo, x.hi);
    const real4 four = LARGER(eight.lo, eight.hi);
    const real2 two = LARGER(four.lo, four.hi);
    return LARGER(two.x, two.y);
}

typedef struct {
    double3 bin, depth;
} planar_view;

INLINE planar_view load_view(global const rd_planar_view_group *views, long view) {
    global const rd_planar_view_group *group = views + view / RD_PLANAR_VIEW_GROUP;
    const int v = view % RD_PLANAR_VIEW_GROUP;
    return (planar_view){(double3)(group->bin[0][v], group->bin[1][v], group->bin[2][v]),
                         (double3)(group->depth[0][v], group->depth[1][v], group->depth[2][v])};
}

INLINE bool is_transposed(double3 ray) {
    return RD_PLANAR_IS_FLAT(ABS(ray.x), ABS(ray.y));
}

typedef struct {
    double16 bin[3], depth[3];
} view_group;

INLINE view_group load_view_group(global const rd_planar_view_group *views) {
    return *(global const view_group *)views;
}

/* How many bins a pixel of a rectangle meets at most. */
OUT_OF_LINE int taps_in(const view_group *g, long column, long row, int columns, int rows,
                        int max_taps) {
    if (WEIGHTS != JOSEPH || max_taps <= 2)
        return 2;
    real16 widest = 0, nearest = INFINITY;
    NO_UNROLL for (int corner = 0; corner < 4; corner++) {
        const double x = column + corner % 2 * (columns - 1), y = row + corner / 2 * (rows - 1);
        const double16 depth = evaluate(g->depth, x, y), bin = evaluate(g->bin, x, y) / depth;
        widest = LARGER(widest, major_of(TO_REAL16(g->bin[0] - bin * g->depth[0]),
                                         TO_REAL16(g->bin[1] - bin * g->depth[1])));
        nearest = SMALLER(nearest, TO_REAL16(depth));
    }
    nearest -= major_of(TO_REAL16(g->depth[0]), TO_REAL16(g->depth[1]));
    const int taps = taps_for(largest(widest / nearest));
    return LARGER(SMALLER(taps, max_taps), 2);
}

/* The projections of SLICES slices from `slice` on, or with `members` those of one folded slice:
 * see symmetry.h. */
typedef struct {
    global real *samples;
    global const int *members;
    long bins, depth, slice;
} sinograms;

/* The row for one of the SLICES in a view; 0 if there is none. */
INLINE global real *row_of(const sinograms *s, long view, int copy) {
    const long member = s->members ? s->members[view * SLICES + copy] : view;
    const long slice = s->members ? s->slice : s->slice + copy;
    return member >= 0 && slice < s->depth ? s->samples + (member * s->depth + slice) * s->bins : 0;
}

#endif
