#include "kernels/include/prelude.h"

/* Each of `lines` output lines is the mean of blocks of `down` lines by `across` bins. */
__kernel void merge_samples(__global const real *in, ulong lines, ulong bins, ulong down,
                            ulong across, __global real *out) {
    const ulong bin = get_global_id(0), line = get_global_id(1);
    if (bin >= bins || line >= lines)
        return;
    __global const real *block = in + (line * down * bins + bin) * across;
    real sum = 0;
    for (ulong i = 0; i < down; i++)
        for (ulong j = 0; j < across; j++)
            sum += block[i * bins * across + j];
    out[line * bins + bin] = sum / (down * across);
}
