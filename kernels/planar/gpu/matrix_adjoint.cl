/* Backprojection on the matrix units. A patch of 4 x 4 pixels meets about 8 bins of a view. So one
 * product of a 16 x 16 matrix of weights with 16 x 8 samples adds two views to the patch in 8
 * slices. Near a fan's source a patch meets up to 16, and takes a second round. Build options:
 *   DIVERGENT  1 for fan beam
 *   WINDOW     the bins of a view that a tile can meet
 *   STAGED     the views that are copied to local memory at a time */
#include "kernels/planar/gpu/matrix.h"

enum {
    TILE_X = 32,
    TILE_Y = 16,
    PATCHES = 4,              /* of a warp, side by side */
    COPIERS = GROUP / STAGED, /* of one view */
    STAGE_BYTES = STAGED * WINDOW * SAMPLE_BYTES,
    SIGHTS = DIVERGENT ? 64 : 128
};

/* Depths count in `unit`s here, which keeps the weights near 1. */
INLINE view view_in(global const coord *table, long index, float unit) {
    const view v = load_view(table, index);
    const coord scale = 1 / (coord)unit;
    return (view){v.bin * scale, v.depth * scale};
}

/* The samples get the factor that is the same all along their rays. */
kernel void pack_data(global const float *projections, global const uint *peaks, stack_shape s,
                      global half *packed, global const coord *table, float unit) {
    local float turned[SLICES][PACKED + 1];
    const view v = view_in(table, get_global_id(1), unit);
    const float2 normal = convert_float2(
        v.bin.xy - (coord)(get_group_id(0) * PACKED + get_local_id(0) % PACKED) * v.depth.xy);
    const float gain = WEIGHTS == FBP     ? 1
                       : WEIGHTS == PIXEL ? length(normal)
                                          : length(normal) / fmax(fabs(normal.x), fabs(normal.y));
    pack_halves(projections, peaks, s, gain, turned, packed);
}

/* How a tile sees the views. Pixels count from its middle, and bins from the start of its window.
 * `bin` and `depth` are those of weights.h. The fourth of `bin` is the steepness of parallel rays'
 * weights, and that of `depth` is the number of rounds. `window` is its first bin;
 * some at each of its ends are `unneeded`. */
typedef struct {
    float4 bin[SIGHTS], depth[DIVERGENT ? SIGHTS : 1];
    int window[SIGHTS];
    uchar unneeded[SIGHTS];
} outlook;

INLINE float along(float4 line, float2 at) {
    return line.x * at.x + (line.y * at.y + line.z);
}

INLINE float major(float2 normal) {
    return fmax(fabs(normal.x), fabs(normal.y));
}

INLINE void look(local outlook *to, global const coord *table, int index, int views, int bins,
                 float unit, float2 middle) {
    const view v = view_in(table, min(index, views - 1), unit);
    const coord w = DIVERGENT ? evaluate(v.depth, middle.x, middle.y) : 1;
    const coord landing = evaluate(v.bin, middle.x, middle.y) / w,
                start = floor(landing) - (WINDOW / 2 - 1);
    const float2 normal = convert_float2(v.bin.xy - landing * v.depth.xy),
                 slope = convert_float2(v.depth.xy);
    const float2 corner = (float2)(TILE_X - 1, TILE_Y - 1) / 2;
    const float nearest = w - dot(fabs(slope), corner + 1),
                extent = dot(fabs(normal), corner) / nearest;
    const float2 widest = (fabs(normal) + (extent + 2) * fabs(slope)) / nearest;
    const float reach = WEIGHTS == JOSEPH ? major(widest) : 1;
    to->bin[index % SIGHTS] =
        (float4)(convert_float2(v.bin.xy - start * v.depth.xy), (float)((landing - start) * w),
                 WEIGHTS == JOSEPH ? 1 / major(normal) : 1);
    if (DIVERGENT)
        to->depth[index % SIGHTS] =
            (float4)(slope, (float)w, 1.5f * (widest.x + widest.y) + reach > 4 ? 2 : 1);
    to->window[index % SIGHTS] =
        index < views ? (int)clamp(start, (coord)-WINDOW, (coord)bins) : bins;
    to->unneeded[index % SIGHTS] = max((int)(WINDOW / 2 - 1 - extent - reach), 0);
}

