/* Flat and dark correction, repair and logarithm, straight from samples of the type STORED. */
#include "kernels/steps/lanes.h"
#include "kernels/steps/tally.h"

#ifdef STORED_HALF
#define SAMPLE(pointer) ((real)vload_half(0, pointer))
#define SAMPLES(pointer) CONVERT(RD_REAL, LANES_OF(vload_half)(0, pointer))
#else
#define SAMPLE(pointer) ((real)(*(pointer)))
#define SAMPLES(pointer) CONVERT(RD_REAL, LOAD(pointer))
#endif

#define REACH 40        /* bins searched for a sound neighbour: past the gaps of tiled detectors */
#define OPAQUE 1e-5f    /* the transmission of a wide region that no signal came through */
#define DEAD_BELOW 0.1f /* of the neighbours' response */
#define HOT_ABOVE 0.25f /* extra dark signal, as a part of the neighbours' response */
#define EDGE_BINS 4

/* The mean of each pixel's finite samples. With `zinger` above 0, the brightest is left out when it
 * exceeds the mean of the others by that fraction. */
__kernel void mean_frames(__global const STORED *frames, ulong first, ulong count, ulong pixels,
                          real zinger, __global real *means) {
    RD_FOR_EACH (pixel, pixels) {
        real sum = 0, brightest = -INFINITY;
        ulong used = 0;
        for (ulong frame = first; frame < first + count; frame++) {
            const real value = SAMPLE(frames + frame * pixels + pixel);
            if (isfinite(value)) {
                sum += value;
                brightest = MOST(brightest, value);
                used++;
            }
        }
        const real others = (sum - brightest) / ((real)used - 1);
        const bool struck = zinger > 0 && used > 1 && brightest > others * (1 + zinger);
        means[pixel] = struck ? others : sum / used;
    }
}

/* Of the five values around `bin`, which reach inwards at the ends of the row. */
static real local_median(__global const real *row, ulong bin, ulong bins) {
    const ulong count = min(bins, 5ul), first = min(bin - min(bin, 2ul), bins - count);
    for (ulong i = first; i < first + count; i++) {
        ulong below = 0, not_above = 0;
        for (ulong j = first; j < first + count; j++) {
            below += row[j] < row[i];
            not_above += row[j] <= row[i];
        }
        if (below <= count / 2 && not_above > count / 2)
            return row[i];
    }
    return NAN;
}

/* beam = flat - dark, or NaN at a dead or hot pixel; drift is its change over the scan. */
__kernel void beam_tables(__global const real *dark, __global const real *before,
                          __global const real *after, ulong pixels, ulong bins, ulong2 counted_rows,
                          ulong2 counted_bins, __global real *beam, __global real *drift,
                          __global uint *tally) {
    RD_FOR_EACH (pixel, pixels) {
        const ulong row = pixel / bins, bin = pixel % bins;
        const real usual_dark = local_median(dark + row * bins, bin, bins);
        const real usual = local_median(before + row * bins, bin, bins) - usual_dark;
        const real start = before[pixel] - dark[pixel];
        const real end = after ? after[pixel] - dark[pixel] : start, weakest = LEAST(start, end);
        const bool hot = usual > 0 && dark[pixel] - usual_dark > HOT_ABOVE * usual;
        const bool dead = !isfinite(start + end) || weakest <= 0 || weakest < DEAD_BELOW * usual;
        beam[pixel] = hot || dead ? NAN : start;
        if (after)
            drift[pixel] = end - start;
        if (row >= counted_rows.x && row < counted_rows.y && bin >= counted_bins.x &&
            bin < counted_bins.y)
            tally_add(tally, hot ? TALLY_HOT : TALLY_DEAD, hot || dead);
    }
}

typedef struct {
    __global const STORED *samples;
    __global const real *dark, *beam, *drift; /* beam and drift may be null */
    real progress;                            /* through the scan, from 0 to 1 */
    real lowest;                              /* sound value */
} frame;

static inline real corrected(const frame *f, ulong at) {
    const real value = SAMPLE(f->samples + at);
    if (!f->beam)
        return value;
    const real beam = f->drift ? fma(f->progress, f->drift[at], f->beam[at]) : f->beam[at];
    return (value - f->dark[at]) / beam;
}

static inline lanes corrected_lanes(const frame *f, ulong at) {
    const lanes value = SAMPLES(f->samples + at);
    if (!f->beam)
        return value;
    lanes beam = LOAD(f->beam + at);
    if (f->drift)
        beam = fma((lanes)f->progress, LOAD(f->drift + at), beam);
    return (value - LOAD(f->dark + at)) / beam;
}

