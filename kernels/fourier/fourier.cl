/* The steps of Fourier gridding; see operators/analytic/grid.c. */
#include "kernels/filter/lanes.h"
#include "kernels/fourier/gridding.h"

typedef struct {
    uint spoke, samples, phase;
    float sign;
} placement;

static inline complex_lanes multiply(complex_lanes a, complex_lanes b) {
    return (complex_lanes){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static inline real angle_of(uint phase) {
    return (real)(int)phase * (M_PI_F * 0x1p-31f);
}

/* The phase factors of a work-item's first samples, and the turn from those to its next. */
static inline void start_shifts(placement place, complex_lanes *shift, complex_lanes *turn) {
    const lanes start = angle_of(place.phase * (uint)(get_local_id(0) * LANES)) +
                        angle_of(place.phase) * LANE_INDEX;
    const real stride = angle_of(place.phase * (uint)(get_local_size(0) * LANES));
    *turn = (complex_lanes){(lanes)cos(stride), (lanes)sin(stride)};
    *shift = (complex_lanes){cos(start), sin(start)};
}

/* Separates one view from its pair, filters it, and shifts it to the grid's origin. `mirror` is 1
 * for the real part of the line and -1 for the imaginary. */
static inline void fill_spoke(__global const real2 *line, long length, real mirror,
                              __global const real *gains, placement place, long samples,
                              __global real2 *spoke) {
    complex_lanes shift, turn;
    start_shifts(place, &shift, &turn);
    if (mirror < 0)
        shift = (complex_lanes){shift.im, -shift.re};
    const real2 mean = line[0];
    FOR_LANES(k, samples) {
        const lanes at = (real)k + LANE_INDEX;
        const complex_lanes ahead = load_complex(line + k);
        const complex_lanes behind = load_complex(line + length - k - (LANES - 1));
        const complex_lanes own = {
            ahead.re + mirror * (at == (real)0 ? (lanes)mean.x : reverse_lanes(behind.re)),
            ahead.im - mirror * (at == (real)0 ? (lanes)mean.y : reverse_lanes(behind.im))};
        const lanes gain = at < (real)place.samples ? load_lanes(gains + k) / (real)2 : (lanes)0;
        const complex_lanes value = multiply(own, shift);
        store_complex(value.re * gain, value.im * gain * (real)place.sign, spoke + k);
        shift = multiply(shift, turn);
    }
}

__kernel void fill_spokes(__global const real2 *lines, __global real2 *values,
                          __global const real *gains, __global const uint *placements, ulong views,
                          ulong slices, ulong first_line, ulong length, ulong samples) {
    const ulong line = first_line + get_group_id(0), first_view = line / slices * 2;
    for (ulong view = first_view; view < min(first_view + 2, views); view++) {
        const placement place = ((__global const placement *)placements)[view];
        fill_spoke(lines + get_group_id(0) * length, length, view == first_view ? 1 : -1, gains,
                   place, samples, values + (line % slices * views + place.spoke) * samples);
    }
}

/* A work-item's pairs of rows, and the cells across that it takes at a time. */
#define BLOCK (RD_GPU ? 1 : 64)
#define RUN (RD_GPU ? 1 : 8)

/* Transposes the half grid, after its transform down, into whole spectra of pairs of image rows. */
__kernel void pair_rows(__global const real2 *grid, __global real2 *lines, int width, int down,
                        int height) {
    const int pairs = (height + 1) / 2, first = get_global_id(1) * BLOCK;
    grid += get_global_id(2) * (width / 2) * down;
    lines += get_global_id(2) * pairs * width;
    for (int run = get_global_id(0) * RUN; run < width / 2; run += get_global_size(0) * RUN)
        for (int pair = first; pair < min(first + BLOCK, pairs); pair++) {
            const int y = 2 * pair - height / 2;
            __global const real2 *upper = grid + (y < 0 ? y + down : y);
            __global const real2 *lower = grid + (y < -1 ? y + 1 + down : y + 1);
            __global real2 *line = lines + (long)pair * width;
#if !RD_GPU
            /* The CPU's own prefetching cannot follow so many rows and columns at once. */
            PREFETCH(upper + (long)(run + RUN + pair % RUN) * down);
            PREFETCH(upper + (long)(run + RUN + pair % RUN) * down + RUN);
            PREFETCH(line + run + RUN);
            PREFETCH(line + width - run - 2 * RUN);
#endif
            for (long x = run; x < run + RUN; x++) {
                const real2 a = upper[x * down], b = lower[x * down];
                line[x] = x ? (real2)(a.x - b.y, b.x + a.y) : (real2)(a.x, b.x);
                line[x ? width - x : width / 2] = x ? (real2)(a.x + b.y, b.x - a.y) : (real2)0;
            }
        }
}

static inline void write_run(__global const real2 *from, __global real *to, long count, long pitch,
                             __global const real *correction, real2 row_gains, bool paired) {
    FOR_LANES(i, count) {
        const complex_lanes z = load_complex(from + i);
        const lanes gain = load_lanes(correction + i);
        store_some(z.re * gain * row_gains.x, to + i, count - i);
        if (paired)
            store_some(z.im * gain * row_gains.y, to + pitch + i, count - i);
    }
}

/* A line starts at the image's middle column, and wraps round. */
__kernel void write_image(__global const real2 *lines, __global real *volume,
                          __global const real *correction, ulong first_slice, ulong period,
                          ulong height, ulong width) {
    const ulong pairs = (height + 1) / 2, row = get_group_id(0) % pairs * 2, left = width / 2;
    __global const real2 *line = lines + get_group_id(0) * period;
    __global real *to = volume + ((first_slice + get_group_id(0) / pairs) * height + row) * width;
    const real2 gains = (real2)(correction[width + row], correction[width + row + 1]);
    write_run(line + period - left, to, left, width, correction, gains, row + 1 < height);
    write_run(line, to + left, width - left, width, correction + left, gains, row + 1 < height);
}
