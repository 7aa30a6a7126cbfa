/* Each lane of a vector follows one ray, so a bundle of neighbouring rays crosses a short run of
 * each row, from which the lanes pick their pixels. Rays that run nearer to the horizontal go
 * through a transposed copy of the image in the same way; a "line" is a row of either copy. */
#define PICK_SPACE global
#include "kernels/planar/cpu/common.h"

#ifndef STRETCH
#define STRETCH (SLICES == 1 ? 64 : 32) /* the lines that share one position in double */
#endif
#define MARGIN RD_PLANAR_OVERREAD
#define BLOCK RD_PLANAR_BLOCK
/* The rays of a view turn from one copy to the other twice at most. */
#define MAX_BUNDLES (RD_PLANAR_FAN_VIEWS * (RD_PLANAR_FAN_BINS / LANES + 2))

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
    global real *out;
    int rays;
} bundle;

/* A bundle's way over STRETCH lines. In line i, its rays have their first taps at
 * offset[i] + position[i] + gap + from_middle[i] * spread. */
typedef struct {
    int offset[STRETCH] __attribute__((aligned(64)));
    real position[STRETCH] __attribute__((aligned(128)));
    vreal gap, spread, depth, depth_slope; /* the depths are those at the crossings */
    global const real *samples;
    int lines, taps, lowest, highest; /* the last two: the offsets of the zeros beside a line */
} stretch;

INLINE sheet sheet_of(global real *packed, long group, long group_size, long2 starts,
                      long2 pitches, long height, long width, int transposed) {
    return (sheet){packed + group * group_size + (transposed ? starts.y : starts.x) + MARGIN,
                   transposed ? width : height, transposed ? height : width,
                   transposed ? pitches.y : pitches.x};
}

INLINE void load_block(real16 block[BLOCK], global const real *image, long height, long width,
                       long row, long column) {
    if (row + BLOCK <= height && column + BLOCK <= width) {
        UNROLL for (int y = 0; y < BLOCK; y++) block[y] =
            *(global const unaligned_real16 *)(image + (row + y) * width + column);
        return;
    }
    NO_UNROLL for (int y = 0; y < BLOCK; y++) {
        block[y] = 0;
        NO_UNROLL for (int x = 0; row + y < height && x < SMALLER(BLOCK, width - column); x++)(
            (real *)&block[y])[x] = image[(row + y) * width + column + x];
    }
}

INLINE void transpose(real16 block[BLOCK]) {
    UNROLL for (int pass = 0; pass < 4; pass++) {
        real16 next[BLOCK];
        UNROLL for (int i = 0; i < BLOCK / 2; i++) {
            next[i] = (real16)(block[2 * i].even, block[2 * i + 1].even);
            next[i + BLOCK / 2] = (real16)(block[2 * i].odd, block[2 * i + 1].odd);
        }
        UNROLL for (int i = 0; i < BLOCK; i++) block[i] = next[i];
    }
}

/* A work-item fills BLOCK lines of one slice. Slices past the last repeat it. */
kernel void planar_pack(global const real *volume, global real *packed, long depth, long height,
                        long width, long first_slice, long group_size, long2 starts, long2 pitches,
                        int first_copy) {
    const long slice = get_global_id(2), first = get_global_id(0) * BLOCK;
    const int transposed = first_copy + get_global_id(1);
    const sheet to =
        sheet_of(packed, slice / SLICES, group_size, starts, pitches, height, width, transposed);
    if (first >= to.lines)
        return;
    global const real *image = volume + SMALLER(first_slice + slice, depth - 1) * height * width;
    global real *out = to.samples + (first * SLICES + slice % SLICES) * to.pitch;
    const int lines = SMALLER(BLOCK, to.lines - first);
    const bool is_last = first + lines == to.lines && slice % SLICES == SLICES - 1;
    NO_UNROLL for (long i = -MARGIN; i < to.pitch - MARGIN; i += BLOCK) {
        real16 block[BLOCK];
        if (i < 0 || i >= to.length) {
            UNROLL for (int y = 0; y < BLOCK; y++) block[y] = 0;
        } else if (transposed) {
            load_block(block, image, height, width, i, first);
            transpose(block);
        } else {
            load_block(block, image, height, width, first, i);
        }
        for (int y = 0; y < lines; y++)
            *(global real16 *)(out + y * SLICES * to.pitch + i) = block[y];
        if (i < 0 && is_last)
            *(global real16 *)(to.samples + to.lines * SLICES * to.pitch + i) = 0;
    }
}

