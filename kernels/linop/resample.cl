/* Linear interpolation of each view onto a finer detector with the same first sample, and its
 * transpose. `size` has the fine rows and bins, and then the coarse ones. */
#include "kernels/include/blend.h"
#include "kernels/include/prelude.h"

#define RESAMPLING                                                                                 \
    global const real *in, global real *out, ulong views, ulong4 size, real row_ratio,             \
        real bin_ratio, real alpha, real beta

static real share(long fine, long coarse, real ratio) {
    return max(1 - fabs(fine / ratio - coarse), (real)0);
}

kernel void interpolate(RESAMPLING) {
    RD_FOR_EACH (i, views * size.x * size.y) {
        const long bin = i % size.y, row = i / size.y % size.x, view = i / size.y / size.x;
        const long top = row / row_ratio, left = bin / bin_ratio;
        real sum = 0;
        for (long r = top; r < min(top + 2, (long)size.z); r++)
            for (long b = left; b < min(left + 2, (long)size.w); b++)
                sum += share(row, r, row_ratio) * share(bin, b, bin_ratio) *
                       in[(view * size.z + r) * size.w + b];
        blend(out + i, alpha, sum, beta);
    }
}

kernel void collect(RESAMPLING) {
    RD_FOR_EACH (i, views * size.z * size.w) {
        const long b = i % size.w, r = i / size.w % size.z, view = i / size.w / size.z;
        real sum = 0;
        for (long row = max((long)((r - 1) * row_ratio), 0l);
             row < min((long)((r + 1) * row_ratio) + 1, (long)size.x); row++)
            for (long bin = max((long)((b - 1) * bin_ratio), 0l);
                 bin < min((long)((b + 1) * bin_ratio) + 1, (long)size.y); bin++)
                sum += share(row, r, row_ratio) * share(bin, b, bin_ratio) *
                       in[(view * size.x + row) * size.y + bin];
        blend(out + i, alpha, sum, beta);
    }
}
