/* The GPU projectors for upright scans, whose detector columns are parallel to z. There a line of
 * voxels along z meets a line of detector samples at evenly spaced places, so every direction and
 * model comes down to resampling whole lines, and the geometry is worked out once for each.
 *
 * The file that includes this says how lines are held, by defining:
 *   sums_t           a stretch of one output line, as `value[SUMS]`
 *   source_t, line_t the input, and line_of(source, i, j): bin i of view j, or voxels (i, j)
 *   locate()         the place start + step * index, for the output index of value[k]
 *   fetch()          the sample `tap` past a place; zero off the line's ends
 * Those two are told `narrow` when no tap is over 2. */
#ifndef RD_SPATIAL_UPRIGHT_H
#define RD_SPATIAL_UPRIGHT_H

#include "kernels/spatial/scalar.h"

INLINE void blend_lines(sums_t *sums, line_t a, real wa, line_t b, real wb, real start, real step) {
    UNROLL
    for (int k = 0; k < SUMS; k++) {
        const place_t at = locate(sums, k, start, step, true);
        const real low = wa * fetch(a, at, 0, true) + wb * fetch(b, at, 0, true);
        const real rise = wa * fetch(a, at, 1, true) + (wb * fetch(b, at, 1, true) - low);
        sums->value[k] = at.fraction * rise + (sums->value[k] + low);
    }
}

/* Adds the bilinear interpolation at `across` among `count` lines. The lines are (across, other)
 * or, if swapped, (other, across). */
INLINE void add_interpolated(sums_t *sums, source_t source, real across, int count, int other,
                             bool swapped, real weight, real start, real step) {
    if (!(across > -1 && across + 1 < count + 1))
        return;
    const int above = (int)(across + 1);
    const real share = weight * (above - across);
    const real wa = above > 0 ? share : 0, wb = above < count ? weight - share : 0;
    const int i = max(above - 1, 0), j = min(above, count - 1);
    const line_t a = line_of(source, swapped ? other : i, swapped ? i : other);
    const line_t b = line_of(source, swapped ? other : j, swapped ? j : other);
    blend_lines(sums, a, wa, b, wb, start, step);
}

/* The transpose of interpolation: the line's sample i goes to the sums around first + pace * i, so
 * each sum takes the samples under a hat of half-width 1 / pace. */
INLINE void add_collected(sums_t *sums, line_t line, real weight, real first, real pace) {
    const real step = 1 / pace, start = -first * step, slope = weight * pace;
    if (pace >= 1) {
        UNROLL
        for (int k = 0; k < SUMS; k++) {
            const place_t at = locate(sums, k, start, step, true);
            const real f = at.fraction;
            sums->value[k] =
                positive(weight - slope * f) * fetch(line, at, 0, true) +
                (positive(weight - slope + slope * f) * fetch(line, at, 1, true) + sums->value[k]);
        }
    } else if (pace >= (real)0.667f) {
        const real edge = weight - slope;
        UNROLL
        for (int k = 0; k < SUMS; k++) {
            const place_t at = locate(sums, k, start - (real)0.5f, step, true);
            const real off = slope * at.fraction - slope / 2;
            sums->value[k] = positive(edge - off) * fetch(line, at, 0, true) +
                             ((weight - fabs(off)) * fetch(line, at, 1, true) +
                              (positive(edge + off) * fetch(line, at, 2, true) + sums->value[k]));
        }
    } else {
        const int taps = (int)(2 * step) + 1;
        UNROLL
        for (int k = 0; k < SUMS; k++) {
            const place_t at = locate(sums, k, start - step + 1, step, false);
            real off = slope * (1 - step - at.fraction);
#pragma unroll 1
            for (int tap = 0; tap < taps; tap++, off += slope)
                sums->value[k] += positive(weight - fabs(off)) * fetch(line, at, tap, false);
        }
    }
}

INLINE real affine_xy(real4 m, real x, real y) {
    return m.x * x + (m.y * y + m.w);
}

/* Where the voxels (x, y, z) land: at this bin, and at the rows start + step * z. */
typedef struct {
    real bin, start, step, magnification;
} landing_t;