INLINE void start_copies(uint stage, global const uint4 *packed, local const outlook *from,
                         int first, int bins) {
    const uint id = get_local_id(0), view = first + id / COPIERS;
    const int unneeded = from->unneeded[view % SIGHTS], place = unneeded + id % COPIERS / OCTETS,
              bin = from->window[view % SIGHTS] + place;
    packed += ((long)view * bins + bin) * OCTETS + id % OCTETS;
    stage += (id / COPIERS * WINDOW + place) * SAMPLE_BYTES + id % OCTETS * 16;
    EACH(round, (WINDOW * OCTETS + COPIERS - 1) / COPIERS) {
        const int step = round * (COPIERS / OCTETS);
        if (step < WINDOW - unneeded - place)
            start_copy(stage + step * SAMPLE_BYTES, packed, step * OCTETS,
                       (uint)(bin + step) < (uint)bins);
    }
}

/* Adds the products of one patch. `first` has the first of the 8 bins in each of two views. */
INLINE void add_patch(float sums[OCTETS][4], const uint *weights, uint stage, const int *first) {
    const int lane = get_local_id(0) % 32, loads = lane / 8 % 2;
    const uint from = stage + (loads * WINDOW + lane % 8) * SAMPLE_BYTES + lane / 16 * 16 +
                      (loads ? first[1] : first[0]) * SAMPLE_BYTES;
    EACH(j, OCTETS / 2) {
        uint samples[4];
        load_samples(samples, from + 32 * j);
        add_product(sums[2 * j], weights, samples[0], samples[1]);
        add_product(sums[2 * j + 1], weights, samples[2], samples[3]);
    }
}

#if DIVERGENT
/* A pixel's weights for bin b and the next, where it lands at `miss` / `w` bins past b. */
INLINE uint weigh_pixel(float miss, float w, float2 steepness) {
    if (WEIGHTS == JOSEPH)
        return weigh(miss * steepness.x, (miss - w) * steepness.y);
    const float magnification = inverse(w),
                gain = WEIGHTS == FBP ? magnification * magnification : magnification;
    uint pair = weigh(miss * magnification, miss * magnification - 1);
    __asm__("{.reg .b32 g; cvt.rn.f16x2.f32 g, %1, %1; mul.f16x2 %0, %0, g;}"
            : "+r"(pair)
            : "f"(gain));
    return pair;
}
#endif

/* In a product, lane 4 p + b has the weights of pixels p and p + 8 for bins 2 b and 2 b + 1 of each
 * view, and the sums of those pixels in slices 2 b and 2 b + 1. */
