/* The transposes of the steps in fourier.cl, which make the forward projection of model=fourier. */
#include "kernels/fourier/fourier.cl"

#define FOR_SAMPLES(i, from, to)                                                                   \
    for (long i = (from) + get_local_id(0); i < (long)(to); i += get_local_size(0))

static inline real within(real value, float2 shadow, long bin) {
    return bin >= shadow.x && bin <= shadow.y ? value : 0;
}

/* Line pair * slices + slice holds two views as its real and imaginary parts. */
__kernel void read_views(__global const real *data, __global real2 *lines,
                         __global const float2 *shadows, ulong views, ulong depth, ulong bins,
                         ulong first_slice, ulong slices, ulong length) {
    const ulong view = get_group_id(0) / slices * 2;
    data += (view * depth + first_slice + get_group_id(0) % slices) * bins;
    lines += get_group_id(0) * length;
    FOR_SAMPLES(i, 0, bins)
    lines[i] = (real2)(within(data[i], shadows[view], i),
                       view + 1 < views ? within(data[depth * bins + i], shadows[view + 1], i) : 0);
    FOR_SAMPLES(i, bins, length) lines[i] = 0;
}

__kernel void write_views(__global real *data, __global const real2 *lines,
                          __global const float2 *shadows, ulong views, ulong depth, ulong bins,
                          ulong first_slice, ulong slices, ulong length) {
    const ulong view = get_group_id(0) / slices * 2;
    data += (view * depth + first_slice + get_group_id(0) % slices) * bins;
    lines += get_group_id(0) * length;
    FOR_SAMPLES(i, 0, bins) data[i] = within(lines[i].x, shadows[view], i);
    FOR_SAMPLES(i, 0, view + 1 < views ? bins : 0)
    data[depth * bins + i] = within(lines[i].y, shadows[view + 1], i);
}

__kernel void read_image(__global real2 *lines, __global const real *volume,
                         __global const real *correction, ulong first_slice, ulong period,
                         ulong height, ulong width) {
    const ulong pairs = (height + 1) / 2, row = get_group_id(0) % pairs * 2, left = width / 2;
    const bool paired = row + 1 < height;
    const real2 gains = (real2)(correction[width + row], paired ? correction[width + row + 1] : 0);
    __global const real *upper =
        volume + ((first_slice + get_group_id(0) / pairs) * height + row) * width;
    __global const real *lower = paired ? upper + width : upper;
    lines += get_group_id(0) * period;
    FOR_SAMPLES(i, 0, left)
    lines[period - left + i] = (real2)(upper[i], lower[i]) * gains * correction[i];
    FOR_SAMPLES(i, left, width)
    lines[i - left] = (real2)(upper[i], lower[i]) * gains * correction[i];
    FOR_SAMPLES(i, width - left, period - left) lines[i] = 0;
}

/* Fills the whole half grid, with zeros where the image has no rows. */
__kernel void unpair_rows(__global real2 *grid, __global const real2 *lines, int width, int down,
                          int height) {
    const int pairs = (height + 1) / 2, first = get_global_id(0) * BLOCK;
    grid += get_global_id(2) * (width / 2) * down;
    lines += get_global_id(2) * pairs * width;
    for (int run = get_global_id(1) * RUN; run < width / 2; run += get_global_size(1) * RUN)
        for (int pair = first; pair < min(first + BLOCK, down / 2); pair++) {
            const int y = 2 * pair - height / 2;
            __global real2 *upper = grid + (y < 0 ? y + down : y);
            __global real2 *lower = grid + (y < -1 ? y + 1 + down : y + 1);
            __global const real2 *line = lines + (long)min(pair, pairs - 1) * width;
            const real share = pair < pairs ? 0.5f : 0;
            for (long x = run; x < run + RUN; x++) {
                const real2 a = line[x], b = line[x ? width - x : 0];
                upper[x * down] = share * (real2)(a.x + b.x, a.y - b.y);
                lower[x * down] = share * (real2)(a.y + b.y, b.x - a.x);
            }
        }
}

/* The first cell that a sample reaches along one axis, and the weights from there on. */
#if RD_GPU
static inline int weigh_taps(int k, float step, __global const real *table, real taps[TAPS]) {
    const int first = (int)floor(k * step + (1 - REACH));
    for (int i = 0; i < TAPS; i++) {
        const float at = fma(k, step, -(float)(first + i)) * (1 / REACH);
        taps[i] = native_exp2(SHARPNESS * M_LOG2E_F * (native_sqrt(fabs(1 - at * at)) - 1));
    }
    return first;
}
#else
static inline long fixed_point(int k, float step) {
    return (1L << 32) - ((long)TAPS << 31) + (1L << (31 - PHASE_BITS)) + k * (long)(step * 0x1p32f);
}

