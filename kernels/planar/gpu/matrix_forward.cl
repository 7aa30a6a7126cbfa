/* Joseph's forward projection on the matrix units. A group owns a bundle of up to 16 views of 32
 * bins, and copies its band of the image to local memory. A sheaf is 8 bins of two neighbouring
 * views, which mostly cross a line within 16 columns. So one product of 16 slices of those columns
 * with 16 x 8 weights adds a line to 8 rays, and the samples serve both views. */
#include "kernels/planar/gpu/layout.h"
#include "kernels/planar/gpu/matrix.h"

enum {
    SHEAVES = 4, /* of a warp */
    ROOM = RD_PLANAR_MATRIX_COLUMNS,
    ALL_COLUMNS = 2 * ROOM + 16,
    FRACTION_MASK = (1 << RD_PLANAR_FRACTION_BITS) - 1
};

kernel void pack_volume(global const float *volume, global const uint *peaks, stack_shape s,
                        global half *packed) {
    local float turned[SLICES][PACKED + 1];
    pack_halves(volume, peaks, s, 1, turned, packed);
}

/* A ray crosses line k of the band at x + k * y columns past the band's edge. */
INLINE float2 track_of(view v, long bin, const rd_planar_bundle *b) {
    const coord3 ray = v.bin - (coord)bin * v.depth, line = b->transposed ? ray.yxz : ray;
    const coord step = 1.0 / (1 << RD_PLANAR_FRACTION_BITS);
    return (float2)((float)(-evaluate(line, 0, b->first_line) / line.x - b->edge * step),
                    (float)(-line.y / line.x - b->slant * step));
}

/* Over the warp. */
INLINE float least(float value) {
    EACH(i, 3) {
        float other;
        __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;"
                         : "=f"(other)
                         : "f"(value), "r"(4 << i));
        value = fmin(value, other);
    }
    return value;
}

/* The lines of a stage follow each other in it. `steps` has the distances of lines and of columns
 * in the packed image. */
INLINE void start_copies(uint stage, global const uint4 *image, uint2 steps, int columns,
                         const rd_planar_bundle *b, int first, int count) {
    const uint id = get_local_id(0);
    const long edge = b->edge + first * b->slant;
    const int whole = edge >> RD_PLANAR_FRACTION_BITS, fraction = edge & FRACTION_MASK;
    stage += id / OCTETS * SAMPLE_BYTES + id % OCTETS * 16;
    image += id % OCTETS;
    EACH(round, ROOM * OCTETS / GROUP) {
        const int place = id / OCTETS + round * (GROUP / OCTETS), k = place / b->width;
        const uint column =
            whole + place % b->width + ((fraction + k * (int)b->slant) >> RD_PLANAR_FRACTION_BITS);
        start_copy(stage + round * GROUP / OCTETS * SAMPLE_BYTES, image,
                   (first + k) * steps.x + column * steps.y,
                   (k < count) & (column < (uint)columns));
    }
}

typedef struct {
    float2 rays[2]; /* this lane's, in each view */
    float2 low;     /* a track that none of the sheaf's rays falls below */
    float sums[2][OCTETS / 2][4];
} sheaf;

/* `start` is the line's place in local memory, and `lag` how far the band's edge is past that.
 * Lane 4 r + c has ray r's weights for columns 2 c, 2 c + 1, 2 c + 8 and 2 c + 9. */
INLINE void add_line(sheaf *s, uint base, int start, float line, float lag, float skipped) {
    const int lane = get_local_id(0) % 32;
    const float shifted = (s->low.y * line + s->low.x + lag + ROUNDER) + skipped;
    const float own = lag - (shifted - ROUNDER) - 2 * (lane % 4);
    const uint column =
        min((uint)(as_int(shifted) - as_int(ROUNDER) + start + lane % 8 + lane / 16 * 8),
            ALL_COLUMNS - 1u);
    uint weights[2][2];
    EACH(k, 2) {
        const float miss = s->rays[k].y * line + s->rays[k].x + own;
        weights[k][0] = weigh(miss, miss - 1);
        weights[k][1] = weigh(miss - 8, miss - 9);
    }
    EACH(j, OCTETS / 2) {
        uint samples[4];
        load_samples(samples, base + column * SAMPLE_BYTES + lane / 8 % 2 * 16 + 32 * j);
        EACH(k, 2) add_product(s->sums[k][j], samples, weights[k][0], weights[k][1]);
    }
}

