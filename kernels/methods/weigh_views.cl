#include "kernels/include/prelude.h"

kernel void weigh_views(global const real *data, global const real *weights, global real *weighted,
                        ulong samples, ulong views) {
    const ulong sample = get_global_id(0);
    const ulong view = get_global_id(1);
    if (sample < samples && view < views)
        weighted[view * samples + sample] = data[view * samples + sample] * weights[view];
}