INLINE bool is_transposed(double3 ray) {
    return ABS(ray.y) > ABS(ray.x);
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

/* Makes bundles of the rays of one view that go through the given copy, and returns their end. */
INLINE bundle *aim_view(bundle *b, global const rd_planar_view_group *views, long view,
                        long first_bin, long end_bin, int transposed, global real *row) {
    global const rd_planar_view_group *group = views + view / RD_PLANAR_VIEW_GROUP;
    const int v = view % RD_PLANAR_VIEW_GROUP;
    const double3 zero = (double3)(group->bin[0][v], group->bin[1][v], group->bin[2][v]);
    const double3 depth = (double3)(group->depth[0][v], group->depth[1][v], group->depth[2][v]);
    NO_UNROLL for (long bin = first_bin; bin < end_bin;) {
        const double3 ray = zero - (double)bin * depth;
        int rays = SMALLER(LANES, end_bin - bin);
        while (is_transposed(zero - (double)(bin + rays - 1) * depth) != is_transposed(ray))
            rays--;
        if (is_transposed(ray) == transposed) {
            b->rays = rays;
            b->out = row + bin;
            aim(b++, transposed ? ray.yxz : ray, transposed ? depth.yxz : depth);
        }
        bin += rays;
    }
    return b;
}

/* Returns how many samples of a line the taps are spread over, or 0 if they miss the image. */
INLINE real plan(stretch *s, const bundle *b, const sheet *from, long first_line) {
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

    /* A straight edge that no ray is to the left of, even if they meet at the source. */
    const real edge_before = SMALLER(gap_before, 0), edge_after = SMALLER(gap_after, 0);
    const real edge = (edge_before + edge_after) / 2;
    const real edge_slope = DIVERGENT ? (edge_after - edge_before) / STRETCH : 0;
    const double left = b->start + middle * b->slope + edge - lead_of(s->taps);
    const real slope = b->slope + edge_slope;
    const real extent = widest + s->taps + (real)1.01f;
    const real drift = STRETCH / 2 * ABS(slope) + 1;
    if (left + drift + extent < 0 || left - drift > from->length)
        return 0;

    const long anchor = (long)left;
    s->samples = from->samples + first_line * SLICES * from->pitch + anchor;
    s->lines = SMALLER(STRETCH, from->lines - first_line);
    s->lowest = LARGER(-1 - anchor, -(1 << 30));
    s->highest = SMALLER(from->length - anchor, 1 << 30);
    s->gap = b->gap * depth - edge;
    s->spread = b->gap * depth_slope - edge_slope;
    s->depth = depth * (1 + b->gap * b->depth_along);
    s->depth_slope = depth_slope * (1 + b->gap * b->depth_along);
    UNROLL for (int i = 0; i < STRETCH; i += 16) {
        const real16 line =
            (real16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + (i - STRETCH / 2);
        const real16 offset = FLOOR(line * slope + (real)(left - anchor));
        *(real16 *)(s->position + i) = (line * slope - offset) + (real)(left - anchor);
        int16 whole = CONVERT(int16, offset);
        if (windows_for(extent) != ANYWHERE) /* a window off the image reads only zeros */
            whole = SMALLER(LARGER(whole, (int16)(s->lowest + 1 - MARGIN)), (int16)s->highest);
        *(int16 *)(s->offset + i) = whole;
    }
    return extent;
}

INLINE vindex keep_beside_line(vindex index, const stretch *s, int line, int windows) {
    if (windows != ANYWHERE)
        return index;
    const vindex lowest = s->lowest - s->offset[line], highest = s->highest - s->offset[line];
    return SMALLER(LARGER(index, lowest), highest);
}

INLINE void follow(bundle *b, const stretch *s, long pitch, int taps, int windows) {
    vreal sum[SLICES][2];
    EACH_SLICE(i) sum[i][0] = sum[i][1] = 0;
    global const real *line = s->samples;
    vreal from_middle = -STRETCH / 2;
    NO_UNROLL for (int n = 0; n < s->lines; n++, line += SLICES * pitch, from_middle += 1) {
        const vreal position =
            (DIVERGENT ? s->gap + from_middle * s->spread : s->gap) + s->position[n];
        const vindex first = whole_part(position);
        const vreal fraction = fractional_part(position);
        for (int k = 0; k < taps; k++) {
            const vindex index = keep_beside_line(first + k, s, n, windows);
            const vreal miss = (k - lead_of(taps)) - fraction;
            vreal weight;
            if (WEIGHTS == JOSEPH) {
                weight = k == 0 ? 1 - fraction : fraction;
            } else if (DIVERGENT) {
                const vreal depth = s->depth + from_middle * s->depth_slope + miss * b->depth_along;
                /* The depth may be 0 beside the image. */
                weight = positive_part(depth - b->major * ABS(miss)) / (depth * depth + FLT_MIN);
            } else {
                weight = positive_part(1 - b->major * ABS(miss));
            }
            EACH_SLICE(i)
            sum[i][WEIGHTS == JOSEPH ? k : 0] +=
                weight * pick(line + i * pitch + s->offset[n], index, windows);
        }
    }
    EACH_SLICE(i) b->sum[i] += sum[i][0] + sum[i][1];
}

INLINE void cross_sheet(bundle *bundles, const bundle *end, const sheet *from) {
    NO_UNROLL for (long line = 0; line < from->lines; line += STRETCH) {
        NO_UNROLL for (bundle *b = bundles; b < end; b++) {
            stretch s;
            const real extent = plan(&s, b, from, line);
            if (extent > 0)
                WITH_WINDOWS(windows_for(extent),
                             follow(b, &s, from->pitch, WEIGHTS == JOSEPH ? 2 : s.taps, windows));
        }
    }
}

/* A work-item takes a few neighbouring bins of `fan_views` views, whose rays share cache lines. */
kernel void planar_forward_bundles(global real *packed, global real *projections,
                                   global const rd_planar_view_group *views, long view_count,
                                   long bins, long depth, long height, long width, long first_slice,
                                   long group_size, long2 starts, long2 pitches, int fan_views,
                                   real alpha, real beta) {
    bundle bundles[MAX_BUNDLES];
    const long first_bin = get_global_id(0) * RD_PLANAR_FAN_BINS;
    const long end_bin = SMALLER(first_bin + RD_PLANAR_FAN_BINS, bins);
    const long first_view = get_global_id(1) * fan_views;
    const long end_view = SMALLER(first_view + fan_views, view_count);
    const long group = get_global_id(2), slice = first_slice + group * SLICES;
    const int slices = SMALLER(SLICES, depth - slice);
    NO_UNROLL for (int transposed = 0; transposed < 2; transposed++) {
        bundle *end = bundles;
        NO_UNROLL for (long view = first_view; view < end_view; view++) end =
            aim_view(end, views, view, first_bin, end_bin, transposed,
                     projections + (view * depth + slice) * bins);
        const sheet from =
            sheet_of(packed, group, group_size, starts, pitches, height, width, transposed);
        cross_sheet(bundles, end, &from);
        NO_UNROLL for (const bundle *b = bundles; b < end; b++) {
            NO_UNROLL for (int i = 0; i < slices; i++) {
                const vreal values = b->sum[i] * b->factor;
                BLEND_VECTOR(LANES, b->out + i * bins, alpha, (const real *)&values, beta, b->rays);
            }
        }
    }
}
