/* How a view sees a tile. Positions are found in `coord` for the tile's middle, and in `real` only
 * from there, so that they are as accurate in a large image as in a small one. */
#include "kernels/planar/gpu/common.h"

#define TOLERANCE (RD_FLOAT64 ? (real)0x1p-46f : (real)0x1p-21f)
/* Where a pixel is no wider than a bin, its weights reach at most three of a patch's four bins. */
#define HAS_NARROW_PATCHES (!DIVERGENT & (PATCH == 2))

/* In pixels. `low` and `high` count from the middle, and include the last patch's overhang. */
typedef struct {
    long2 middle;
    real2 low, high;
} tile;

/* Bins count from `middle_bin`, and pixels from the tile's middle. */
typedef struct {
    real3 miss; /* w t */
#if DIVERGENT
    real3 depth;
#endif
    real sharpness; /* 1 / the weights' half-width, for parallel rays */
    real lead;      /* a patch's first bin is the nearest to its lowest t less this */
    int taps;       /* how many bins a patch meets; 0 if the tile misses the detector */
    int lowest;     /* which pixel of a narrow patch has the lowest t; else -1 */
    long middle_bin;
    int count; /* of bins that the tile meets, from -count / 2 on */
} sight;

INLINE real along(real3 line, real x, real y) {
    return line.x * x + (line.y * y + line.z);
}

INLINE real major(real2 normal) {
    return fmax(fabs(normal.x), fabs(normal.y));
}

INLINE real3 depth_of(const sight *s) {
#if DIVERGENT
    return s->depth;
#else
    return (real3)(0, 0, 1);
#endif
}

INLINE real2 normal_of(const sight *s, real bin) {
    return DIVERGENT ? s->miss.xy - bin * depth_of(s).xy : s->miss.xy;
}

INLINE real3 recentred(coord3 line, long2 middle) {
    return (real3)((real)line.x, (real)line.y, (real)evaluate(line, middle.x, middle.y));
}

INLINE void aim(sight *s, view v, long2 middle, long bin) {
    s->middle_bin = bin;
    s->miss = recentred(v.bin - (coord)bin * v.depth, middle);
#if DIVERGENT
    s->depth = recentred(v.depth, middle);
#endif
}

/* The lowest and highest t in the tile, and the lowest w. */
INLINE real3 extremes(const sight *s, tile area) {
    real3 found = (real3)(INFINITY, -INFINITY, INFINITY);
    EACH(corner, 4) {
        const real x = corner & 1 ? area.high.x : area.low.x;
        const real y = corner & 2 ? area.high.y : area.low.y;
        const real w = DIVERGENT ? along(depth_of(s), x, y) : 1;
        const real t = along(s->miss, x, y) / w;
        found = (real3)(fmin(found.x, t), fmax(found.y, t), fmin(found.z, w));
    }
    return found;
}

INLINE sight sight_of(view v, tile area, long bins) {
    sight s;
    const coord w = DIVERGENT ? evaluate(v.depth, area.middle.x, area.middle.y) : 1;
    aim(&s, v, area.middle, (long)(evaluate(v.bin, area.middle.x, area.middle.y) / w));
    const real3 range = extremes(&s, area);
    const real2 normal = fmax(fabs(normal_of(&s, range.x)), fabs(normal_of(&s, range.y)));
    const real reach =
        WEIGHTS == JOSEPH ? major(normal) / (range.z - major(depth_of(&s).xy)) : (real)1;
    const real spread = (PATCH - 1) * (normal.x + normal.y) / range.z;
    const bool is_narrow = HAS_NARROW_PATCHES ? major(normal) <= 1 + TOLERANCE : false;
    s.sharpness = 1 / reach;
    s.lead = reach - 0.5f;
    s.taps = is_narrow ? 4 : max((int)ceil((spread + 2 * reach) * (1 - TOLERANCE)), 2);
    s.lowest = is_narrow ? (s.miss.x < 0) + 2 * (s.miss.y < 0) : -1;

    const int first = (int)floor(range.x - reach);
    s.count = (int)floor(range.y - reach + 0.125f) + s.taps + 1 - first;
    const long first_bin = s.middle_bin + first;
    aim(&s, v, area.middle, first_bin + s.count / 2);
    if (first_bin >= bins || first_bin + s.count <= 0) {
        s.taps = s.count = 0;
        s.lowest = -1;
    }
    return s;
}
