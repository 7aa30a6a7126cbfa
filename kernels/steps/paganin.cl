/* Solves (1 - Laplacian) T = exp(-p) on each view: by a Fourier transform along the bins, and a
 * recursion across the rows. Two views share a spectrum, which is [pairs][rows][length][2]. `size`
 * is (views, rows, bins). */
#include "kernels/steps/lanes.h"

#define LEAST_TRANSMISSION 1e-7f /* below this, rounding is all that is left */
#define LEAST_INTEGRAL -20       /* keeps the sums of a transform finite */

/* The padding repeats the last bin, and then the first, which it wraps round to. */
static inline lanes padded_transmission(__global const real *line, ulong at, ulong bins,
                                        ulong length) {
    real each[LANES];
    if (at + LANES > bins)
        for (ulong i = at; i < at + LANES; i++)
            each[i - at] = line[i < bins ? i : i < (bins + length) / 2 ? bins - 1 : 0];
    const lanes integral = at + LANES > bins ? LOAD(each) : LOAD(line + at);
    return exp(-MOST(integral, (lanes)LEAST_INTEGRAL));
}

__kernel void spread_views(__global const real *in, ulong4 size, ulong length,
                           __global real2 *spectra) {
    const ulong pair = get_global_id(2), row = get_global_id(1);
    if (2 * pair >= size.x || row >= size.y)
        return;
    __global const real *even = in + (2 * pair * size.y + row) * size.z;
    __global const real *odd = 2 * pair + 1 < size.x ? even + size.y * size.z : even;
    __global real2 *to = spectra + (pair * size.y + row) * length;
    for (ulong at = get_global_id(0) * LANES; at < length; at += get_global_size(0) * LANES) {
        real first[LANES], second[LANES];
        STORE(padded_transmission(even, at, size.z, length), first);
        STORE(padded_transmission(odd, at, size.z, length), second);
        for (ulong i = 0; i < LANES && at + i < length; i++)
            to[at + i] = (real2)(first[i], second[i]);
    }
}

/* Smooths down the rows and then up, each time by y += rate * (x - y), as if the end rows went on
 * for ever. `rates` and `gains` have a value for each of the `width` reals of a row. */
__kernel void smooth_rows(__global real *spectra, ulong pairs, ulong rows, ulong width,
                          __global const real *rates, __global const real *gains) {
    const ulong at = get_global_id(0) * LANES, left = width - at;
    if (at >= width || get_global_id(1) >= pairs)
        return;
    __global real *column = spectra + get_global_id(1) * rows * width + at;
    const lanes rate = load_some(rates + at, left), gain = load_some(gains + at, left);
    lanes value = load_some(column, left), state = value;
    for (ulong row = 1; row < rows; row++) {
        value = load_some(column + row * width, left);
        state += rate * (value - state);
        store_some(state, column + row * width, left);
    }
    state = value + (state - value) * (1 - rate) / (2 - rate);
    for (ulong row = rows; row-- > 0;) {
        state += rate * (load_some(column + row * width, left) - state);
        store_some(gain * state, column + row * width, left);
    }
}

/* `size` is that of `out`, which starts at `first_row` of the spectra's `rows`. */
__kernel void gather_views(__global const real *spectra, ulong rows, ulong length, ulong first_row,
                           ulong4 size, __global real *out) {
    const ulong view = get_global_id(2), row = get_global_id(1), bins = size.z;
    if (view >= size.x || row >= size.y)
        return;
    __global const real *from =
        spectra + (view / 2 * rows + first_row + row) * length * 2 + view % 2;
    for (ulong at = get_global_id(0) * LANES; at < bins; at += get_global_size(0) * LANES) {
        real each[LANES];
        for (ulong i = 0; i < LANES; i++)
            each[i] = from[2 * min(at + i, bins - 1)];
        const lanes transmission = LOAD(each);
        store_some(-log(MOST(transmission, (lanes)LEAST_TRANSMISSION)),
                   out + (view * size.y + row) * bins + at, bins - at);
    }
}
