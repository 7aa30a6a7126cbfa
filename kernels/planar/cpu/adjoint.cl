/* A work-item sums all views into a tile of pixels. For each group of views it copies the bins
 * that the tile meets to a stage, scaled and with zeros off the detector. A patch of the tile then
 * meets so few of them that they fit in registers, from which each pixel picks its own.
 * The option WINDOWS says how many registers that takes. */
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
/* The stage's rows for one view. Joseph's weights in a fan need each bin's m after the slices. The
 * other weights interpolate, so each slice has rows A and B, for A + (1 + fraction) B. */
#define ROWS (WEIGHTS == JOSEPH ? SLICES + DIVERGENT : 2 * SLICES)
#define ROW(bins, row) ((bins) + (row)*RD_PLANAR_STAGE)

typedef union {
    double16 all;
    double of[VIEWS];
} doubles;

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
    vreal bins[VIEWS][ROWS][RD_PLANAR_STAGE / LANES];
    /* From the middle of a patch to its pixels: in position, or for a fan in depth. */
    union {
        vfixed position;
        vreal depth;
    } step[VIEWS][VECTORS];
    view_group views;
    doubles first_bin;
    reals normal_x, normal_y; /* of the ray of the first bin */
    reals depth_x, depth_y, major;
    reals falling, rising; /* for parallel rays: the outer taps' weights where `past` is 0 */
    int count, taps;
} stage;

/* Where a patch lands. Its middle has its first tap at bins[offset + position]. */
typedef struct {
    reals position, normal_x, normal_y, depth;
    ints offset;
    union {
        RD_JOIN(INDEX, 16) all;
        INDEX of[VIEWS];
    } fixed; /* `position` once more */
} landing;

OUT_OF_LINE void aim_stage(stage *s, global const rd_planar_view_group *views, const tile *t,
                           int max_taps) {
    const view_group g = s->views = load_view_group(views);
    const double16 depth = DIVERGENT ? evaluate(g.depth, t->middle_x, t->middle_y) : 1;
    s->first_bin.all = FLOOR(evaluate(g.bin, t->middle_x, t->middle_y) / depth - t->reach);
    s->normal_x.all = TO_REAL16(g.bin[0] - s->first_bin.all * g.depth[0]);
    s->normal_y.all = TO_REAL16(g.bin[1] - s->first_bin.all * g.depth[1]);
    s->depth_x.all = TO_REAL16(g.depth[0]);
    s->depth_y.all = TO_REAL16(g.depth[1]);
    s->major.all = major_of(s->normal_x.all, s->normal_y.all);
    s->taps = taps_in(&g, t->column, t->row, t->columns * PATCH, t->rows * PATCH, max_taps);
    s->falling.all = s->major.all + (1 - lead_of(s->taps));
    s->rising.all = s->major.all - (s->taps - lead_of(s->taps));
}

OUT_OF_LINE vreal load_end_bins(global const real *row, long first, long bins) {
    vreal padded = 0;
    const long end = SMALLER(first + LANES, bins);
    NO_UNROLL for (long bin = LARGER(first, 0); bin < end; bin++)((real *)&padded)[bin - first] =
        row[bin];
    return padded;
}

INLINE vreal load_bins(global const real *row, long first, long bins) {
    if (first >= 0 && first + LANES <= bins)
        return *(global const unaligned_vreal *)(row + first);
    return load_end_bins(row, first, bins);
}

/* The part of the weight that depends on the bin alone. */
INLINE vreal bin_factor(vreal normal_x, vreal normal_y, vreal major) {
    if (WEIGHTS == FBP)
        return 1;
    const vreal norm = sqrt(normal_x * normal_x + normal_y * normal_y);
    return WEIGHTS == JOSEPH ? norm / (major * major) : norm;
}

/* (x, y) . (the offsets of vector j's pixels from the middle of the patch) */
INLINE vreal over_patch(real x, real y, int j) {
    const vreal row = FLOOR(LANE_NUMBERS / PATCH);
    const real middle = (real)0.5f * (PATCH - 1);
    return x * (LANE_NUMBERS - PATCH * row - middle) + y * (row + (j * LANES / PATCH - middle));
}

INLINE void prepare_interpolation(real *rows, int vectors) {
    NO_UNROLL for (int i = 0; i < vectors * LANES; i += LANES) {
        const vreal value = *(const vreal *)(rows + i);
        const vreal slope = *(const unaligned_vreal *)(rows + i + 1) - value;
        *(vreal *)(rows + i) = value - slope;
        *(vreal *)(ROW(rows, SLICES) + i) = slope;
    }
}

