#include "kernels/steps/cubic.h"
#include "kernels/steps/lanes.h"

/* For each lane, the sample at (x, y) in a view; past the detector, its edge goes on. */
static inline lanes gather(__global const real *view, ulong4 size, lanes x, lanes y) {
    int bins[LANES], rows[LANES];
    real each[LANES];
    STORE(clamp(CONVERT(int, x), 0, (int)size.z - 1), bins);
    STORE(clamp(CONVERT(int, y), 0, (int)size.y - 1), rows);
    for (int i = 0; i < LANES; i++)
        each[i] = view[rows[i] * size.z + bins[i]];
    return LOAD(each);
}

/* Turns and moves each view by cubic interpolation. `in` has (views, rows, bins) of `size`, from
 * `first_row` on, and `out` the wanted `rows`. Of weights, a new ray takes the least among the rays
 * that it is made of. */
__kernel void resample(__global const real *in, ulong4 size, ulong first_row, ulong2 rows,
                       __global const real *origins, real cosine, real rows_per_bin,
                       real bins_per_row, int are_weights, __global real *out) {
    const ulong view = get_global_id(2), row = rows.x + get_global_id(1);
    if (view >= size.x || row >= rows.y)
        return;
    in += view * size.y * size.z;
    out += (view * (rows.y - rows.x) + get_global_id(1)) * size.z;
    for (ulong bin = get_global_id(0) * LANES; bin < size.z; bin += get_global_size(0) * LANES) {
        const lanes x = origins[2 * view] + cosine * (bin + LANE_INDEX) + bins_per_row * row;
        const lanes y = origins[2 * view + 1] + rows_per_bin * (bin + LANE_INDEX) + cosine * row;
        const lanes right = x - floor(x), down = y - floor(y);
        const lanes left = floor(x) - 1, top = floor(y) - 1 - (real)first_row;
        /* Most often the lanes' samples lie side by side, and are loaded at once. */
        const bool in_line = LANES > 1 && FIRST(left) >= 0 && FIRST(left) + LANES + 3 <= size.z &&
                             ALL(left - LANE_INDEX == FIRST(left) && top == FIRST(top));
        lanes sum = 0, least = INFINITY;
#pragma unroll
        for (int j = 0; j < 4; j++) {
            __global const real *line =
                in + clamp((int)FIRST(top) + j, 0, (int)size.y - 1) * size.z;
            lanes along = 0;
#pragma unroll
            for (int k = 0; k < 4; k++) {
                const lanes value = in_line ? LOAD(line + (int)FIRST(left) + k)
                                            : gather(in, size, left + (real)k, top + (real)j);
                along += CUBIC_WEIGHT(k, right) * value;
                if (are_weights)
                    least = CUBIC_WEIGHT(k, right) != 0 && CUBIC_WEIGHT(j, down) != 0
                                ? fmin(least, value)
                                : least;
            }
            sum += CUBIC_WEIGHT(j, down) * along;
        }
        store_some(are_weights ? least : sum, out + bin, size.z - bin);
    }
}
