/* Detector rows on their way into and out of the transforms; see operators/analytic/spectra.h. */
#include "kernels/filter/weight.h"

#define MAX_WORKERS 128
#define PROFILE_VIEWS 128
#define PROFILE_BINS 32

/* Per detector row, over some views: the sums at both edges, `inset` bins inside them, of the
 * peaks, and of the steps between neighbours at the edges. */
__kernel void profile_rows(__global const real *data, __global float *profiles, ulong views,
                           ulong rows, ulong bins, ulong inset) {
    __local float4 edge_sums[MAX_WORKERS];
    __local float2 level_sums[MAX_WORKERS];
    const ulong row = get_group_id(0), worker = get_local_id(0);
    const ulong used = min(views, (ulong)PROFILE_VIEWS);
    float4 edges = 0;
    float2 levels = 0;
    for (ulong i = worker; i < used; i += get_local_size(0)) {
        __global const real *p = data + (i * views / used * rows + row) * bins;
        edges +=
            (float4)((float)p[0], (float)p[bins - 1], (float)p[inset], (float)p[bins - 1 - inset]);
        float peak = 0;
        for (ulong k = 0; k < PROFILE_BINS; k++)
            peak = fmax(peak, fabs((float)p[(2 * k + 1) * bins / (2 * PROFILE_BINS)]));
        const real step = (fabs(p[1] - p[0]) + fabs(p[bins - 1] - p[bins - 2])) / 2;
        levels += (float2)(peak, (float)step);
    }
    edge_sums[worker] = edges;
    level_sums[worker] = levels;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (worker != 0)
        return;
    for (ulong i = 1; i < get_local_size(0); i++) {
        edges += edge_sums[i];
        levels += level_sums[i];
    }
    vstore4(edges / used, 0, profiles + 6 * row);
    vstore2(levels / used, 0, profiles + 6 * row + 4);
}

/* Past an edge, the weighted edge sample fades out over that side's pad width. */
static inline lanes weighted_samples(__global const real *samples, long bin, long bins, real2 pads,
                                     const weighting *scan, const view_weights *view, real row) {
    const lanes at = (real)bin + LANE_INDEX;
    if (bin >= 0 && bin + LANES <= bins)
        return load_lanes(samples + bin) * ray_weight(scan, view, at, row);
    const real last = (real)(bins - 1);
    if ((real)(bin + LANES) <= -pads.x || (real)bin > last + pads.y)
        return (lanes)0;
    lane_array values;
    for (int k = 0; k < LANES; k++)
        values.one[k] = samples[clamp(bin + k, 0L, bins - 1)];
    const lanes fade = at < (real)0 ? (real)1 - rise(-at, (lanes)pads.x)
                                    : (real)1 - rise(at - last, (lanes)pads.y);
    return values.all * fade * ray_weight(scan, view, clamp(at, (real)0, last), row);
}

/* Without a table, every ray counts as 1. */
static inline view_weights weights_of(__global const real *table, ulong view) {
    const view_weights even = {.toward = {1, 0, 0}, .gain = {1, 0, 0}};
    return table ? ((__global const view_weights *)table)[view] : even;
}

__kernel void weigh_rows(__global real *data, __global const real *view_table, ulong rows,
                         ulong bins, int divergent, int sharing, real arc, real feather) {
    const weighting scan = {divergent, sharing, arc, feather};
    const view_weights view = weights_of(view_table, get_group_id(0) / rows);
    __global real *line = data + get_group_id(0) * bins;
    FOR_LANES(bin, bins) {
        store_some(
            weighted_samples(line, bin, bins, (real2)0, &scan, &view, get_group_id(0) % rows),
            line + bin, bins - bin);
    }
}

__kernel void pack_rows(__global const real *data, __global real2 *lines,
                        __global const real *view_table, __global const real2 *pad_widths,
                        ulong views, ulong rows, ulong bins, ulong first_row, ulong rows_used,
                        ulong first_line, ulong length, ulong lead, int divergent, int sharing,
                        real arc, real feather) {
    const ulong line = first_line + get_group_id(0);
    const ulong view = line / rows_used * 2, row = first_row + line % rows_used;
    const bool paired = view + 1 < views;
    const weighting scan = {view_table ? divergent : 0, view_table ? sharing : 0, arc, feather};
    const view_weights first = weights_of(view_table, view);
    const view_weights second = weights_of(view_table, view + paired);
    const real2 pads = pad_widths[row];
    __global const real *samples = data + (view * rows + row) * bins;
    __global real2 *to = lines + get_group_id(0) * length;
    FOR_LANES(i, length) {
        const long bin = i - (long)lead;
        const lanes re = weighted_samples(samples, bin, bins, pads, &scan, &first, row);
        const lanes im =
            paired ? weighted_samples(samples + rows * bins, bin, bins, pads, &scan, &second, row)
                   : (lanes)0;
        store_complex(re, im, to + i);
    }
}

/* The conjugate, here and in unpack_rows, lets the forward transform serve as the inverse. */
__kernel void apply_filter(__global real2 *lines, __global const real *response, ulong length) {
    __global real2 *line = lines + get_group_id(0) * length;
    FOR_LANES(k, length) {
        const complex_lanes z = load_complex(line + k);
        const lanes gain = load_lanes(response + k);
        store_complex(z.re * gain, -z.im * gain, line + k);
    }
}

/* The first and the last row fill those that `filtered` has beyond them too. */
__kernel void unpack_rows(__global const real2 *lines, __global real *filtered, ulong views,
                          ulong rows, ulong bins, ulong first_line, ulong length, ulong lead,
                          ulong rows_before, ulong all_rows) {
    const ulong line = first_line + get_group_id(0);
    const ulong view = line / rows * 2, own = line % rows;
    __global const real2 *from = lines + get_group_id(0) * length + lead;
    for (ulong row = own ? rows_before + own : 0;
         row < (own + 1 < rows ? rows_before + own + 1 : all_rows); row++) {
        __global real *to = filtered + (view * all_rows + row) * bins;
        FOR_LANES(bin, bins) {
            const complex_lanes z = load_complex(from + bin);
            store_some(z.re, to + bin, bins - bin);
            if (view + 1 < views)
                store_some(-z.im, to + all_rows * bins + bin, bins - bin);
        }
    }
}
