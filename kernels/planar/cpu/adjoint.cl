/* A work-item sums all views into a tile of pixels. For each group of views it copies the bins
 * that the tile meets to a stage, scaled and with zeros off the detector. A patch of the tile then
 * meets so few of them that they fit in registers, from which each pixel picks its own. */
#define PICK_SPACE private
#include "kernels/planar/cpu/common.h"

#if LANES == 16
#define PATCH 8
#else
#define PATCH 4
#endif
#define VECTORS (PATCH * PATCH / LANES)
#define EACH_VECTOR(j) UNROLL for (int j = 0; j < VECTORS; j++)
#define VIEWS RD_PLANAR_VIEW_GROUP
#define SQRT_HALF 0.70711 /* rounded up */
/* With Joseph's weights in a fan, each bin has its own m, which is staged after the slices. */
#define STAGES_MAJOR (WEIGHTS == JOSEPH && DIVERGENT)

typedef union {
    real16 all;
    real of[VIEWS];
} per_view;

typedef union {
    double16 all;
    double of[VIEWS];
} wide_per_view;

typedef struct {
    vreal sum[SLICES][VECTORS]; /* each slice is [PATCH][PATCH] */
} patch;

typedef struct {
    long column, row;
    int columns, rows; /* of patches */
    double middle_x, middle_y;
    double reach; /* no bin farther than this from where the middle lands is needed */
} tile;

/* A group of views, as one tile sees it. */
typedef struct {
    vreal bins[VIEWS][SLICES + STAGES_MAJOR][RD_PLANAR_STAGE / LANES];
    double16 bin[3], depth[3];
    wide_per_view first_bin;
    per_view normal_x, normal_y; /* of the ray of the first bin */
    per_view depth_x, depth_y, major;
    int count, taps;
} stage;

/* Where a patch lands. Its middle has its first tap at bins[offset + position]. */
typedef struct {
    per_view position, normal_x, normal_y, depth;
    union {
        int16 all;
        int of[VIEWS];
    } offset;
} landing;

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

INLINE void aim_stage(stage *s, global const rd_planar_view_group *views, const tile *t,
                      int max_taps) {
    UNROLL for (int k = 0; k < 3; k++) {
        s->bin[k] = *(global const double16 *)views->bin[k];
        s->depth[k] = *(global const double16 *)views->depth[k];
    }
    const double16 depth = DIVERGENT ? evaluate(s->depth, t->middle_x, t->middle_y) : 1;
    s->first_bin.all = FLOOR(evaluate(s->bin, t->middle_x, t->middle_y) / depth - t->reach);
    s->normal_x.all = TO_REAL16(s->bin[0] - s->first_bin.all * s->depth[0]);
    s->normal_y.all = TO_REAL16(s->bin[1] - s->first_bin.all * s->depth[1]);
    s->depth_x.all = TO_REAL16(s->depth[0]);
    s->depth_y.all = TO_REAL16(s->depth[1]);
    s->major.all = major_of(s->normal_x.all, s->normal_y.all);
    s->taps = 2;
    if (WEIGHTS != JOSEPH || max_taps <= 2)
        return;
    const real across = 2 * t->reach + 1;
    const real16 last_major = major_of(s->normal_x.all - across * s->depth_x.all,
                                       s->normal_y.all - across * s->depth_y.all);
    const real16 least_depth = TO_REAL16(depth) - PATCH / 2 * t->columns * ABS(s->depth_x.all) -
                               PATCH / 2 * t->rows * ABS(s->depth_y.all);
    const int taps = taps_for(largest(LARGER(s->major.all, last_major) / least_depth));
    s->taps = LARGER(SMALLER(taps, max_taps), 2);
}

INLINE vreal load_bins(global const real *row, long first, long bins) {
    if (first >= 0 && first + LANES <= bins)
        return *(global const unaligned_vreal *)(row + first);
    vreal padded = 0;
    const long end = SMALLER(first + LANES, bins);
    NO_UNROLL for (long bin = LARGER(first, 0); bin < end; bin++)((real *)&padded)[bin - first] =
        row[bin];
    return padded;
}

