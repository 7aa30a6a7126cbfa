/* Each lane of a vector follows one ray, so a bundle of neighbouring rays crosses a short run of
 * each row, from which the lanes pick their pixels. Rays that run nearer to the horizontal go
 * through a transposed copy of the image in the same way; a "line" is a row of either copy. */
#define PICK_SPACE global
#include "kernels/planar/cpu/common.h"

#define STRETCH (SLICES == 1 ? 64 : 32) /* the lines that share one position in double */
#define MARGIN RD_PLANAR_OVERREAD
#define MAX_BUNDLES (RD_PLANAR_FAN_VIEWS * RD_PLANAR_FAN_BINS / LANES)
#define ALIGNMENT (32 / (int)sizeof(real)) /* loads that start at a multiple of it are faster */

/* One copy of SLICES slices, as [line][slice][pitch]. Each line starts with MARGIN zeros and ends
 * with zeros, and MARGIN more follow the last. */
typedef struct {
    global real *samples; /* at the first that is not margin */
    long lines, length, pitch;
} sheet;

typedef struct {
    vreal sum[SLICES];
    vreal gap;   /* from the first ray along a line, where that ray's depth is 1 */
    vreal major; /* m */
    vreal factor;
    double start, slope;             /* where the first ray crosses line 0, and its step */
    double depth_start, depth_slope; /* its depth there */
    real last_gap, depth_along;      /* the depth's step within a line */
    double half_width;               /* of the PIXEL weights along a line, where the depth is 1 */
    long view, bin;
    int rays;
} bundle;

/* A bundle's way over STRETCH lines. In line i, its rays have their first taps at
 * offset[i] + position[i] + gap + i * spread. */
typedef struct {
    INDEX offset[STRETCH] __attribute__((aligned(64))),
        position[STRETCH] __attribute__((aligned(64)));
    vfixed gap, spread;
    vreal depth, depth_slope; /* where the rays cross the first line, and its step */
    global const real *samples;
    int lines, taps, windows;
    INDEX lowest, highest; /* the offsets of the zeros beside a line */
} stretch;

INLINE sheet sheet_of(global real *packed, long group, long group_size, long2 starts, long2 pitches,
                      long height, long width, int transposed) {
    return (sheet){packed + group * group_size + (transposed ? starts.y : starts.x) + MARGIN,
                   transposed ? width : height, transposed ? height : width,
                   transposed ? pitches.y : pitches.x};
}

/* A work-item fills BLOCK lines of one slice. Slices past the last repeat it: that is how the
 * copies of a folded slice come about, each with its own map. */
kernel void planar_pack(global const real *volume, global real *packed, long depth, long height,
                        long width, long first_slice, long group_size, long2 starts, long2 pitches,
                        int first_copy, int4 maps) {
    const long slice = get_global_id(2), first = get_global_id(0) * BLOCK;
    const int transposed = first_copy + get_global_id(1);
    const sheet to =
        sheet_of(packed, slice / SLICES, group_size, starts, pitches, height, width, transposed);
    if (first >= to.lines)
        return;
    global const real *image = volume + SMALLER(first_slice + slice, depth - 1) * height * width;
    global real *out = to.samples + (first * SLICES + slice % SLICES) * to.pitch;
    const int map = ((int *)&maps)[slice % SLICES] ^ (transposed ? RD_PLANAR_TRANSPOSE : 0);
    const int lines = SMALLER(BLOCK, to.lines - first);
    const bool is_last = first + lines == to.lines && slice % SLICES == SLICES - 1;
    NO_UNROLL for (long i = -MARGIN; i < to.pitch - MARGIN; i += BLOCK) {
        real16 block[BLOCK];
        if (i < 0 || i >= to.length) {
            UNROLL for (int y = 0; y < BLOCK; y++) block[y] = 0;
        } else {
            load_mapped(block, image, height, width, map, first, i);
        }
        for (int y = 0; y < lines; y++)
            *(global real16 *)(out + y * SLICES * to.pitch + i) = block[y];
        if (i < 0 && is_last)
            *(global real16 *)(to.samples + to.lines * SLICES * to.pitch + i) = 0;
    }
}