OUT_OF_LINE void fill_stage(stage *s, const tile *t, const sinograms *from, long first_view) {
    const int vectors = ((int)(2 * t->reach) + 2 + LANES - 1) / LANES;
    NO_UNROLL for (int v = 0; v < s->count; v++) {
        const long first = (long)s->first_bin.of[v];
        global const real *rows[SLICES];
        EACH_SLICE(k) rows[k] = row_of(from, first_view + v, k);
        vreal factor = bin_factor(s->normal_x.of[v], s->normal_y.of[v], s->major.of[v]);
        NO_UNROLL for (int i = 0; i < vectors; i++) {
            if (WEIGHTS != FBP && DIVERGENT) {
                const vreal bin = LANE_NUMBERS + (real)(i * LANES);
                const vreal x = s->normal_x.of[v] - bin * s->depth_x.of[v];
                const vreal y = s->normal_y.of[v] - bin * s->depth_y.of[v];
                const vreal major = LARGER(ABS(x), ABS(y));
                factor = bin_factor(x, y, major);
                if (WEIGHTS == JOSEPH)
                    s->bins[v][ROWS - 1][i] = major;
            }
            EACH_SLICE(k)
            s->bins[v][k][i] =
                rows[k] ? factor * load_bins(rows[k], first + i * LANES, from->bins) : 0;
        }
        EACH_VECTOR(j) {
            if (DIVERGENT)
                s->step[v][j].depth = over_patch(s->depth_x.of[v], s->depth_y.of[v], j);
            else
                s->step[v][j].position =
                    to_fixed(over_patch(s->normal_x.of[v], s->normal_y.of[v], j));
        }
    }
    NO_UNROLL for (int v = 0; WEIGHTS != JOSEPH && v < s->count; v++)
        NO_UNROLL for (int k = 0; k < SLICES; k++)
            prepare_interpolation((real *)s->bins[v][k], vectors);
}

INLINE void land(landing *at, const stage *s, double x, double y, real reach) {
    double16 bin = evaluate(s->views.bin, x, y);
    if (DIVERGENT) {
        const double16 depth = evaluate(s->views.depth, x, y);
        bin /= depth;
        at->depth.all = TO_REAL16(depth);
    }
    const double16 lowest = bin - s->first_bin.all - (double)(lead_of(s->taps) + reach);
    const double16 offset = FLOOR(lowest);
    at->offset.all = CONVERT(int16, offset);
    const real16 position = (TO_REAL16(lowest - offset) + reach) * FIXED_ONE;
    if (DIVERGENT) {
        const real16 staged = TO_REAL16(bin - s->first_bin.all);
        at->position.all = position;
        at->normal_x.all = (s->normal_x.all - staged * s->depth_x.all) * FIXED_ONE;
        at->normal_y.all = (s->normal_y.all - staged * s->depth_y.all) * FIXED_ONE;
    } else {
        at->fixed.all = CONVERT(RD_JOIN(INDEX, 16), position);
    }
}

/* A vector of pixels in one view. */
typedef struct {
    vindex first_tap;
    vreal past, depth, nearness; /* `past` is 1 plus the fraction of the position */
} pixels;

INLINE pixels locate(const stage *s, const landing *at, int v, int j) {
    pixels p = {.depth = 1, .nearness = 1};
    vfixed position;
    if (DIVERGENT) {
        p.depth = s->step[v][j].depth + at->depth.of[v];
        p.nearness = 1 / p.depth;
        position = TO_INDEX(over_patch(at->normal_x.of[v], at->normal_y.of[v], j) * p.nearness +
                            at->position.of[v]);
    } else {
        position = s->step[v][j].position + at->fixed.of[v];
    }
    p.first_tap = whole_part(position);
    p.past = one_plus_fraction(position);
    return p;
}

INLINE void add_interpolated(patch *to, int j, const real *bins, pixels p) {
    const vreal factor = WEIGHTS == FBP ? p.nearness * p.nearness : p.nearness;
    EACH_SLICE(i) {
        const vreal value = pick(ROW(bins, i), p.first_tap, WINDOWS) +
                            p.past * pick(ROW(bins, SLICES + i), p.first_tap, WINDOWS);
        to->sum[i][j] += factor * value;
    }
}

/* Joseph's weights for the bin at `past` = `peak`. `side` is the sign of past - peak, if known. */
INLINE void add_tap(patch *to, int j, const real *bins, pixels p, const stage *s, int v, real peak,
                    int side) {
    vreal weight;
    if (side == 0 || DIVERGENT) {
        const vreal miss = side == 0 ? ABS(p.past - peak) : (real)side * (p.past - peak);
        const vreal major =
            DIVERGENT ? pick(ROW(bins, SLICES), p.first_tap, WINDOWS) : s->major.of[v];
        weight = positive_part(major - p.depth * miss);
    } else {
        weight = positive_part(side > 0 ? s->falling.of[v] - p.past : s->rising.of[v] + p.past);
    }
    EACH_SLICE(i) to->sum[i][j] += weight * pick(ROW(bins, i), p.first_tap, WINDOWS);
}

