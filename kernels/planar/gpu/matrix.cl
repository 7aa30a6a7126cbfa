/* Parallel-beam backprojection on NVIDIA's matrix units: 16-bit products, and 32-bit sums.
 *
 * A patch of 4 x 4 pixels meets at most 8 bins of a view. So one product of a 16 x 16 matrix of
 * weights with 16 x 8 samples adds two views to the patch in 8 slices. Build options:
 *   WINDOW  the bins of a view that a tile can meet
 *   STAGED  the views that are copied to local memory at a time */
#include "kernels/planar/view.h"

#define INLINE static inline __attribute__((always_inline))
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

enum {
    SLICES = 64,
    OCTETS = SLICES / 8,
    GROUP = 256,
    TILE_X = 32,
    TILE_Y = 16,
    PATCHES = 4,                 /* of a warp, side by side */
    BIN_BYTES = 2 * SLICES + 16, /* in local memory; the gap keeps bins in different banks */
    STAGE_BYTES = STAGED * WINDOW * BIN_BYTES,
    SIGHTS = 128
};

/* The bits of positive floats sort as the floats do. */
kernel void find_peaks(global const float *projections, global uint *peaks, long views, long depth,
                       long bins) {
    const long slice = get_global_id(1);
    float peak = 0;
    for (long view = get_global_id(2); view < views; view += 16)
        for (long bin = get_global_id(0); bin < bins; bin += GROUP)
            peak = fmax(peak, fabs(projections[(view * depth + slice) * bins + bin]));
    atomic_max(peaks + slice, as_uint(peak));
}

/* The power of two that puts a slice's peak high in half precision's range. */
INLINE int exponent_of(global const uint *peaks, long slice) {
    return 13 - clamp((int)(peaks[slice] >> 23) - 127, -110, 127);
}

/* Makes [stack][view][bin][slice], with WINDOW zeros at both ends of a view. */
kernel void pack_halves(global const float *projections, global const uint *peaks,
                        global const coord *table, global half *packed, long views,
                        long padded_views, long depth, long bins) {
    local float turned[SLICES][33];
    const long first = get_group_id(0) * 32, index = get_global_id(1), stack = get_global_id(2);
    const int id = get_local_id(0);
    const float2 normal = convert_float2(load_view(table, min(index, views - 1)).bin.xy);
    const float gain = WEIGHTS == FBP     ? 1
                       : WEIGHTS == PIXEL ? length(normal)
                                          : length(normal) / fmax(fabs(normal.x), fabs(normal.y));
    for (int i = id / 32; i < SLICES; i += GROUP / 32) {
        const long slice = stack * SLICES + i, bin = first + id % 32 - WINDOW;
        turned[i][id % 32] = index < views && slice < depth && bin >= 0 && bin < bins
                                 ? gain * ldexp(projections[(index * depth + slice) * bins + bin],
                                                exponent_of(peaks, slice))
                                 : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const long padded = bins + 2 * WINDOW;
    for (int i = id / SLICES; i < 32 && first + i < padded; i += GROUP / SLICES)
        vstore_half(turned[id % SLICES][i],
                    ((stack * padded_views + index) * padded + first + i) * SLICES + id % SLICES,
                    packed);
}

/* How a tile sees the views. A sight has the bins that a step in x and in y moves by; where the
 * tile's middle lands in its window; and the steepness of the weights. */
typedef struct {
    float4 sight[SIGHTS];
    int window[SIGHTS];
} outlook;

INLINE void look(local outlook *to, global const coord *table, int index, int views, int bins,
                 float2 middle) {
    const coord3 line = load_view(table, min(index, views - 1)).bin;
    const coord landing = evaluate(line, middle.x, middle.y),
                start = floor(landing) - (WINDOW / 2 - 1);
    const float2 step = convert_float2(line.xy);
    to->sight[index % SIGHTS] =
        (float4)(step, (float)(landing - start),
                 WEIGHTS == JOSEPH ? 1 / fmax(fabs(step.x), fabs(step.y)) : 1);
    to->window[index % SIGHTS] = (int)clamp(start + WINDOW, (coord)0, (coord)(bins + WINDOW));
}

INLINE void start_copies(uint stage, global const uint4 *packed, local const outlook *from,
                         int first, int padded) {
    EACH(k, STAGED) {
        global const uint4 *window =
            packed + ((long)(first + k) * padded + from->window[(first + k) % SIGHTS]) * OCTETS;
        EACH(round, (WINDOW * OCTETS + GROUP - 1) / GROUP) {
            const uint i = round * GROUP + get_local_id(0);
            const uint to = stage + (k * WINDOW + i / OCTETS) * BIN_BYTES + i % OCTETS * 16;
            if (i < WINDOW * OCTETS)
                __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to),
                                 "l"(window + i));
        }
    }
}

/* The weights of two neighbouring bins, as a pair of halves. */
INLINE uint weigh(float distance, float steepness) {
    uint pair;
    __asm__("{.reg .b32 d, one; mov.b32 one, 0x3c003c00; cvt.rn.f16x2.f32 d, %2, %1;"
            "abs.f16x2 d, d; sub.sat.f16x2 %0, one, d;}"
            : "=r"(pair)
            : "f"(WEIGHTS == JOSEPH ? distance * steepness : distance),
              "f"(WEIGHTS == JOSEPH ? (distance - 1) * steepness : distance - 1));
    return pair;
}

