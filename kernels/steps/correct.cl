/* Flat and dark correction, repair and logarithm, straight from samples of the type STORED. */
#include "kernels/steps/cubic.h"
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
#define FLANK 3         /* bins over which an opaque part's shadow is softened */
#define OPAQUE 1e-5f    /* the transmission of a wide region that no signal came through */
#define DEAD_BELOW 0.1f /* of the neighbours' response */
#define HOT_ABOVE 0.25f /* extra dark signal, as a part of the neighbours' response */

enum { TALLY_DEAD, TALLY_HOT };

/* From stored samples to counts, and on to transmissions. */
typedef struct {
    real offset, wrap; /* added to all samples, and to negative ones */
    real low, high;    /* of the counts that measure something */
    real bias, least_transmission;
} decoding;

/* Infinite when the detector overflowed, and NaN when it marked the sample in another way. */
static inline real counts_at(__global const decoding *d, __global const STORED *sample) {
    const real stored = SAMPLE(sample), value = stored + d->offset + (stored < 0 ? d->wrap : 0);
    return !isfinite(value) || value < d->low ? NAN : value > d->high ? INFINITY : value;
}

/* The mean of each pixel's sound samples, after moving each frame back by its shift. With `zinger`
 * above 0, the brightest is left out when it exceeds the mean of the others by that fraction. */