/* `ray` and `depth` have the axis along the lines first. Spare lanes repeat the last ray. */
INLINE void aim(bundle *b, double3 ray, double3 depth) {
    const vreal lane = SMALLER(LANE_NUMBERS, (vreal)(b->rays - 1));
    const vreal along = (real)ray.x - lane * (real)depth.x;
    const vreal across = (real)ray.y - lane * (real)depth.y;
    const vreal step = 1 / along;
    const double first_step = 1 / ray.x;
    EACH_SLICE(i) b->sum[i] = 0;
    b->gap = lane * step;
    b->last_gap = ((real *)&b->gap)[LANES - 1];
    b->major = ABS(along);
    b->factor = sqrt(along * along + across * across) * (WEIGHTS == JOSEPH ? ABS(step) : 1);
    b->start = -ray.z * first_step;
    b->slope = -ray.y * first_step;
    b->depth_start = depth.x * b->start + depth.z;
    b->depth_slope = depth.x * b->slope + depth.y;
    b->depth_along = depth.x;
    if (WEIGHTS == PIXEL)
        b->half_width = 1 / (ABS(ray.x) - LANES * ABS(depth.x));
}

/* Makes a bundle of those of a few rays that go through the given copy, if there are any. They
 * open by less than a right angle, so these lie side by side. */
OUT_OF_LINE bool aim_rays(bundle *b, global const rd_planar_view_group *views, long view,
                          long first, long last, int transposed) {
    const planar_view v = load_view(views, view);
    const double3 zero = v.bin, depth = v.depth;
#define BELONGS(bin) (is_transposed(zero - (double)(bin)*depth) == transposed)
    if (!BELONGS(first) && !BELONGS(last))
        return false;
    while (!BELONGS(first))
        first++;
    while (!BELONGS(last))
        last--;
    const double3 ray = zero - (double)first * depth;
    b->rays = last - first + 1;
    b->view = view;
    b->bin = first;
    aim(b, transposed ? ray.yxz : ray, transposed ? depth.yxz : depth);
    return true;
}

/* The `windows` of `pick` for indices below `extent`. */
INLINE int windows_for(real extent) {
    if (PERMUTE_BITS == 0 || extent > MAX_WINDOWS * LANES)
        return ANYWHERE;
    return extent <= LANES ? 1 : extent <= 2 * LANES ? 2 : MAX_WINDOWS;
}

/* Follows an edge that is at `middle` in the middle line. */
INLINE void place_windows(stretch *s, double middle, double slope, real extent) {
    s->windows = windows_for(extent);
    const INDEX mask = extent + ALIGNMENT - 1 <= s->windows * LANES ? -ALIGNMENT : -1;
    /* A window that is off the image reads only zeros. */
    const vindex lowest = s->windows == ANYWHERE ? -STRETCH : s->lowest + 1 - MARGIN;
    const vindex highest = s->windows == ANYWHERE ? STRETCH : s->highest;
    UNROLL for (int i = 0; i < STRETCH; i += LANES) {
        const vfixed edge =
            TO_INDEX((middle + (i - STRETCH / 2) * slope) * FIXED_ONE +
                     CONVERT(RD_JOIN(double, LANES), LANE_NUMBERS) * (slope * FIXED_ONE));
        *(vindex *)(s->offset + i) = SMALLER(LARGER(whole_part(edge) & mask, lowest), highest);
        *(vfixed *)(s->position + i) = edge & ~(mask * FIXED_ONE);
    }
}