/* The part of the weight that depends on the bin alone. */
INLINE vreal bin_factor(vreal normal_x, vreal normal_y, vreal major) {
    if (WEIGHTS == FBP)
        return 1;
    const vreal norm = sqrt(normal_x * normal_x + normal_y * normal_y);
    return WEIGHTS == JOSEPH ? norm / (major * major) : norm;
}

/* `rows` is the first slice's row in the group's first view. */
INLINE void fill_stage(stage *s, const tile *t, global const real *rows, long bins,
                       long view_stride, int slices) {
    const int vectors = ((int)(2 * t->reach) + 2 + LANES - 1) / LANES;
    NO_UNROLL for (int v = 0; v < s->count; v++, rows += view_stride) {
        const long first = (long)s->first_bin.of[v];
        vreal factor = bin_factor(s->normal_x.of[v], s->normal_y.of[v], s->major.of[v]);
        NO_UNROLL for (int i = 0; i < vectors; i++) {
            if (DIVERGENT) {
                const vreal bin = LANE_NUMBERS + (real)(i * LANES);
                const vreal x = s->normal_x.of[v] - bin * s->depth_x.of[v];
                const vreal y = s->normal_y.of[v] - bin * s->depth_y.of[v];
                const vreal major = LARGER(ABS(x), ABS(y));
                factor = bin_factor(x, y, major);
                if (STAGES_MAJOR)
                    s->bins[v][SLICES + STAGES_MAJOR - 1][i] = major;
            }
            NO_UNROLL for (int k = 0; k < SLICES; k++) s->bins[v][k][i] =
                factor * load_bins(rows + SMALLER(k, slices - 1) * bins, first + i * LANES, bins);
        }
    }
}

INLINE void land(landing *at, const stage *s, double x, double y, real reach) {
    double16 bin = evaluate(s->bin, x, y);
    if (DIVERGENT) {
        const double16 depth = evaluate(s->depth, x, y);
        bin /= depth;
        at->depth.all = TO_REAL16(depth);
    }
    const double16 lowest = bin - s->first_bin.all - (double)(lead_of(s->taps) + reach);
    const double16 offset = FLOOR(lowest);
    at->offset.all = CONVERT(int16, offset);
    at->position.all = TO_REAL16(lowest - offset) + reach;
    if (DIVERGENT) {
        const real16 staged = TO_REAL16(bin - s->first_bin.all);
        at->normal_x.all = s->normal_x.all - staged * s->depth_x.all;
        at->normal_y.all = s->normal_y.all - staged * s->depth_y.all;
    }
}

/* start + (x, y) . (the offsets of vector j's pixels from the middle of the patch) */
INLINE vreal over_patch(real start, real x, real y, int j) {
    const vreal row = FLOOR(LANE_NUMBERS / PATCH);
    const real middle = (real)0.5f * (PATCH - 1);
    const vreal first = start + x * (LANE_NUMBERS - PATCH * row - middle);
    return first + y * (row + (j * LANES / PATCH - middle));
}

INLINE void add_view(patch *p, const stage *s, const landing *at, int v, int taps, int windows) {
    const real *bins = (const real *)s->bins[v] + at->offset.of[v];
    EACH_VECTOR(j) {
        vreal depth = 1, nearness = 1, position;
        if (DIVERGENT) {
            depth = over_patch(at->depth.of[v], s->depth_x.of[v], s->depth_y.of[v], j);
            nearness = 1 / depth;
            position = over_patch(0, at->normal_x.of[v], at->normal_y.of[v], j) * nearness +
                       at->position.of[v];
        } else {
            position = over_patch(at->position.of[v], s->normal_x.of[v], s->normal_y.of[v], j);
        }
        const vindex index = whole_part(position);
        const vreal fraction = fractional_part(position);
        for (int k = 0; k < taps; k++) {
            const vreal miss = taps == 2 ? (k == 0 ? fraction : 1 - fraction)
                                         : ABS(fraction + (lead_of(taps) - k));
            vreal weight;
            if (STAGES_MAJOR)
                weight = positive_part(pick(bins + SLICES * RD_PLANAR_STAGE + k, index, windows) -
                                       depth * miss);
            else if (WEIGHTS == JOSEPH && taps == 2 && k == 1)
                weight = positive_part(fraction + (s->major.of[v] - 1));
            else if (WEIGHTS == JOSEPH)
                weight = positive_part(s->major.of[v] - miss);
            else
                weight = (k == 0 ? 1 - fraction : fraction) *
                         (WEIGHTS == FBP ? nearness * nearness : nearness);
            EACH_SLICE(i)
            p->sum[i][j] += weight * pick(bins + i * RD_PLANAR_STAGE + k, index, windows);
        }
    }
}

