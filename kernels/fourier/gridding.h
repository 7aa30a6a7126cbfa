/* Spokes onto the half grid, with no atomics: every cell has one writer, which adds in a fixed
 * order. A spoke holds samples 0 and up; sample -k is the conjugate of sample k. Cell (x, y) is
 * stored at [x][y mod down]. operators/analytic/gridding.c makes the tables. */
#ifndef RD_GRIDDING_H
#define RD_GRIDDING_H

#include "kernels/include/prelude.h"

#define TAPS 5
#define REACH (TAPS / 2.0f)

/* The samples of a spoke inside a box, first to last. */
static inline int2 clip_spoke(float4 spoke, float2 low, float2 high, int samples) {
    const float2 a = low * spoke.zw, b = high * spoke.zw;
    const float first = fmax(a.x, fmin(a.y, b.y)), last = fmin(b.x, fmax(a.y, b.y));
    return (int2)((int)ceil(clamp(first, 1.0f - samples, (float)samples)),
                  (int)floor(clamp(last, (float)-samples, samples - 1.0f)));
}

#if RD_GPU

#define SHARPNESS 9.1f
#define BUCKETS_PER_VIEW 2
#define GROUP_DOWN 8
#define GROUP_ACROSS 16
#define HUB 64

/* How many spokes have a lower direction than this bucket's, counting on round the half turn. */
static inline int spokes_before(__global const uint *starts, int bucket, int views) {
    const int buckets = BUCKETS_PER_VIEW * views;
    const int laps = bucket < 0 ? -1 : bucket >= buckets;
    return starts[bucket - laps * buckets] + laps * views;
}

/* The sum over every `stride`th spoke that passes the cell. */
static inline real2 gather(__global const real2 *values, __global const float4 *spokes,
                           __global const uint *starts, int views, int samples, float2 cell,
                           int offset, int stride) {
    const float sine = REACH * M_SQRT2_F * native_rsqrt(fmax(dot(cell, cell), 1.0f));
    int first = 0, count = views;
    if (sine < 0.9f) {
        const float scale = BUCKETS_PER_VIEW * views / M_PI_F;
        const float middle = (atan2(cell.y, cell.x) + M_PI_2_F) * scale,
                    half_width = asin(sine) * scale;
        first = spokes_before(starts, (int)floor(middle - half_width), views);
        count = min(spokes_before(starts, (int)ceil(middle + half_width), views) - first, views);
    }
    real2 sum = 0;
    for (int i = first + offset; i < first + count; i += stride) {
        const int index = i < 0 ? i + views : i >= views ? i - views : i;
        const float4 spoke = spokes[index];
        const int2 range = clip_spoke(spoke, cell - REACH, cell + REACH, samples);
        __global const real2 *line = values + (long)index * samples;
        const float2 step = spoke.xy * (1 / REACH);
        float2 at = mad((float2)range.x, spoke.xy, -cell) * (1 / REACH);
        for (int k = range.x; k <= range.y; k++, at += step) {
            const float height =
                native_sqrt(fabs(1 - at.x * at.x)) + native_sqrt(fabs(1 - at.y * at.y));
            const real weight = native_exp2(SHARPNESS * M_LOG2E_F * (height - 2));
            const real2 value = line[abs(k)];
            sum += (real2)(value.x, k < 0 ? -value.y : value.y) * weight;
        }
    }
    return sum;
}

static inline long cell_index(int x, int y, int across, int down) {
    return ((long)get_global_id(2) * across + x) * down + (y < 0 ? y + down : y);
}

/* Near the origin every spoke passes, so several work-items share a cell. */
__kernel void gather_hub(__global const real2 *values, __global real2 *grid,
                         __global const float4 *spokes, __global const uint *starts, int views,
                         int samples, int across, int down) {
    __local real2 parts[GROUP_ACROSS][GROUP_DOWN];
    const int x = get_group_id(1), y = (int)get_global_id(0) - HUB, part = get_local_id(1);
    parts[part][get_local_id(0)] =
        gather(values + get_global_id(2) * views * samples, spokes, starts, views, samples,
               (float2)(x, y), part, GROUP_ACROSS);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (part != 0)
        return;
    real2 sum = 0;
    for (int i = 0; i < GROUP_ACROSS; i++)
        sum += parts[i][get_local_id(0)];
    grid[cell_index(x, y, across, down)] = sum;
}

__kernel void gather_cells(__global const real2 *values, __global real2 *grid,
                           __global const float4 *spokes, __global const uint *starts, int views,
                           int samples, int across, int down) {
    const int x = get_global_id(1), y = (int)get_global_id(0) - down / 2;
    if (x >= HUB || y < -HUB || y >= HUB)
        grid[cell_index(x, y, across, down)] =
            gather(values + get_global_id(2) * views * samples, spokes, starts, views, samples,
                   (float2)(x, y), 0, 1);
}