/* Returns false if the rays miss the image in these lines. */
INLINE bool plan(stretch *s, const bundle *b, const sheet *from, long first_line) {
    const double middle = first_line + STRETCH / 2;
    const real depth = DIVERGENT ? b->depth_start + middle * b->depth_slope : 1;
    const real depth_slope = DIVERGENT ? b->depth_slope : 0;
    const real gap_before = b->last_gap * (depth - STRETCH / 2 * depth_slope);
    const real gap_after = b->last_gap * (depth + STRETCH / 2 * depth_slope);
    const real widest = LARGER(ABS(gap_before), ABS(gap_after));
    s->taps = 2;
    if (WEIGHTS == PIXEL) {
        const real deepest = depth + STRETCH / 2 * ABS(depth_slope) + widest * ABS(b->depth_along);
        s->taps = LARGER(taps_for(b->half_width * deepest), 2);
    }

    /* A straight edge that every ray is to the right of, even if they meet at the source. */
    const real clearance = (real)0x1p-6f;
    const real edge_before = SMALLER(gap_before, 0), edge_after = SMALLER(gap_after, 0);
    const real edge = (edge_before + edge_after) / 2 - clearance;
    const real edge_slope = DIVERGENT ? (edge_after - edge_before) / STRETCH : 0;
    const double left = b->start + middle * b->slope + edge - lead_of(s->taps);
    const double slope = b->slope + edge_slope;
    const real extent = widest + s->taps + 2 * clearance;
    const double drift = STRETCH / 2 * ABS(slope) + 1;
    if (left + drift + extent < 0 || left - drift > from->length)
        return false;

    const long anchor = (long)left & -ALIGNMENT;
    s->samples = from->samples + first_line * SLICES * from->pitch + anchor;
    s->lines = SMALLER(STRETCH, from->lines - first_line);
    s->lowest = LARGER(-1 - anchor, -(1 << 30));
    s->highest = SMALLER(from->length - anchor, 1 << 30);
    s->spread = DIVERGENT ? to_fixed(b->gap * depth_slope - edge_slope) : 0;
    s->gap = to_fixed(b->gap * depth - edge) - STRETCH / 2 * s->spread;
    s->depth = (depth - STRETCH / 2 * depth_slope) * (1 + b->gap * b->depth_along);
    s->depth_slope = depth_slope * (1 + b->gap * b->depth_along);
    place_windows(s, left - anchor, slope, extent);
    return true;
}

/* The rays of a bundle in one line. */
typedef struct {
    global const real *window;
    vindex first_tap, lowest, highest;
    vreal past, depth; /* `past` is 1 plus the fraction of the position */
} crossing;

/* The weight of the pixel at `past` = `peak`. `side` is the sign of past - peak, if known. */
INLINE vreal weight_of(const bundle *b, crossing c, real peak, int side) {
    if (WEIGHTS == JOSEPH)
        return side > 0 ? 2 - c.past : c.past - 1;
    if (!DIVERGENT && side != 0)
        return positive_part((1 + side * peak * b->major) - (real)side * b->major * c.past);
    const vreal miss = side == 0 ? ABS(c.past - peak) : (real)side * (c.past - peak);
    if (!DIVERGENT)
        return positive_part(1 - b->major * miss);
    const vreal depth = c.depth - (c.past - peak) * b->depth_along; /* may be 0 beside the image */
    return positive_part(depth - b->major * miss) / (depth * depth + FLT_MIN);
}

INLINE vreal pixels_at(crossing c, long slice_offset, int tap, int windows) {
    vindex index = c.first_tap + tap;
    if (windows == ANYWHERE)
        index = SMALLER(LARGER(index, c.lowest), c.highest);
    return pick(c.window + slice_offset, index, windows);
}

INLINE void add_tap(vreal sum[SLICES], crossing c, long pitch, int tap, vreal weight, int windows) {
    EACH_SLICE(i) sum[i] += weight * pixels_at(c, i * pitch, tap, windows);
}

/* Joseph's two taps with one multiplication, which leaves more room for the permutes. */
INLINE void add_interpolated(vreal left[SLICES], vreal rise[SLICES], crossing c, long pitch,
                             int windows) {
    EACH_SLICE(i) {
        const vreal first = pixels_at(c, i * pitch, 0, windows);
        left[i] += first;
        rise[i] += (c.past - 1) * (pixels_at(c, i * pitch, 1, windows) - first);
    }
}