INLINE void add_views(patch *total, const stage *s, const landing *at, int taps, int windows) {
    patch p;
    EACH_SLICE(i) EACH_VECTOR(j) p.sum[i][j] = 0;
    NO_UNROLL for (int v = 0; v < s->count; v++) add_view(&p, s, at, v, taps, windows);
    EACH_SLICE(i) EACH_VECTOR(j) total->sum[i][j] += p.sum[i][j];
}

INLINE void add_stage(patch *patches, const stage *s, const tile *t, real patch_reach) {
    const int window_count = windows_for(2 * patch_reach + 1);
    const double middle = 0.5 * (PATCH - 1);
    NO_UNROLL for (int y = 0; y < t->rows; y++) {
        NO_UNROLL for (int x = 0; x < t->columns; x++, patches++) {
            landing at;
            land(&at, s, t->column + x * PATCH + middle, t->row + y * PATCH + middle, patch_reach);
            if (WEIGHTS != JOSEPH || s->taps == 2)
                WITH_WINDOWS(window_count, add_views(patches, s, &at, 2, windows));
            else
                WITH_WINDOWS(window_count, add_views(patches, s, &at, s->taps, windows));
        }
    }
}

INLINE void store_slice(global real *image, long height, long width, const patch *patches,
                        int slice, const tile *t, real alpha, real beta) {
    const int rows = SMALLER(t->rows * PATCH, height - t->row);
    NO_UNROLL for (int y = 0; y < rows; y++) {
        NO_UNROLL for (int x = 0; x < t->columns; x++) {
            const patch *p = patches + y / PATCH * t->columns + x;
            const real *values = (const real *)p->sum[slice] + y % PATCH * PATCH;
            const long column = t->column + x * PATCH;
            BLEND_VECTOR(PATCH, image + (t->row + y) * width + column, alpha, values, beta,
                         width - column);
        }
    }
}

/* `density` bounds the bins that one pixel's length covers, and `max_taps` the bins that a pixel
 * meets. The host picks a `side` for which the stage is large enough. */
kernel void planar_adjoint_tiles(global const real *projections, global real *volume,
                                 global const rd_planar_view_group *views, long view_count,
                                 long bins, long depth, long height, long width, long first_slice,
                                 int side, real density, int max_taps, real alpha, real beta) {
    patch patches[RD_PLANAR_TILE * RD_PLANAR_TILE / (PATCH * PATCH)];
    stage s;
    tile t = {.column = get_global_id(0) * side, .row = get_global_id(1) * side};
    const long slice = first_slice + get_global_id(2) * SLICES;
    const int slices = SMALLER(SLICES, depth - slice);
    t.columns = (SMALLER(side, width - t.column) + PATCH - 1) / PATCH;
    t.rows = (SMALLER(side, height - t.row) + PATCH - 1) / PATCH;
    t.middle_x = t.column + 0.5 * (t.columns * PATCH - 1);
    t.middle_y = t.row + 0.5 * (t.rows * PATCH - 1);
    t.reach = density * SQRT_HALF * side + 0.5 * max_taps;
    /* In sixteenths, so that sums with it are exact. */
    const real patch_reach = (real)(int)(density * SQRT_HALF * (PATCH - 1) * 16 + 1.5) / 16;

    NO_UNROLL for (int n = 0; n < t.rows * t.columns; n++)
        EACH_SLICE(i) EACH_VECTOR(j) patches[n].sum[i][j] = 0;
    NO_UNROLL for (long first = 0; first < view_count; first += VIEWS, views++) {
        s.count = SMALLER(VIEWS, view_count - first);
        aim_stage(&s, views, &t, max_taps);
        fill_stage(&s, &t, projections + (first * depth + slice) * bins, bins, depth * bins,
                   slices);
        add_stage(patches, &s, &t, patch_reach);
    }
    NO_UNROLL for (int i = 0; i < slices; i++) store_slice(
        volume + (slice + i) * height * width, height, width, patches, i, &t, alpha, beta);
}