#define SOUND(f, value) ((value) >= (f)->lowest && (value) < (real)INFINITY)

/* The distance to the nearest sound sample within `reach` steps, or 0. */
static int nearest_sound(const frame *f, ulong at, long step, ulong reach, real *value) {
    for (int distance = 1; distance <= reach; distance++) {
        *value = corrected(f, at + distance * step);
        if (SOUND(f, *value))
            return distance;
    }
    return 0;
}

/* Between the nearest sound samples on either side; NaN when there is none. */
static real interpolate(const frame *f, ulong at, long step, ulong reach_back, ulong reach_on) {
    real back = 0, on = 0;
    const int to_back = nearest_sound(f, at, -step, reach_back, &back);
    const int to_on = nearest_sound(f, at, step, reach_on, &on);
    if (to_back && to_on)
        return (real)to_on / (to_back + to_on) * back + (real)to_back / (to_back + to_on) * on;
    return to_back ? back : to_on ? on : NAN;
}

static real repaired(const frame *f, ulong row, ulong bin, ulong4 raw, ulong row_reach) {
    const ulong at = row * raw.z + bin, reach = REACH;
    real value = interpolate(f, at, 1, min(bin, reach), min(raw.z - 1 - bin, reach));
    if (isnan(value))
        value = interpolate(f, at, raw.z, min(row, row_reach), min(raw.y - 1 - row, row_reach));
    if (!isnan(value))
        return value;
    if (f->lowest > 0 && corrected(f, at) < f->lowest)
        return OPAQUE;
    return f->beam ? 1 : 0;
}

/* `raw` is (views, rows, bins); `part` is the first row, rows, first bin and bins that are wanted.
 * With a null `out`, this only counts. */
__kernel void correct(__global const STORED *data, ulong4 raw, ulong4 part,
                      __global const real *dark, __global const real *beam,
                      __global const real *drift, int take_log, ulong row_reach,
                      ulong2 counted_rows, __global real *out, __global uint *tally) {
    const ulong view = get_global_id(2), row = part.x + get_global_id(1), bins = part.w;
    if (view >= raw.x || get_global_id(1) >= part.y)
        return;
    const frame f = {data + view * raw.y * raw.z,
                     dark,
                     beam,
                     drift,
                     (real)view / max(raw.x - 1, 1ul),
                     take_log ? FLT_MIN : nextafter((real)-INFINITY, (real)0)};
    const ulong from = row * raw.z + part.z, to = (view * part.y + get_global_id(1)) * bins;
    uint repairs = 0;
    for (ulong bin = get_global_id(0) * LANES; bin < bins; bin += get_global_size(0) * LANES) {
        lanes value = bin + LANES <= bins ? corrected_lanes(&f, from + bin) : (lanes)NAN;
        if (!ALL(SOUND(&f, value))) {
            real each[LANES];
            for (ulong i = 0; i < LANES; i++) {
                each[i] = bin + i < bins ? corrected(&f, from + bin + i) : 1;
                if (!SOUND(&f, each[i])) {
                    each[i] = repaired(&f, row, part.z + bin + i, raw, row_reach);
                    repairs++;
                }
            }
            value = LOAD(each);
        }
        if (out)
            store_some(take_log ? -log(value) : value, out + to + bin, bins - bin);
    }
    if (row >= counted_rows.x && row < counted_rows.y)
        tally_add(tally, TALLY_REPAIRED, repairs);
}

static real mean_of(__global const STORED *samples, ulong count, ulong step) {
    real sum = 0;
    for (ulong i = 0; i < count; i++)
        sum += SAMPLE(samples + i * step);
    return sum / count;
}

/* Of `probes` evenly spread lines, counts those whose two ends are brighter than their whole, as
 * the open beam is beside a sample. */
__kernel void count_bright_edges(__global const STORED *data, ulong lines, ulong bins, ulong probes,
                                 __global uint *tally) {
    RD_FOR_EACH (probe, probes) {
        __global const STORED *line = data + (2 * probe + 1) * lines / (2 * probes) * bins;
        const ulong step = max(bins / 64, 1ul);
        const real whole = mean_of(line, bins / step, step);
        const real left = mean_of(line, EDGE_BINS, 1);
        const real right = mean_of(line + bins - EDGE_BINS, EDGE_BINS, 1);
        tally_add(tally, TALLY_BRIGHT_EDGES, whole > 0 && LEAST(left, right) > 1.03f * whole);
    }
}