static inline __global const real *table_row(__global const real *table, long at) {
    return table + ((uint)at >> (32 - PHASE_BITS)) * 8;
}

static inline int weigh_taps(int k, float step, __global const real *table, real taps[TAPS]) {
    for (int i = 0; i < TAPS; i++)
        taps[i] = table_row(table, fixed_point(k, step))[3 + i];
    return fixed_point(k, step) >> 32;
}
#endif

/* A cell left of the half grid is the conjugate of its mirror image. */
static inline real2 interpolate(__global const real2 *grid, __global const real *table, int k,
                                float2 step, int across, int down) {
    real wx[TAPS], wy[TAPS];
    const int left = weigh_taps(k, step.x, table, wx), top = weigh_taps(k, step.y, table, wy);
    real2 sum = 0;
    for (int i = 0; i < TAPS; i++) {
        const int x = left + i, way = x < 0 ? -1 : 1;
        real2 column = 0;
        for (int j = 0; j < TAPS; j++) {
            const int y = clamp(way * (top + j), -down / 2, down / 2 - 1);
            column += wy[j] * grid[(long)min(way * x, across - 1) * down + (y < 0 ? y + down : y)];
        }
        sum += wx[i] * (real2)(column.x, way * column.y);
    }
    return sum;
}

static inline real2 sample_at(__global const real2 *grid, __global const real *table, int k,
                              float2 step, int across, int down) {
#if !RD_GPU
    /* Away from the grid's edges, 8 cells are one vector. */
    const long x = fixed_point(k, step.x), y = fixed_point(k, step.y);
    const long left = x >> 32, top = (y >> 32) - 3;
    if (left >= 0 && left + TAPS <= across && (top >= 0 || top + 8 <= 0)) {
        __global const real2 *cells = grid + left * down + (top < 0 ? top + down : top);
        real16 sums = 0;
#pragma unroll
        for (int i = 0; i < TAPS; i++)
            sums += table_row(table, x)[3 + i] * load_lanes(cells + i * down);
        sums *= (*(__global const loose_real8 *)table_row(table, y)).s0011223344556677;
        const real4 folded = (sums.lo + sums.hi).lo + (sums.lo + sums.hi).hi;
        return folded.lo + folded.hi;
    }
#endif
    return interpolate(grid, table, k, step, across, down);
}

/* Samples past a spoke's end are 0. */
__kernel void sample_spokes(__global real2 *values, __global const real2 *grid,
                            __global const float4 *spokes, __global const real *table, int views,
                            int samples, int across, int down) {
    const ulong slice = get_group_id(0) / views;
    const float4 spoke = spokes[get_group_id(0) % views];
    const int end = 1 + (int)fmin(fmin(across * spoke.z, down / 2 * fabs(spoke.w)), samples - 1.0f);
    values += get_group_id(0) * samples;
    FOR_SAMPLES(k, 0, end)
    values[k] = sample_at(grid + slice * across * down, table, k, spoke.xy, across, down);
    FOR_SAMPLES(k, end, samples) values[k] = 0;
}

/* Makes the whole spectrum of a pair of views from their spokes. */
__kernel void join_spokes(__global real2 *lines, __global const real2 *values,
                          __global const real *gains, __global const uint *placements, ulong views,
                          ulong slices, ulong length, ulong samples) {
    const ulong first_view = get_group_id(0) / slices * 2;
    placement places[2];
    complex_lanes shifts[2], turns[2], z[2];
    for (int i = 0; i < 2; i++) {
        places[i] = ((__global const placement *)placements)[min(first_view + i, views - 1)];
        start_shifts(places[i], &shifts[i], &turns[i]);
    }
    values += get_group_id(0) % slices * views * samples;
    lines += get_group_id(0) * length;
    places[1].samples *= first_view + 1 < views;
    FOR_LANES(k, samples) {
        for (int i = 0; i < 2; i++) {
            const complex_lanes value = load_complex(values + places[i].spoke * samples + k);
            const lanes gain =
                (real)k + LANE_INDEX < (real)places[i].samples ? load_lanes(gains + k) : (lanes)0;
            z[i] =
                multiply((complex_lanes){gain * value.re, gain * value.im * (real)places[i].sign},
                         shifts[i]);
            shifts[i] = multiply(shifts[i], turns[i]);
        }
        store_complex(z[0].re - z[1].im, z[0].im + z[1].re, lines + k);
        const lane_array re = {z[0].re + z[1].im}, im = {z[1].re - z[0].im};
        if (k > 0)
            store_complex(reverse_lanes(re.all), reverse_lanes(im.all),
                          lines + length - k - (LANES - 1));
        for (int lane = 1; k == 0 && lane < LANES; lane++)
            lines[length - lane] = (real2)(re.one[lane], im.one[lane]);
    }
    FOR_SAMPLES(i, samples, length - samples + 1) lines[i] = 0;
}