INLINE void add_product(float *sums, const uint *weights, uint first, uint second) {
    __asm__("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7},"
            "{%8,%9}, {%0,%1,%2,%3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(weights[0]), "r"(weights[1]), "r"(weights[2]), "r"(weights[3]), "r"(first),
              "r"(second));
}

/* In a product, lane 4 p + b has the weights of pixels p and p + 8 for bins 2 b and 2 b + 1 of each
 * view, and the sums of those pixels in slices 2 b and 2 b + 1. */
INLINE void add_two_views(float sums[PATCHES][OCTETS][4], uint stage, local const float4 *sights,
                          float2 patch) {
    const int lane = get_local_id(0) % 32, loads = lane / 8 % 2;
    const float4 sight[2] = {sights[0], sights[1]};
    const float2 pixel = (float2)(lane / 4 % 4 - 1.5f, lane / 16 - 1.5f);
    float lowest[2], own[2];
    EACH(k, 2) {
        lowest[k] = dot(patch, sight[k].xy) + sight[k].z - 3.5f;
        own[k] = dot(pixel, sight[k].xy) + (3.5f - 2 * (lane % 4));
    }
    const uint row = stage + (loads * WINDOW + lane % 8) * BIN_BYTES + lane / 16 * 16;
    EACH(p, PATCHES) {
        uint weights[4];
        int first[2];
        EACH(k, 2) {
            /* The addition rounds to a whole number, and leaves that in the low bits. */
            const float exact = lowest[k] + 4 * p * sight[k].x, shifted = exact + 0x1.8p23f;
            const float distance = exact - (shifted - 0x1.8p23f) + own[k];
            first[k] = as_int(shifted) - as_int(0x1.8p23f);
            weights[2 * k] = weigh(distance, sight[k].w);
            weights[2 * k + 1] = weigh(distance + 2 * sight[k].y, sight[k].w);
        }
        const uint from = row + (loads ? first[1] : first[0]) * BIN_BYTES;
        EACH(j, OCTETS / 2) {
            uint samples[4];
            __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                             : "=r"(samples[0]), "=r"(samples[1]), "=r"(samples[2]),
                               "=r"(samples[3])
                             : "r"(from + 32 * j));
            add_product(sums[p][2 * j], weights, samples[0], samples[1]);
            add_product(sums[p][2 * j + 1], weights, samples[2], samples[3]);
        }
    }
}

/* While one stage of views is summed, the next is copied. */
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
planar_adjoint_matrix(global const uint4 *packed, global const uint *peaks,
                      global const coord *table, global float *volume, int views, int padded_views,
                      int bins, long depth, long height, long width, float alpha, float beta) {
    local uint4 stages[2 * STAGE_BYTES / 16];
    local outlook seen;
    const uint base = (uint)(size_t)stages;
    const int id = get_local_id(0), padded = bins + 2 * WINDOW;
    const int across = (width + TILE_X - 1) / TILE_X, stack = get_group_id(1);
    const int2 corner =
        (int2)(get_group_id(0) % across * TILE_X, get_group_id(0) / across * TILE_Y);
    const int2 place = (int2)(id / 32 % 2 * 4 * PATCHES, id / 64 * 4);
    const float2 half_tile = (float2)(TILE_X - 1, TILE_Y - 1) / 2;
    const float2 middle = convert_float2(corner) + half_tile;
    const float2 patch = convert_float2(place) + 1.5f - half_tile;
    packed += (long)stack * padded_views * padded * OCTETS;
    float sums[PATCHES][OCTETS][4] = {0};
    if (id < SIGHTS / 2)
        look(&seen, table, id, views, bins, middle);
    barrier(CLK_LOCAL_MEM_FENCE);
    start_copies(base, packed, &seen, 0, padded);
    for (int first = 0, turn = 0; first < padded_views; first += STAGED, turn ^= 1) {
        __asm__ volatile("cp.async.wait_all;");
        barrier(CLK_LOCAL_MEM_FENCE);
        if (first + STAGED < padded_views)
            start_copies(base + (turn ^ 1) * STAGE_BYTES, packed, &seen, first + STAGED, padded);
        if (first % (SIGHTS / 2) == 0 && id < SIGHTS / 2)
            look(&seen, table, first + SIGHTS / 2 + id, views, bins, middle);
        EACH(k, STAGED / 2)
        add_two_views(sums, base + turn * STAGE_BYTES + 2 * k * WINDOW * BIN_BYTES,
                      seen.sight + first % SIGHTS + 2 * k, patch);
    }
    const int2 pixel = corner + place + (int2)(id / 4 % 4, id / 16 % 2);
    EACH(j, OCTETS) EACH(odd, 2) {
        const long slice = stack * SLICES + 8 * j + id % 4 * 2 + odd;
        const float scale = slice < depth ? ldexp(1.0f, -exponent_of(peaks, slice)) : 0;
        EACH(p, PATCHES) EACH(lower, 2) {
            const int x = pixel.x + 4 * p, y = pixel.y + 2 * lower;
            if (slice < depth && x < width && y < height)
                blend(volume + (slice * height + y) * width + x, alpha,
                      scale * sums[p][j][2 * lower + odd], beta);
        }
    }
}