INLINE landing_t landing(const view_t *view, int x, int y) {
    const real m = 1 / affine_xy(view->to_depth, x, y);
    return (landing_t){m * affine_xy(view->to_bin, x, y), m * affine_xy(view->to_row, x, y),
                       m * view->to_row.z, m};
}

/* The rays of one bin, which share a vertical plane; the leading axis comes first. */
typedef struct {
    bool along_x;
    real4 point, direction;
    real pace; /* 1 / direction.x */
} fan_t;

INLINE fan_t fan_along(const view_t *view, int bin, bool along_x) {
    const real4 point = ray_point(view, bin, 0), direction = ray_direction(view, bin, 0);
    return (fan_t){along_x, along_x ? point : point.yxzw, along_x ? direction : direction.yxzw,
                   1 / (along_x ? direction.x : direction.y)};
}

INLINE fan_t fan_of(const view_t *view, int bin) {
    const real4 direction = fabs(ray_direction(view, bin, 0));
    return fan_along(view, bin, direction.x > TIE_BREAK * direction.y);
}

/* Where a fan meets a plane of its leading axis: at `across`, and the slices start + step * row. */
typedef struct {
    real across, start, step;
} crossing_t;

INLINE crossing_t crossing(const view_t *view, fan_t fan, int plane) {
    const real t = (plane - fan.point.x) * fan.pace;
    return (crossing_t){fan.point.y + t * fan.direction.y, fan.point.z + t * fan.direction.z,
                        view->v.z + t * (view->spread * view->v.z)};
}

INLINE int planes_of(scan_t scan, fan_t fan) {
    return fan.along_x ? scan.width : scan.height;
}

/* Adds one plane of the volume to a detector column. */
INLINE void project_plane(sums_t *sums, source_t volume, scan_t scan, const view_t *view, int bin,
                          fan_t fan, int plane) {
    const int count = fan.along_x ? scan.height : scan.width;
    if (WEIGHTS == JOSEPH) {
        const crossing_t at = crossing(view, fan, plane);
        add_interpolated(sums, volume, at.across, count, plane, fan.along_x, 1, at.start, at.step);
        return;
    }
    const fan_t left = fan_along(view, bin - 1, fan.along_x);
    const fan_t right = fan_along(view, bin + 1, fan.along_x);
    const real a = crossing(view, left, plane).across, b = crossing(view, right, plane).across;
    const int2 between = indices_between(min(a, b), max(a, b), count);
    for (int across = between.x; across <= between.y; across++) {
        const int x = fan.along_x ? plane : across, y = fan.along_x ? across : plane;
        const landing_t at = landing(view, x, y);
        add_collected(sums, line_of(volume, x, y),
                      LARGER(1 - fabs(bin - at.bin), 0) * at.magnification * at.magnification,
                      at.start, at.step);
    }
}

/* Adds one view to the voxels (x, y, z). Its samples already bear their ray_weight. */
INLINE void backproject_view(sums_t *sums, source_t data, scan_t scan, const view_t *view,
                             int index, int x, int y) {
    const landing_t at = landing(view, x, y);
    if (WEIGHTS != JOSEPH) {
        add_interpolated(sums, data, at.bin, scan.bins, index, false,
                         at.magnification * at.magnification, at.start, at.step);
        return;
    }
    /* The bins whose fans pass within a step of the voxels, along x or along y. */
    const real2 spread = fabs(view->to_bin.xy - at.bin * view->to_depth.xy);
    const real2 tilt = fabs(view->to_depth.xy);
    const real reach =
        max(spread.x, spread.y) / (affine_xy(view->to_depth, x, y) - max(tilt.x, tilt.y));
    const int2 bins = indices_between(at.bin - reach, at.bin + reach, scan.bins);
    for (int bin = bins.x; bin <= bins.y; bin++) {
        const fan_t fan = fan_of(view, bin);
        const crossing_t met = crossing(view, fan, fan.along_x ? x : y);
        const real weight = 1 - fabs((fan.along_x ? y : x) - met.across);
        if (weight > 0)
            add_collected(sums, line_of(data, bin, index), weight, met.start, met.step);
    }
}

#endif