__kernel void mean_frames(__global const STORED *frames, ulong first, ulong count, ulong pixels,
                          ulong bins, __global const decoding *d, __global const real *shifts,
                          real zinger, __global real *means) {
    RD_FOR_EACH (pixel, pixels) {
        const long bin = pixel % bins;
        real sum = 0, brightest = -INFINITY;
        ulong used = 0, overflowed = 0;
        for (ulong frame = first; frame < first + count; frame++) {
            __global const STORED *row = frames + frame * pixels + pixel - bin;
            real value = shifts ? 0 : counts_at(d, row + bin);
            for (int k = 0; shifts && k < 4; k++) {
                const real whole = floor(shifts[frame]);
                value += CUBIC_WEIGHT(k, shifts[frame] - whole) *
                         counts_at(d, row + clamp(bin + (long)whole + k - 1, 0l, (long)bins - 1));
            }
            overflowed += value == INFINITY;
            if (isfinite(value)) {
                sum += value;
                brightest = MOST(brightest, value);
                used++;
            }
        }
        const real others = (sum - brightest) / ((real)used - 1);
        const bool struck = zinger > 0 && used > 1 && brightest > others * (1 + zinger);
        means[pixel] = overflowed > used ? INFINITY : struck ? others : sum / used;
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

/* A group's beam is flat - dark for an exposure of 1, or NaN at a dead, hot or unlit pixel. */
__kernel void beam_table(__global const real *dark, __global const real *flat, ulong pixels,
                         ulong bins, real least_beam, real exposure, ulong2 counted_rows,
                         ulong2 counted_bins, ulong group, __global real *beams,
                         __global uint *tally) {
    RD_FOR_EACH (pixel, pixels) {
        const ulong row = pixel / bins, bin = pixel % bins;
        const real usual_dark = local_median(dark + row * bins, bin, bins);
        const real usual = local_median(flat + row * bins, bin, bins) - usual_dark;
        const real beam = flat[pixel] - dark[pixel];
        const bool hot = usual > 0 && dark[pixel] - usual_dark > HOT_ABOVE * usual;
        const bool dead = !isfinite(beam) || beam <= least_beam || beam < DEAD_BELOW * usual;
        beams[group * pixels + pixel] = hot || dead ? NAN : beam / exposure;
        if (row >= counted_rows.x && row < counted_rows.y && bin >= counted_bins.x &&
            bin < counted_bins.y)
            tally_add(tally, hot ? TALLY_HOT : TALLY_DEAD, hot || dead);
    }
}

/* A view's beam lies `later` of the way from one group's to the next, and has moved by `shift`. */
typedef struct {
    real group, later, exposure, shift, air;
} view_beam;

typedef struct {
    __global const STORED *samples;
    __global const decoding *decoding;
    __global const real *dark, *beam; /* null when there is nothing to correct */
    view_beam view;
    ulong pixels, bins;
    real lowest; /* sound value */
} frame;

static inline real beam_at(const frame *f, ulong at) {
    const real beam = f->beam[at];
    return f->view.later > 0 ? fma(f->view.later, f->beam[f->pixels + at] - beam, beam) : beam;
}

static real moved_beam_at(const frame *f, ulong at) {
    const long bin = at % f->bins;
    const real whole = floor(-f->view.shift);
    real beam = 0;
    for (int k = 0; k < 4; k++)
        beam += CUBIC_WEIGHT(k, -f->view.shift - whole) *
                beam_at(f, at - bin + clamp(bin + (long)whole + k - 1, 0l, (long)f->bins - 1));
    return isnan(beam_at(f, at)) ? NAN : beam;
}

static inline real corrected(const frame *f, ulong at) {
    if (!f->beam)
        return SAMPLE(f->samples + at);
    const real beam =
        f->view.exposure * (f->view.shift != 0 ? moved_beam_at(f, at) : beam_at(f, at));
    const real value =
        (counts_at(f->decoding, f->samples + at) - f->dark[at] + f->decoding->bias) / beam;
    return MOST(value, f->decoding->least_transmission);
}

/* NaN in the lanes that `corrected` has to look at. */
static inline lanes corrected_lanes(const frame *f, ulong at) {
    const lanes stored = SAMPLES(f->samples + at);
    if (!f->beam)
        return stored;
    __global const decoding *d = f->decoding;
    const lanes counts = stored + d->offset + (stored < (real)0 ? (lanes)d->wrap : (lanes)0);
    lanes beam = LOAD(f->beam + at);
    if (f->view.later > 0)
        beam = fma((lanes)f->view.later, LOAD(f->beam + f->pixels + at) - beam, beam);
    const lanes value = (counts - LOAD(f->dark + at) + d->bias) / (f->view.exposure * beam);
    return counts >= d->low && counts <= d->high && value > d->least_transmission ? value
                                                                                  : (lanes)NAN;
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
    return f->lowest > 0 ? exp(-f->view.air) : f->beam ? 1 : 0;
}

/* Clipped, an opaque part's shadow has edges that are too sharp for the views to sample, and would
 * streak the slice. So a sample near them becomes the mean of those around. */
static real softened(const frame *f, ulong at, real own) {
    const real weights[] = {0.33f, 0.235f, 0.085f, 0.015f}, least = f->decoding->least_transmission;
    const long bin = at % f->bins;
    real sum = 0;
    bool is_near = false;
    for (long k = -FLANK; k <= FLANK; k++) {
        const ulong other = at - bin + clamp(bin + k, 1l, (long)f->bins - 2);
        const real value = corrected(f, other);
        sum += weights[abs(k)] * log(SOUND(f, value) ? value : own);
        is_near |= value <= least &&
                   (corrected(f, other - 1) <= least || corrected(f, other + 1) <= least);
    }
    return is_near ? exp(sum) : own;
}

/* Whether a starved ray may lie within FLANK of these lanes. */
static inline bool is_by_starved(const frame *f, ulong at) {
    return f->beam && f->lowest > 0 && f->decoding->least_transmission > 0 && f->bins > 2 &&
           (at % f->bins < FLANK || at % f->bins + LANES + FLANK > f->bins || LANES < 2 * FLANK ||
            !ALL(SOUND(f, corrected_lanes(f, at - FLANK) * corrected_lanes(f, at + FLANK))));
}

/* `raw` is (views, rows, bins); `part` is the first row, rows, first bin and bins that are wanted.
 * With a null `out`, this only counts. */
__kernel void correct(__global const STORED *data, ulong4 raw, ulong4 part,
                      __global const decoding *d, __global const view_beam *views,
                      __global const real *dark, __global const real *beams, int take_log,
                      ulong row_reach, ulong2 counted_rows, __global real *out,
                      __global uint *tally) {
    const ulong view = get_global_id(2), row = part.x + get_global_id(1), bins = part.w;
    if (view >= raw.x || get_global_id(1) >= part.y)
        return;
    frame f = {data + view * raw.y * raw.z,
               d,
               dark,
               beams,
               {0, 0, 1, 0, 0},
               raw.y * raw.z,
               raw.z,
               take_log ? FLT_MIN : nextafter((real)-INFINITY, (real)0)};
    if (beams) {
        f.view = views[view];
        f.beam += (ulong)f.view.group * f.pixels;
    }
    const ulong from = row * raw.z + part.z, to = (view * part.y + get_global_id(1)) * bins;
    uint repairs = 0;
    for (ulong bin = get_global_id(0) * LANES; bin < bins; bin += get_global_size(0) * LANES) {
        lanes value =
            bin + LANES <= bins && f.view.shift == 0 ? corrected_lanes(&f, from + bin) : (lanes)NAN;
        const bool softens = is_by_starved(&f, from + bin);
        if (softens || !ALL(SOUND(&f, value))) {
            real each[LANES];
            for (ulong i = 0; i < LANES; i++) {
                each[i] = bin + i < bins ? corrected(&f, from + bin + i) : 1;
                if (!SOUND(&f, each[i])) {
                    each[i] = repaired(&f, row, part.z + bin + i, raw, row_reach);
                    repairs++;
                } else if (softens && bin + i < bins) {
                    each[i] = softened(&f, from + bin + i, each[i]);
                }
            }
            value = LOAD(each);
        }
        if (out)
            store_some((take_log ? -log(value) : value) - f.view.air, out + to + bin, bins - bin);
    }
    if (row >= counted_rows.x && row < counted_rows.y)
        tally_add(tally, 0, repairs);
}