INLINE void follow(bundle *restrict b, const stretch *restrict s, long pitch, int taps,
                   int windows) {
    vreal left[SLICES], right[SLICES];
    EACH_SLICE(i) left[i] = right[i] = 0;
    const real peak = 1 - lead_of(taps);
    global const real *line = s->samples;
    vfixed gap = s->gap;
    vreal steps = 0;
    NO_UNROLL for (long n = 0; n < s->lines; n++, line += SLICES * pitch, steps += 1) {
        const vfixed position = gap + s->position[n];
        const crossing c = {line + s->offset[n],         whole_part(position),
                            s->lowest - s->offset[n],    s->highest - s->offset[n],
                            one_plus_fraction(position), s->depth + steps * s->depth_slope};
        if (WEIGHTS == JOSEPH ? SLICES > 1 : false) {
            add_interpolated(left, right, c, pitch, windows);
        } else {
            add_tap(left, c, pitch, 0, weight_of(b, c, peak, 1), windows);
            NO_UNROLL for (int k = 1; k < taps - 1; k++)
                add_tap(left, c, pitch, k, weight_of(b, c, peak + k, 0), windows);
            add_tap(right, c, pitch, taps - 1, weight_of(b, c, peak + taps - 1, -1), windows);
        }
        if (DIVERGENT)
            gap += s->spread;
    }
    EACH_SLICE(i) b->sum[i] += left[i] + right[i];
}

/* Each case is built with its own constants. */
INLINE void follow_any(bundle *b, const stretch *s, long pitch) {
    const int taps = WEIGHTS == JOSEPH ? 2 : s->taps;
    if (PERMUTE_BITS == 0 || s->windows == ANYWHERE)
        follow(b, s, pitch, taps, ANYWHERE);
    else if (s->windows == 1)
        follow(b, s, pitch, taps, 1);
    else if (s->windows == MAX_WINDOWS)
        follow(b, s, pitch, taps, MAX_WINDOWS);
    else if (taps == 3)
        follow(b, s, pitch, 3, 2);
    else
        follow(b, s, pitch, taps, 2);
}

OUT_OF_LINE void cross_sheet(bundle *bundles, const bundle *end, sheet from) {
    NO_UNROLL for (long line = 0; line < from.lines; line += STRETCH) {
        NO_UNROLL for (bundle *b = bundles; b < end; b++) {
            stretch s;
            if (plan(&s, b, &from, line))
                follow_any(b, &s, from.pitch);
        }
    }
}

OUT_OF_LINE void store_bundle(const bundle *b, const sinograms *to, real alpha, real beta) {
    NO_UNROLL for (int i = 0; i < SLICES; i++) {
        global real *row = row_of(to, b->view, i);
        const vreal values = b->sum[i] * b->factor;
        if (row)
            BLEND_VECTOR(LANES, row + b->bin, alpha, (const real *)&values, beta, b->rays);
    }
}

/* A work-item takes a few neighbouring bins of `fan_views` views, whose rays share cache lines. */
kernel void planar_forward_bundles(global real *packed, global real *projections,
                                   global const rd_planar_view_group *views,
                                   global const int *members, long view_count, long bins,
                                   long depth, long height, long width, long first_slice,
                                   long group_size, long2 starts, long2 pitches, int fan_views,
                                   real alpha, real beta) {
    bundle bundles[MAX_BUNDLES];
    const long first_bin = get_global_id(0) * RD_PLANAR_FAN_BINS;
    const long end_bin = SMALLER(first_bin + RD_PLANAR_FAN_BINS, bins);
    const long first_view = get_global_id(1) * fan_views;
    const long end_view = SMALLER(first_view + fan_views, view_count);
    const long group = get_global_id(2);
    const sinograms to = {projections, members, bins, depth, first_slice + group * SLICES};
    NO_UNROLL for (int transposed = 0; transposed < 2; transposed++) {
        bundle *end = bundles;
        NO_UNROLL for (long bin = first_bin; bin < end_bin; bin += LANES)
            NO_UNROLL for (long view = first_view; view < end_view; view++) end +=
            aim_rays(end, views, view, bin, SMALLER(bin + LANES, bins) - 1, transposed);
        cross_sheet(
            bundles, end,
            sheet_of(packed, group, group_size, starts, pitches, height, width, transposed));
        NO_UNROLL for (const bundle *b = bundles; b < end; b++) store_bundle(b, &to, alpha, beta);
    }
}