INLINE void add_views(patch *total, const stage *s, const landing *at, bool has_two_taps) {
    patch sums;
    EACH_SLICE(i) EACH_VECTOR(j) sums.sum[i][j] = 0;
    NO_UNROLL for (long v = 0; v < s->count; v++) {
        const real *bins = (const real *)s->bins[v] + at->offset.of[v];
        EACH_VECTOR(j) {
            const pixels p = locate(s, at, v, j);
            if (WEIGHTS != JOSEPH) {
                add_interpolated(&sums, j, bins, p);
                continue;
            }
            const int last = has_two_taps ? 1 : s->taps - 1;
            const real peak = 1 - lead_of(last + 1);
            add_tap(&sums, j, bins, p, s, v, peak, 1);
            NO_UNROLL for (int k = 1; k < last; k++)
                add_tap(&sums, j, bins + k, p, s, v, peak + k, 0);
            add_tap(&sums, j, bins + last, p, s, v, peak + last, -1);
        }
    }
    EACH_SLICE(i) EACH_VECTOR(j) total->sum[i][j] += sums.sum[i][j];
}

OUT_OF_LINE void add_stage(patch *restrict patches, const stage *restrict s, const tile *restrict t,
                           real patch_reach) {
    const double middle = 0.5 * (PATCH - 1);
    NO_UNROLL for (int y = 0; y < t->rows; y++) {
        landing row[RD_PLANAR_TILE / PATCH];
        NO_UNROLL for (int x = 0; x < t->columns; x++) land(
            row + x, s, t->column + x * PATCH + middle, t->row + y * PATCH + middle, patch_reach);
        NO_UNROLL for (int x = 0; x < t->columns; x++, patches++) {
            if (WEIGHTS != JOSEPH || s->taps == 2)
                add_views(patches, s, row + x, true);
            else
                add_views(patches, s, row + x, false);
        }
    }
}

OUT_OF_LINE void store_slice(global real *image, long height, long width, const patch *patches,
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
kernel void planar_adjoint_tiles(global real *projections, global real *volume,
                                 global const rd_planar_view_group *views,
                                 global const int *members, long view_count, long bins, long depth,
                                 long height, long width, long first_slice, int side, real density,
                                 int max_taps, real alpha, real beta) {
    patch patches[RD_PLANAR_TILE * RD_PLANAR_TILE / (PATCH * PATCH)];
    stage s;
    tile t = {.column = get_global_id(0) * side, .row = get_global_id(1) * side};
    const sinograms from = {projections, members, bins, depth,
                            first_slice + get_global_id(2) * SLICES};
    t.columns = (SMALLER(side, width - t.column) + PATCH - 1) / PATCH;
    t.rows = (SMALLER(side, height - t.row) + PATCH - 1) / PATCH;
    t.middle_x = t.column + 0.5 * (t.columns * PATCH - 1);
    t.middle_y = t.row + 0.5 * (t.rows * PATCH - 1);
    t.reach = density * SQRT_HALF * side + 0.5 * max_taps;
    /* In sixteenths, so that sums with it are exact. */
    const real patch_reach = (real)(int)(density * SQRT_HALF * (PATCH - 1) * 16 + 1.5) / 16;

    NO_UNROLL for (int n = 0; n < t.rows * t.columns; n++) EACH_SLICE(i) EACH_VECTOR(j) patches[n]
        .sum[i][j] = 0;
    NO_UNROLL for (long first = 0; first < view_count; first += VIEWS, views++) {
        s.count = SMALLER(VIEWS, view_count - first);
        aim_stage(&s, views, &t, max_taps);
        fill_stage(&s, &t, &from, first);
        add_stage(patches, &s, &t, patch_reach);
    }
    const long slice = members ? 0 : from.slice;
    const int slices = members ? SLICES : SMALLER(SLICES, depth - slice);
    NO_UNROLL for (int i = 0; i < slices; i++) store_slice(
        volume + (slice + i) * height * width, height, width, patches, i, &t, alpha, beta);
}

#if SLICES > 1
/* Turns the copies of a folded slice back, and adds them up. A work-item does BLOCK rows. */
kernel void planar_unfold(global const real *copies, global real *volume, long side, long slice,
                          int4 maps, real alpha, real beta) {
    const long row = get_global_id(0) * BLOCK;
    global real *out = volume + (slice * side + row) * side;
    NO_UNROLL for (long column = 0; column < side; column += BLOCK) {
        real16 sum[BLOCK] = {0}, block[BLOCK];
        NO_UNROLL for (int i = 0; i < SLICES; i++) {
            load_mapped(block, copies + i * side * side, side, side, inverse_of(((int *)&maps)[i]),
                        row, column);
            UNROLL for (int y = 0; y < BLOCK; y++) sum[y] += block[y];
        }
        NO_UNROLL for (int y = 0; y < SMALLER(BLOCK, side - row); y++) BLEND_VECTOR(
            16, out + y * side + column, alpha, (const real *)(sum + y), beta, side - column);
    }
}
#endif