#else

#include "kernels/include/cpu.h"

#define PHASE_BITS 11
#define TILE 96
#define BORDER 8 /* past the kernel's width, so that rounding cannot write outside */
#define PITCH (TILE + 2 * BORDER + 8)

typedef real8 __attribute__((aligned(sizeof(real)))) loose_real8;

typedef real16 __attribute__((aligned(sizeof(real8)))) cell_run;

/* `x` and `y` are in cells of the tile, with 32 bits of fraction. A table row is 3 zeros and
 * then the taps, so loading it earlier shifts them into a run of 8 cells that starts at a multiple
 * of 4: overlapping stores at any other offset would stall the next sample's loads. */
ALWAYS_INLINE void spread_sample(real2 *tile, real2 value, real16 signs, long x, long y,
                                 __global const real *taps) {
    __global const real *across = taps + ((uint)x >> (32 - PHASE_BITS)) * 8 + 3;
    __global const real *along = taps + ((uint)y >> (32 - PHASE_BITS)) * 8 + (~y >> 32 & 3);
    const real8 weights = *(__global const loose_real8 *)along;
    const real16 row = weights.s0011223344556677 * (value.s0101010101010101 * signs);
    real2 *cells = tile + (x >> 32) * PITCH + (y >> 32 & ~3L);
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
        *(cell_run *)(cells + tap * PITCH) += row * across[tap];
}

/* Neighbouring samples add to the same cells, and would wait for each other, so the run's halves
 * take turns. The next spoke's run is about `samples` on. */
OUT_OF_LINE void spread_run(real2 *restrict tile, __global const real2 *values, int count, long2 at,
                            long2 step, real sign, __global const real *taps, int samples) {
    const real16 signs = ((real2)(1, sign)).s0101010101010101;
    const long half_count = count / 2;
    const long2 apart = half_count * step;
    long x = at.x, y = at.y;
    for (int k = 0; k < count + 8; k += 8)
        PREFETCH(values + 2 * samples + k);
    for (long k = 0; k < half_count; k++, x += step.x, y += step.y) {
        spread_sample(tile, values[k], signs, x, y, taps);
        spread_sample(tile, values[k + half_count], signs, x + apart.x, y + apart.y, taps);
    }
    if (count % 2)
        spread_sample(tile, values[count - 1], signs, x + apart.x, y + apart.y, taps);
}

/* A quick test, which errs towards true. */
static inline bool passes_tile(float2 step, float2 middle) {
    return fabs(step.x * middle.y - step.y * middle.x) <=
           (TILE / 2 + TAPS) * (step.x + fabs(step.y));
}

/* A work-item owns a tile, and adds in all the samples that reach it. */
__kernel void spread_tiles(__global const real2 *values, __global real2 *grid,
                           __global const float4 *spokes, __global const real *taps, int views,
                           int samples, int across, int down) {
    real2 tile[(TILE + 2 * BORDER) * PITCH] __attribute__((aligned(128)));
    for (int i = 0; i < (TILE + 2 * BORDER) * PITCH / 8; i++)
        ((real16 *)tile)[i] = 0;
    const int2 corner = (int2)(get_global_id(1) * TILE, (int)get_global_id(0) * TILE - down / 2);
    const float2 low = convert_float2(corner) - REACH, high = low + (TILE - 1 + TAPS);
    /* A sample's first tap, rounded to the table's phases. */
    const long2 origin =
        (convert_long2(BORDER + 1 - corner) << 32) - ((long)TAPS << 31) + (1L << (31 - PHASE_BITS));
    values += get_global_id(2) * views * samples;
    for (int i = 0; i < views; i++, values += samples) {
        if (!passes_tile(spokes[i].xy, (low + high) / 2))
            continue;
        const int2 range = clip_spoke(spokes[i], low, high, samples);
        const long2 step = convert_long2(spokes[i].xy * 0x1p32f);
        const int ahead = max(range.x, 0), behind = max(-range.y, 1);
        if (range.y >= ahead)
            spread_run(tile, values + ahead, range.y - ahead + 1, origin + ahead * step, step, 1,
                       taps, samples);
        if (-range.x >= behind)
            spread_run(tile, values + behind, -range.x - behind + 1, origin - behind * step, -step,
                       -1, taps, samples);
    }
    for (int x = 0; x < min(TILE, across - corner.x); x++) {
        __global real2 *column = grid + (get_global_id(2) * across + corner.x + x) * down;
        for (int y = 0; y < min(TILE, down / 2 - corner.y); y += 8)
            *(__global real16 *)(column + corner.y + y + (corner.y + y < 0 ? down : 0)) =
                *(real16 *)(tile + (BORDER + x) * PITCH + BORDER + y);
    }
}

#endif
#endif
