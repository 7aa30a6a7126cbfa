/* The forward projection on a GPU. A group owns a bundle of rays, and copies its band of the image
 * to local memory, several lines at a time. A work-item follows RAYS rays of one view. */
#include "kernels/planar/gpu/common.h"

#define WARP 32
#define IN_FLIGHT (STACKED ? 2 : 4) /* loads that a work-item makes before it waits for one */
#define MOST_LINES 32               /* at a time: a cursor drifts */

/* A column in fixed point keeps its accuracy in an image of any size. It has 64 bits; a cursor has
 * as many of the upper ones as `real` needs. */
#define COLUMN_BITS (RD_PLANAR_FRACTION_BITS + 32)
#if RD_FLOAT64
typedef ulong cursor;
#define CURSOR_BITS COLUMN_BITS

INLINE cursor cursor_of(ulong column) {
    return column;
}

INLINE real fraction_of(cursor at) {
    return as_double((at >> (CURSOR_BITS - 52) & ((1UL << 52) - 1)) | as_ulong(1.0)) - 1;
}
#else
typedef uint cursor;
#define CURSOR_BITS RD_PLANAR_FRACTION_BITS

INLINE cursor cursor_of(ulong column) {
    return (column + (1UL << 31)) >> 32;
}

INLINE real fraction_of(cursor at) {
    return as_float((at & ((1U << CURSOR_BITS) - 1)) | as_uint(1.0f)) - 1;
}
#endif

/* Packed images are [stack][copy][plane][line][column], where the copies are those in use. */
kernel void planar_pack(global const real *volume, global sample *packed, long depth, long height,
                        long width, long first_slice, int copies, int copy, int transposed) {
    const long column = get_global_id(0), line = get_global_id(1), stack = get_global_id(2);
    const long columns = transposed ? height : width, area = height * width;
    if (column >= columns || line >= (transposed ? width : height))
        return;
    const long slice = first_slice + stack * SLICES;
    global const real *in =
        volume + slice * area + (transposed ? column * width + line : line * width + column);
    EACH(plane, PLANES) {
        packed[((stack * copies + copy) * PLANES + plane) * area + line * columns + column] =
            gather(in, area, plane, min(depth - slice, (long)SLICES));
    }
}

typedef struct {
    sample samples[PLANES][ROOM];
} stage;

/* Its first tap is at the floor of column + step * (line - first_line). */
typedef struct {
    ulong column, step;
    real rate;          /* of the miss, along a line */
    real3 depth;        /* by column from the ray, by line, and at the first line */
    sample sum[PLANES]; /* without the factor that is the same along the ray */
} ray;

INLINE coord3 oriented(coord3 line, const rd_planar_bundle *b) {
    return b->transposed ? line.yxz : line;
}

INLINE real lead_of(const rd_planar_bundle *b) {
    return WEIGHTS == JOSEPH ? 0 : (real)0.5f * b->taps - 1;
}

INLINE ray ray_of(view v, long bin, const rd_planar_bundle *b) {
    const coord3 line = oriented(v.bin - (coord)bin * v.depth, b), depth = oriented(v.depth, b);
    const coord slope = -line.y / line.x;
    const coord crossing = -evaluate(line, 0, b->first_line) / line.x;
    const long edge = b->edge >> RD_PLANAR_FRACTION_BITS;
    const coord one = (coord)(1UL << COLUMN_BITS);
    return (ray){(ulong)((crossing - edge - lead_of(b)) * one) + ((ulong)edge << COLUMN_BITS),
                 (long)(slope * one),
                 fabs((real)line.x),
                 (real3)((real)depth.x, (real)(depth.x * slope + depth.y),
                         (real)evaluate(depth, crossing, b->first_line)),
                 {0}};
}

/* `edge` is the band's at the first of the `count` lines. Outside the image there are zeros. */
INLINE void copy_lines(local stage *to, global const sample *image, long area, long columns,
                       const rd_planar_bundle *b, long edge, int count) {
    for (int k = get_local_id(0) / WARP; k < count; k += GROUP / WARP) {
        const long start = (edge + k * b->slant) >> RD_PLANAR_FRACTION_BITS;
        const int low = clamp(-start, 0L, (long)b->width);
        const uint inside = clamp(columns - start, 0L, (long)b->width) - low;
        const long line = k * columns + start;
        NO_UNROLL
        for (int first = get_local_id(0) % WARP; first < b->width; first += IN_FLIGHT * WARP) {
            sample values[IN_FLIGHT][PLANES];
            EACH(n, IN_FLIGHT) EACH(plane, PLANES) {
                const bool is_inside = (uint)(first + n * WARP - low) < inside;
                values[n][plane] = is_inside ? image[plane * area + line + first + n * WARP] : 0;
            }
            EACH(n, IN_FLIGHT) EACH(plane, PLANES) {
                if (first + n * WARP < b->width)
                    to->samples[plane][k * b->width + first + n * WARP] = values[n][plane];
            }
        }
    }
}

