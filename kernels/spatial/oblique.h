/* Joseph's adjoint in a tile, for any view.
 *
 * Take a voxel whose own ray runs along w, scaled to its depth, and the ray that is i bins and j
 * rows from its landing. The moment of that ray about the voxel is (i u + j v) x w. Two components
 * of the moment, times the ray's pace, are how far it misses the voxel in the plane of its leading
 * axis. */
#ifndef RD_SPATIAL_OBLIQUE_H
#define RD_SPATIAL_OBLIQUE_H

#include "kernels/spatial/windows.h"

/* The two components of a x b that are not along the leading axis. */
INLINE real2 cross_across(real4 a, real4 b, int lead) {
    const real4 product = cross(a, b);
    return (real2)(lead == X_LEADS ? product.y : product.x,
                   lead == Z_LEADS ? product.y : product.z);
}

/* The moments, about the voxel k slices on, of a step of one bin and of one row. */
typedef struct {
    real2 per_bin, per_bin_step, per_row, per_row_step;
} moments_t;

/* Adds `count` bins and rows to each voxel, from `skipped` past the first that can meet it. */
INLINE void add_block(real *sums, local const cell_t *cells, track_t track, moments_t moments,
                      real2 reach, int2 skipped, int2 count) {
    const real2 lag = reach - 1, lead = (real2)(skipped.x, skipped.y) - lag;
    UNROLL
    for (int k = 0; k < SUMS; k++) {
        const real2 at = landing_on(track, k) - lag;
        const place_t bin = split(at.x), row = split(at.y);
        const real2 per_bin = moments.per_bin + moments.per_bin_step * k,
                    per_row = moments.per_row + moments.per_row_step * k;
        const real2 first = (lead.x - bin.fraction) * per_bin + (lead.y - row.fraction) * per_row;
        local const cell_t *cell = cell_at(cells + skipped.y * PITCH + skipped.x, row.index,
                                           (uint)(bin.index - INDEX_BIAS) * CELL_BYTES);
        UNROLL
        for (int i = 0; i < count.x * count.y; i++) {
            const int across = i / count.y, down = i % count.y;
            const real2 top = across ? first + (real)across * per_bin : first;
            const real2 moment = down ? top + (real)down * per_row : top;
            const cell_t ray = cell[down * PITCH + across];
            sums[k] += ray.x * (positive(fma(-fabs(moment.x), ray.y, (real)1)) *
                                positive(fma(-fabs(moment.y), ray.y, (real)1)));
        }
    }
}

/* Adds to sums[k] for the voxel (x, y, z + k). The window has one leading axis. */
INLINE void add_rays(real *sums, local const cell_t *cells, window_t window, const view_t *view,
                     int x, int y, int z) {
    const track_t track = track_of(view, window.first, x, y, z);
    const real4 w = view->spread * ((real4)(x, y, z, 0) - view->origin) + view->heading;
    const real4 w_step = (real4)(0, 0, view->spread, 0);
    const int lead = window.leads;
    const moments_t moments = {cross_across(view->u, w, lead), cross_across(view->u, w_step, lead),
                               cross_across(view->v, w, lead), cross_across(view->v, w_step, lead)};
    const int2 rays = rays_within(window.reach), block = rays % 3 == 0 ? (int2)3 : (int2)2;
#pragma unroll 1
    for (int2 skipped = 0; skipped.y < rays.y;) {
        /* Each size of block has its own straight code. */
        UNROLL
        for (int size = 0; size < 4; size++)
            if (block.x == 2 + size % 2 && block.y == 2 + size / 2)
                add_block(sums, cells, track, moments, window.reach, skipped,
                          (int2)(2 + size % 2, 2 + size / 2));
        skipped.x += block.x;
        if (skipped.x == rays.x)
            skipped = (int2)(0, skipped.y + block.y);
    }
}

#endif