/* Gives the number of columns that the sheaf's rays can meet in the first line and in the last. */
INLINE float2 aim(sheaf *s, const view *pair, int first_bin, const rd_planar_bundle *b) {
    const float last = max(b->lines - 1, 1L);
    EACH(k, 2)
    s->rays[k] = track_of(
        pair[k], b->first_bin + min(first_bin + (int)get_local_id(0) % 32 / 4, b->bins - 1), b);
    const float2 ends =
        (float2)(s->rays[0].x + last * s->rays[0].y, s->rays[1].x + last * s->rays[1].y);
    const float2 low =
        (float2)(least(fmin(s->rays[0].x, s->rays[1].x)), least(fmin(ends.x, ends.y)));
    const float2 high =
        -(float2)(least(-fmax(s->rays[0].x, s->rays[1].x)), least(-fmax(ends.x, ends.y)));
    /* Half a column lower, so that rounding gives the floor. */
    s->low = (float2)(low.x - 0.51f, (low.y - low.x) / last);
    return high - low + 2.02f;
}

/* Lane 4 s + r has the sums of rays 2 r and 2 r + 1 in slices s and s + 8 of each sixteen. */
INLINE void store(const float sums[OCTETS / 2][4], view v, long first_bin,
                  const rd_planar_bundle *b, global const uint *peaks, global float *out,
                  long depth, long bins, float alpha, float beta) {
    const int lane = get_local_id(0) % 32;
    EACH(odd, 2) {
        const long bin = first_bin + 2 * (lane % 4) + odd;
        const coord3 normal = fabs(v.bin - (coord)bin * v.depth);
        if (bin >= b->first_bin + b->bins || (normal.y > normal.x) != b->transposed)
            continue;
        const float2 n = convert_float2(normal.xy);
        EACH(octet, OCTETS) {
            const long slice = get_group_id(1) * SLICES + 8 * octet + lane / 4;
            if (slice < depth)
                blend(out + slice * bins + bin, alpha * length(n) / fmax(n.x, n.y),
                      sums[octet / 2][octet % 2 * 2 + odd] * unit_of(peaks, slice), beta);
        }
    }
}

/* While one stage of lines is summed, the next is copied. */
GROUP_KERNEL void planar_forward_matrix(global const uint4 *packed, global const uint *peaks,
                                        global const coord *table, global float *projections,
                                        global const long *order,
                                        global const rd_planar_bundle *bundles, long bins,
                                        long depth, long height, long width, float alpha,
                                        float beta) {
    local uint4 stages[ALL_COLUMNS * SAMPLE_BYTES / 16];
    const uint base = (uint)(size_t)stages;
    const rd_planar_bundle b = bundles[get_group_id(0)];
    const int first_view = get_local_id(0) / 32 * 2, lines = b.lines;
    const long index[2] = {order[b.first_view + min(first_view, b.views - 1)],
                           order[b.first_view + min(first_view + 1, b.views - 1)]};
    sheaf sheaves[SHEAVES] = {0};
    float2 spans = 0;
    EACH(i, SHEAVES) {
        const view pair[2] = {load_view(table, index[0]), load_view(table, index[1])};
        spans = fmax(spans, aim(sheaves + i, pair, 8 * i, &b));
    }
    spans = first_view < b.views ? (float2)(spans.x, (spans.y - spans.x) / max(lines - 1, 1)) : 0;
    const uint2 steps = OCTETS * (b.transposed ? (uint2)(1, width) : (uint2)(width, 1));
    const int columns = b.transposed ? height : width, staged = ROOM / b.width;
    packed += get_group_id(1) * height * width * OCTETS + b.first_line * steps.x;
    clear(stages, ALL_COLUMNS * SAMPLE_BYTES / 16);
    start_copies(base, packed, steps, columns, &b, 0, min(staged, lines));
    uint edge = b.edge;
    for (int first = 0, stage = 0; first < lines; first += staged, stage = ROOM - stage) {
        finish_copies();
        start_copies(base + (ROOM - stage) * SAMPLE_BYTES, packed, steps, columns, &b,
                     first + staged, min(staged, lines - first - staged));
        _Pragma("unroll 1") for (int k = 0; k < min(staged, lines - first);
                                 k++, edge += (uint)b.slant) {
            const float lag = as_float((edge & FRACTION_MASK) | as_uint(1.0f)) - 1;
            const float span = spans.x + (first + k) * spans.y;
            _Pragma("unroll 1") for (float skipped = 0; skipped < span; skipped += 16)
                EACH(i, SHEAVES)
                    add_line(sheaves + i, base, stage + k * b.width, first + k, lag, skipped);
        }
    }
    EACH(k, 2)
    EACH(i, SHEAVES)
    if (first_view + k < b.views)
        store(sheaves[i].sums[k], load_view(table, index[k]), b.first_bin + 8 * i, &b, peaks,
              projections + index[k] * depth * bins, depth, bins, alpha, beta);
}
