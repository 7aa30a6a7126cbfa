/* A running median of WINDOW bins over [rows][bins][ranks]. The window is a build option, since
 * only then does it stay in registers. */
#include "kernels/steps/lanes.h"

/* Past an end, the row is mirrored. */
static inline long reflected(long bin, long bins) {
    while (bin < 0 || bin >= bins)
        bin = bin < 0 ? -1 - bin : 2 * bins - 1 - bin;
    return bin;
}

/* Keeps the window sorted, without a branch. */
static inline __attribute__((always_inline)) void replace(lanes *window, lanes leaving,
                                                          lanes entering) {
    lanes raised = entering;
#pragma unroll
    for (int i = 0; i < WINDOW - 1; i++) {
        const lanes kept = window[i] < leaving ? window[i] : window[i + 1];
        window[i] = LEAST(raised, kept);
        raised = MOST(kept, entering);
    }
    window[WINDOW - 1] = raised;
}

/* A work-item walks `stretch` bins of LANES ranks. `size` is (rows, bins, ranks). */
__kernel void running_median(__global const real *in, ulong4 size, ulong stretch,
                             __global real *out) {
    const long rank = get_global_id(0) * LANES, start = get_global_id(1) * stretch;
    const long bins = size.y, ranks = size.z, end = min(start + (long)stretch, bins);
    if (rank >= ranks || start >= bins || get_global_id(2) >= size.x)
        return;
    const ulong first = get_global_id(2) * bins * ranks + rank;
    lanes window[WINDOW];
#pragma unroll
    for (int i = 0; i < WINDOW; i++)
        window[i] = INFINITY;
    for (long bin = start - (WINDOW - 1); bin < end; bin++) {
        const long oldest = reflected(bin - WINDOW / 2 - 1, bins);
        const long newest = reflected(bin + WINDOW / 2, bins);
        const lanes leaving =
            bin > start ? load_some(in + first + oldest * ranks, ranks - rank) : (lanes)INFINITY;
        replace(window, leaving, load_some(in + first + newest * ranks, ranks - rank));
        if (bin >= start)
            store_some(window[WINDOW / 2], out + first + bin * ranks, ranks - rank);
    }
}