INLINE void add_two_views(float sums[PATCHES][OCTETS][4], uint stage, local const outlook *seen,
                          int index, float2 patch) {
    const int lane = get_local_id(0) % 32;
    const float4 bin[2] = {seen->bin[index], seen->bin[index + 1]};
    const float2 pixel = (float2)(lane / 4 % 4 - 1.5f, lane / 16 - 1.5f);
    uint weights[4];
    int first[2];
#if DIVERGENT
    const float4 depth[2] = {seen->depth[index], seen->depth[index + 1]};
    const float lead = 4 * fmax(depth[0].w, depth[1].w) - 0.5f;
    _Pragma("unroll 1") for (float round = -lead; round < lead; round += 8) EACH(p, PATCHES) {
        EACH(k, 2) {
            const float landing = (along(bin[k], patch) + 4 * p * bin[k].x) *
                                  inverse(along(depth[k], patch) + 4 * p * depth[k].x);
            const float shifted = (landing - lead + ROUNDER) + (round + lead),
                        own = shifted - ROUNDER + 2 * (lane % 4);
            const float2 normal = bin[k].xy - own * depth[k].xy;
            const float2 steepness =
                (float2)(inverse(major(normal)), inverse(major(normal - depth[k].xy)));
            const float w = along(depth[k], patch + pixel) + 4 * p * depth[k].x,
                        miss = along(bin[k], patch + pixel) + 4 * p * bin[k].x - own * w;
            first[k] = as_int(shifted) - as_int(ROUNDER);
            weights[2 * k] = weigh_pixel(miss, w, steepness);
            weights[2 * k + 1] = weigh_pixel(miss + 2 * normal.y, w + 2 * depth[k].y, steepness);
        }
        add_patch(sums[p], weights, stage, first);
    }
#else
    EACH(p, PATCHES) {
        EACH(k, 2) {
            const float exact = along(bin[k], patch) - 3.5f + 4 * p * bin[k].x,
                        shifted = exact + ROUNDER;
            const float miss =
                exact - (shifted - ROUNDER) + (dot(pixel, bin[k].xy) + (3.5f - 2 * (lane % 4)));
            const float steepness = WEIGHTS == JOSEPH ? bin[k].w : 1, lower = miss + 2 * bin[k].y;
            first[k] = as_int(shifted) - as_int(ROUNDER);
            weights[2 * k] = weigh(miss * steepness, miss * steepness - steepness);
            weights[2 * k + 1] = weigh(lower * steepness, lower * steepness - steepness);
        }
        add_patch(sums[p], weights, stage, first);
    }
#endif
}

/* While one stage of views is summed, the next is copied. */
GROUP_KERNEL void planar_adjoint_matrix(global const uint4 *packed, global const uint *peaks,
                                        global const coord *table, global float *volume, int views,
                                        int bins, long depth, long height, long width, float unit,
                                        float alpha, float beta) {
    local uint4 stages[2 * STAGE_BYTES / 16];
    local outlook seen;
    const uint base = (uint)(size_t)stages;
    const int id = get_local_id(0);
    const int across = (width + TILE_X - 1) / TILE_X, stack = get_group_id(1);
    const int2 corner =
        (int2)(get_group_id(0) % across * TILE_X, get_group_id(0) / across * TILE_Y);
    const int2 place = (int2)(id / 32 % 2 * 4 * PATCHES, id / 64 * 4);
    const float2 half_tile = (float2)(TILE_X - 1, TILE_Y - 1) / 2;
    const float2 middle = convert_float2(corner) + half_tile;
    const float2 patch = convert_float2(place) + 1.5f - half_tile;
    packed += (long)stack * views * bins * OCTETS;
    float sums[PATCHES][OCTETS][4] = {0};
    if (id < SIGHTS / 2)
        look(&seen, table, id, views, bins, unit, middle);
    clear(stages, 2 * STAGE_BYTES / 16);
    start_copies(base, packed, &seen, 0, bins);
    for (int first = 0, turn = 0; first < views; first += STAGED, turn ^= 1) {
        finish_copies();
        if (first + STAGED < views)
            start_copies(base + (turn ^ 1) * STAGE_BYTES, packed, &seen, first + STAGED, bins);
        if (first % (SIGHTS / 2) == 0 && id < SIGHTS / 2)
            look(&seen, table, first + SIGHTS / 2 + id, views, bins, unit, middle);
        EACH(k, STAGED / 2)
        add_two_views(sums, base + turn * STAGE_BYTES + 2 * k * WINDOW * SAMPLE_BYTES, &seen,
                      first % SIGHTS + 2 * k, patch);
    }
    const int2 pixel = corner + place + (int2)(id / 4 % 4, id / 16 % 2);
    EACH(j, OCTETS) EACH(odd, 2) {
        const long slice = stack * SLICES + 8 * j + id % 4 * 2 + odd;
        const float scale = slice < depth ? unit_of(peaks, slice) : 0;
        EACH(p, PATCHES) EACH(lower, 2) {
            const int x = pixel.x + 4 * p, y = pixel.y + 2 * lower;
            if (slice < depth && x < width && y < height)
                blend(volume + (slice * height + y) * width + x, alpha,
                      scale * sums[p][j][2 * lower + odd], beta);
        }
    }
}
