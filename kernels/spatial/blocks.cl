/* Upright scans on a CPU. A work-item sums a block of output lines that stays in its cache, with
 * vectors along the lines. */
#include "kernels/spatial/lines.h"
#include "kernels/spatial/simd.h"

#define UNROLL
/* Views or planes added to one line before moving to the next. */
#define BATCH 4
/* Leaves room for twice the length of a block. */
#define FRACTION_BITS 50

typedef struct {
    local lanes *value;
    int first, vectors; /* value[k] starts at the output index first + k * LANES */
    int length;         /* of the input lines */
} sums_t;

typedef struct {
    int base;
    indices offset;
    lanes fraction;
} place_t;

INLINE lanes positive(lanes x) {
    return LARGER(x, (lanes)0);
}

INLINE int2 visible(const sums_t *sums, real first, real pace) {
    const real low = first - sums->first - pace - LANES,
               high = first - sums->first + pace * sums->length + 1;
    return indices_between((low - 1) / LANES, high / LANES, sums->vectors);
}

/* Whether a vector's places, and the samples after them, fit the window of pick_near. */
INLINE bool is_narrow(real step) {
    return step * (LANES - 1) < 2 * LANES - 3;
}

/* The window's base is kept in fixed point, so that its loads do not wait for vector arithmetic. */
INLINE place_t locate_near(const sums_t *sums, int k, real origin, real step) {
    const real one = (long)1 << FRACTION_BITS;
    const int whole = (int)origin;
    const long ahead = (long)((origin - whole) * one) + k * (long)(step * (LANES * one));
    const int end = sums->length + GAP;
    int base = whole + (int)(ahead >> FRACTION_BITS);
    lanes position = (real)(ahead & (((long)1 << FRACTION_BITS) - 1)) * (lanes)(1 / one) +
                     step * (lanes)(LANE_NUMBERS);
    if (__builtin_expect((uint)base >= (uint)max(end - 2 * LANES, 0), 0)) {
        const int inside = clamp(base, 0, end);
        position = positive(position + (base - inside));
        position = SMALLER(position, (lanes)(end - inside));
        base = inside;
    }
    const indices offset = to_indices(position);
    return (place_t){base, offset, position - to_lanes(offset)};
}

INLINE place_t locate(const sums_t *sums, int k, real start, real step, bool narrow) {
    const real origin = start + (step * sums->first + GAP);
    if (narrow)
        return locate_near(sums, k, origin, step);
    const lanes position = origin + step * ((lanes)(LANE_NUMBERS) + k * LANES);
    const lanes whole = floor(position);
    return (place_t){0, to_indices(whole), position - whole};
}

INLINE lanes fetch(line_t line, place_t at, int tap, bool narrow) {
    return narrow ? pick_near(line.gap + at.base, at.offset + tap)
                  : pick(line.gap, clamp(at.offset + tap, 0, line.length + GAP));
}

#include "kernels/spatial/upright.h"

/* Output lines (i, j), from `first` up to `end`; z gives the stretch of each. */
typedef struct {
    int4 first, end;
    int vectors;
    local lanes *sums;
} block_t;

INLINE block_t start_block(int4 size, int4 output, local lanes *sums) {
    const int4 first = size * (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    const int4 end = min(first + size, output), count = end - first;
    const block_t block = {first, end, (count.z + LANES - 1) / LANES, sums};
    for (int k = 0; k < count.x * count.y * block.vectors; k++)
        sums[k] = 0;
    return block;
}

INLINE sums_t sums_of(block_t block, int i, int j, int length) {
    const int line = (j - block.first.y) * (block.end.x - block.first.x) + i - block.first.x;
    return (sums_t){block.sums + line * block.vectors, block.first.z, block.vectors, length};
}

INLINE real sum_at(block_t block, int i, int j, int k) {
    return ((local const real *)sums_of(block, i, j, 0).value)[k - block.first.z];
}

#if HAS_FORWARD
kernel void forward(scan_t scan, global const view_t *views, real alpha, global const real *volume,
                    global const real *lines, real beta, global real *data, local lanes *memory,
                    int4 size) {
    const block_t block = start_block(size, (int4)(scan.bins, scan.views, scan.rows, 0), memory);
    const source_t source = {lines, scan.depth, scan.width};
    for (int batch = 0; batch < max(scan.width, scan.height); batch += BATCH)
        for (int index = block.first.y; index < block.end.y; index++) {
            const view_t view = views[index];
            for (int bin = block.first.x; bin < block.end.x; bin++) {
                const fan_t fan = fan_of(&view, bin);
                sums_t sums = sums_of(block, bin, index, scan.depth);
                for (int plane = batch; plane < min(batch + BATCH, planes_of(scan, fan)); plane++)
                    project_plane(&sums, source, scan, &view, bin, fan, plane);
            }
        }
    for (int index = block.first.y; index < block.end.y; index++) {
        const view_t view = views[index];
        for (int row = block.first.z; row < block.end.z; row++)
            for (int bin = block.first.x; bin < block.end.x; bin++)
                store_sample(scan, &view, index, data, bin, row, alpha,
                             sum_at(block, bin, index, row), beta);
    }
}
#endif

kernel void adjoint(scan_t scan, global const view_t *views, real alpha, global const real *data,
                    global const real *lines, real beta, global real *volume, local lanes *memory,
                    int4 size) {
    const block_t block = start_block(size, (int4)(scan.width, scan.height, scan.depth, 0), memory);
    const source_t source = {lines, scan.rows, scan.bins};
    for (int batch = 0; batch < scan.views; batch += BATCH)
        for (int y = block.first.y; y < block.end.y; y++)
            for (int x = block.first.x; x < block.end.x; x++) {
                sums_t sums = sums_of(block, x, y, scan.rows);
                for (int index = batch; index < min(batch + BATCH, scan.views); index++) {
                    const view_t view = views[index];
                    backproject_view(&sums, source, scan, &view, index, x, y);
                }
            }
    for (int y = block.first.y; y < block.end.y; y++)
        for (int z = block.first.z; z < block.end.z; z++)
            for (int x = block.first.x; x < block.end.x; x++)
                store(volume + voxel_at(scan, x, y, z), alpha, sum_at(block, x, y, z), beta);
}
