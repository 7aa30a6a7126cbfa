#include "kernels/steps/cubic.h"

/* Turns and moves each view by cubic interpolation; past the detector, its edge goes on. `in` has
 * (views, rows, bins) of `size`, from `first_row` on, and `out` the wanted `rows`. Of weights,
 * a new ray takes the least among the rays that it is made of. */
__kernel void resample(__global const real *in, ulong4 size, ulong first_row, ulong2 rows,
                       __global const real *origins, real cosine, real rows_per_bin,
                       real bins_per_row, int are_weights, __global real *out) {
    const ulong view = get_global_id(2), row = rows.x + get_global_id(1);
    if (view >= size.x || row >= rows.y)
        return;
    in += view * size.y * size.z;
    out += (view * (rows.y - rows.x) + get_global_id(1)) * size.z;
    RD_FOR_EACH (bin, size.z) {
        const real x = origins[2 * view] + cosine * bin + bins_per_row * row;
        const real y = origins[2 * view + 1] + rows_per_bin * bin + cosine * row;
        const real left = floor(x), top = floor(y);
        real sum = 0, least = INFINITY;
        for (int j = 0; j < 4; j++) {
            __global const real *line =
                in + clamp((int)top - (int)first_row + j - 1, 0, (int)size.y - 1) * size.z;
            real along = 0;
            for (int k = 0; k < 4; k++) {
                const real share = cubic_weight(k, x - left),
                           value = line[clamp((int)left + k - 1, 0, (int)size.z - 1)];
                along += share * value;
                if (are_weights && share != 0 && cubic_weight(j, y - top) != 0)
                    least = fmin(least, value);
            }
            sum += cubic_weight(j, y - top) * along;
        }
        out[bin] = are_weights ? least : sum;
    }
}
