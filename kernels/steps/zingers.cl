#include "kernels/steps/lanes.h"
#include "kernels/steps/tally.h"

typedef struct {
    lanes low, middle, high;
} triple;

/* Samples bin + shift onwards, mirrored at the ends of the line. */
static inline lanes shifted(__global const real *line, long bin, int shift, long bins) {
    if (bin + shift >= 0 && bin + shift + LANES <= bins)
        return LOAD(line + bin + shift);
    real each[LANES];
    for (int i = 0; i < LANES; i++) {
        const long at = abs(bin + shift + i);
        each[i] = line[max(at < bins ? at : 2 * bins - 2 - at, 0l)];
    }
    return LOAD(each);
}

static inline triple sorted_neighbours(__global const real *line, long bin, long bins) {
    const lanes a = shifted(line, bin, -1, bins), b = shifted(line, bin, 0, bins);
    const lanes c = shifted(line, bin, 1, bins), low = LEAST(a, b), high = MOST(a, b);
    return (triple){LEAST(low, c), median3(a, b, c), MOST(high, c)};
}

/* Replaces the line integrals whose transmission exceeds the median of their 3 views by 3 bins by
 * more than `threshold`. `order` lists the views by angle; `size` is (views, rows, bins). */
__kernel void remove_zingers(__global const real *in, ulong4 size, __global const ulong *order,
                             real threshold, ulong2 counted_rows, __global real *out,
                             __global uint *tally) {
    const ulong rank = get_global_id(2), row = get_global_id(1), bins = size.z, last = size.x - 1;
    if (rank > last || row >= size.y)
        return;
    const ulong line = (order[rank] * size.y + row) * bins;
    const ulong earlier = (order[rank ? rank - 1 : min(last, 1ul)] * size.y + row) * bins;
    const ulong later =
        (order[rank < last ? rank + 1 : rank - min(last, 1ul)] * size.y + row) * bins;
    uint found = 0;
    for (ulong bin = get_global_id(0) * LANES; bin < bins; bin += get_global_size(0) * LANES) {
        const triple a = sorted_neighbours(in + earlier, bin, bins);
        const triple b = sorted_neighbours(in + line, bin, bins);
        const triple c = sorted_neighbours(in + later, bin, bins);
        const lanes low = MOST(a.low, b.low), high = LEAST(a.high, b.high);
        const lanes median =
            median3(MOST(low, c.low), median3(a.middle, b.middle, c.middle), LEAST(high, c.high));
        const lanes value = load_some(in + line + bin, bins - bin);
        lanes kept = value;
        /* The excess is at most (median - value) / (1 + value), which spares most exponentials. */
        if (!ALL(median - value <= threshold * (1 + value)))
            kept = exp(-value) - exp(-median) > threshold ? median : value;
        store_some(kept, out + line + bin, bins - bin);
        if (!ALL(kept == value))
            for (ulong i = bin; i < min(bin + LANES, bins); i++)
                found += out[line + i] != in[line + i];
    }
    if (row >= counted_rows.x && row < counted_rows.y)
        tally_add(tally, 0, found);
}