INLINE void add_crossing(ray *r, local const stage *from, int index, real fraction, real line,
                         const rd_planar_bundle *b) {
#if WEIGHTS == JOSEPH
    EACH(plane, PLANES) {
        r->sum[plane] += (1 - fraction) * from->samples[plane][index];
        r->sum[plane] += fraction * from->samples[plane][index + 1];
    }
#else
    const real depth = r->depth.y * line + r->depth.z;
    real x = -lead_of(b) - fraction;
    NO_UNROLL
    for (int tap = 0; tap < b->taps; tap++, x += 1) {
        /* The zeros around the image may lie behind the source. */
        const real scale = DIVERGENT ? reciprocal(fmax(r->depth.x * x + depth, (real)1e-18f)) : 1;
        const real weight = hat(x, r->rate * scale) * scale;
        EACH(plane, PLANES) r->sum[plane] += weight * from->samples[plane][index + tap];
    }
#endif
}

INLINE void add_lines(ray *rays, local const stage *from, const rd_planar_bundle *b, long done,
                      int count) {
    cursor at[RAYS], step[RAYS];
    EACH(r, RAYS) {
        at[r] = cursor_of(rays[r].column + rays[r].step * done);
        step[r] = cursor_of(rays[r].step);
    }
    uint edge = b->edge + b->slant * done;
    real line = done;
    _Pragma("unroll 2") for (int k = 0; k < count; k++, edge += (uint)b->slant, line += 1) {
        const cursor start = (cursor)(edge >> RD_PLANAR_FRACTION_BITS) << CURSOR_BITS;
        EACH(r, RAYS) {
            const int index = k * b->width + (int)((at[r] - start) >> CURSOR_BITS);
            add_crossing(rays + r, from, index, fraction_of(at[r]), line, b);
            at[r] += step[r];
        }
    }
}

GROUP_KERNEL void planar_forward_bands(global const sample *packed, global real *projections,
                                       global const coord *views, global const long *order,
                                       global const rd_planar_bundle *bundles, long bins,
                                       long depth, long height, long width, long first_slice,
                                       int copies, real alpha, real beta) {
    local stage copied;
    const rd_planar_bundle b = bundles[get_group_id(0)];
    /* Neighbours alternate between two views, so that they read few distinct columns. */
    const int id = get_local_id(0);
    const int my_view = id / (2 * RD_PLANAR_ABREAST) * 2 + id % 2;
    const int my_bin = id / 2 % RD_PLANAR_ABREAST;
    const long view_index = order[b.first_view + min(my_view, b.views - 1)];
    ray rays[RAYS];
    EACH(r, RAYS) {
        const long bin = b.first_bin + min(my_bin + r * RD_PLANAR_ABREAST, b.bins - 1);
        rays[r] = ray_of(load_view(views, view_index), bin, &b);
    }

    const long area = height * width, columns = b.transposed ? height : width;
    const long copy = get_group_id(1) * copies + min(b.transposed, copies - 1);
    global const sample *image = packed + copy * PLANES * area + b.first_line * columns;
    const int fitting = min(ROOM / b.width, MOST_LINES);
    const int staged = fitting < GROUP / WARP ? fitting : fitting / (GROUP / WARP) * (GROUP / WARP);
    for (long done = 0; done < b.lines; done += staged) {
        const int count = min((long)staged, b.lines - done);
        copy_lines(&copied, image + done * columns, area, columns, &b, b.edge + b.slant * done,
                   count);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (my_view < b.views)
            add_lines(rays, &copied, &b, done, count);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const view v = load_view(views, view_index);
    const long slice = first_slice + get_group_id(1) * SLICES;
    EACH(r, RAYS) {
        const long bin = b.first_bin + my_bin + r * RD_PLANAR_ABREAST;
        const coord3 normal = fabs(v.bin - (coord)bin * v.depth);
        if (my_view >= b.views || bin >= b.first_bin + b.bins ||
            (normal.y > normal.x) != b.transposed)
            continue;
        const real x = normal.x, y = normal.y;
        const real gain = sqrt(x * x + y * y) / (WEIGHTS == JOSEPH ? fmax(x, y) : 1);
        EACH(plane, PLANES) {
            scatter(projections + (view_index * depth + slice) * bins + bin, bins, plane,
                    min(depth - slice, (long)SLICES), alpha * gain, rays[r].sum[plane], beta);
        }
    }
}
