/* Means of squares of `factor` pixels a side, and the transpose, within each slice. The fine pixels
 * of the box `hole` are left out. `size` has the fine height and width, and then the coarse ones.
 */
#include "kernels/include/blend.h"

#define SURROUNDINGS                                                                               \
    global const real *in, global real *out, ulong slices, ulong4 size, ulong factor, ulong4 hole, \
        real alpha, real beta

static bool is_inside(ulong y, ulong x, ulong4 hole) {
    return y - hole.x < hole.z && x - hole.y < hole.w;
}

kernel void shrink(SURROUNDINGS) {
    const ulong column = get_global_id(0), row = get_global_id(1), slice = get_global_id(2);
    if (column >= size.w || row >= size.z || slice >= slices)
        return;
    real sum = 0;
    for (ulong y = row * factor; y < min((row + 1) * factor, size.x); y++)
        for (ulong x = column * factor; x < min((column + 1) * factor, size.y); x++)
            sum += is_inside(y, x, hole) ? 0 : in[(slice * size.x + y) * size.y + x];
    blend(out + (slice * size.z + row) * size.w + column, alpha, sum / (factor * factor), beta);
}

/* `fine` is the hole's own backprojection. */
kernel void spread(SURROUNDINGS, global const real *fine) {
    const ulong x = get_global_id(0), y = get_global_id(1), slice = get_global_id(2);
    if (x >= size.y || y >= size.x || slice >= slices)
        return;
    const real value =
        is_inside(y, x, hole)
            ? fine[(slice * hole.z + y - hole.x) * hole.w + x - hole.y]
            : in[(slice * size.z + (uint)y / (uint)factor) * size.w + (uint)x / (uint)factor] /
                  (factor * factor);
    blend(out + (slice * size.x + y) * size.y + x, alpha, value, beta);
}
