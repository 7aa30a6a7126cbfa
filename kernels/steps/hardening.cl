#include "kernels/steps/lanes.h"

/* out = c[0] p + c[1] p^2 + ..., held to the finite numbers. */
__kernel void polynomial(__global const real *in, ulong count, __global const real *c, uint degree,
                         __global real *out) {
    const ulong at = get_global_id(0) * LANES;
    if (at >= count)
        return;
    const lanes p = load_some(in + at, count - at);
    lanes sum = 0;
    for (uint i = degree; i-- > 0;)
        sum = clamp((sum + c[i]) * p, (real)-FLT_MAX, (real)FLT_MAX);
    store_some(sum, out + at, count - at);
}
