/* Sorts the columns of sinograms over their views. Arrays are [rows][bins][views] here, so that a
 * column is contiguous. */
#include "kernels/steps/lanes.h"

#ifdef IN_LOCAL_MEMORY
#define TILE __local
#define FENCE CLK_LOCAL_MEM_FENCE
#else
#define TILE __global
#define FENCE CLK_GLOBAL_MEM_FENCE
#endif

/* On a CPU a group is one work-item, and PoCL 6 aborts on barriers in such a group's loops. */
#if RD_GPU
#define WAIT_FOR_GROUP barrier(FENCE)
#else
#define WAIT_FOR_GROUP
#endif

typedef LANES_OF(uint) indices;

/* Puts the smaller key first, in every lane. */
static inline void exchange(TILE lanes *keys, TILE indices *views, uint first, uint second) {
    const lanes a = keys[first], b = keys[second];
    const indices from_a = views[first], from_b = views[second];
    const LANES_OF(int) swap = CONVERT(int, b < a);
    keys[first] = b < a ? b : a;
    keys[second] = b < a ? a : b;
    views[first] = swap ? from_b : from_a;
    views[second] = swap ? from_a : from_b;
}

/* A bitonic network in the form where every exchange points the same way, so that those past the
 * end can simply be left out. */
static inline void sort_tile(TILE lanes *keys, TILE indices *views, uint count) {
    for (ulong merged = 1; merged < count; merged *= 2)
        for (uint stride = merged; stride > 0; stride /= 2) {
            const uint partner = stride == merged ? 2 * stride - 1 : stride;
            const uint pairs = min(((count - 1) / (2 * stride) + 1) * stride, count);
            for (uint pair = get_local_id(0); pair < pairs; pair += get_local_size(0)) {
                const uint first = 2 * pair - (pair & (stride - 1)), second = first ^ partner;
                if (second < count)
                    exchange(keys, views, first, second);
            }
            WAIT_FOR_GROUP;
        }
}

/* Sorts in place, and gives each sample's view in `origins`. A group takes LANES columns at a time;
 * in global memory, `keys` and `views` hold a tile for each group. */
__kernel void sort_columns(__global real *values, __global uint *origins, ulong columns, uint count,
                           TILE lanes *keys, TILE indices *views) {
#ifndef IN_LOCAL_MEMORY
    keys += get_group_id(0) * count;
    views += get_group_id(0) * count;
#endif
    TILE real *const each_key = (TILE real *)keys;
    TILE uint *const each_view = (TILE uint *)views;
    for (ulong first = get_group_id(0) * LANES; first < columns;
         first += get_num_groups(0) * LANES) {
        for (uint lane = 0; lane < LANES; lane++)
            for (uint i = get_local_id(0); i < count; i += get_local_size(0))
                each_key[(ulong)i * LANES + lane] =
                    values[min(first + lane, columns - 1) * count + i];
        for (uint i = get_local_id(0); i < count; i += get_local_size(0))
            views[i] = i;
        WAIT_FOR_GROUP;
        sort_tile(keys, views, count);
        for (uint lane = 0; lane < LANES && first + lane < columns; lane++)
            for (uint i = get_local_id(0); i < count; i += get_local_size(0)) {
                values[(first + lane) * count + i] = each_key[(ulong)i * LANES + lane];
                origins[(first + lane) * count + i] = each_view[(ulong)i * LANES + lane];
            }
        WAIT_FOR_GROUP;
    }
}

/* `size` is (rows, bins, views). */
__kernel void unsort_columns(__global const real *sorted, __global const uint *origins, ulong4 size,
                             __global real *out) {
    if (get_global_id(2) >= size.x || get_global_id(1) >= size.y)
        return;
    const ulong first = (get_global_id(2) * size.y + get_global_id(1)) * size.z;
    RD_FOR_EACH (i, size.z)
        out[first + origins[first + i]] = sorted[first + i];
}
