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

/* The moments of a step of one bin and of one row, and how they change from slice to slice. */
typedef struct {
    real2 per_bin, per_bin_step, per_row, per_row_step;
} moments_t;

INLINE real share_of(cell_t ray, real2 moment) {
    return ray.x * (positive(fma(-fabs(moment.x), ray.y, (real)1)) *
                    positive(fma(-fabs(moment.y), ray.y, (real)1)));
}

/* Adds to each voxel that many bins and rows, from the first within its reach. */
INLINE void add_block(real *sums, local const cell_t *cells, track_t track, moments_t moments,
                      real2 reach, int bins, int rows, bool is_constant) {
    const real2 lag = reach - 1;
    UNROLL
    for (int k = 0; k < SUMS; k++) {
        const real2 at = landing_on(track, k, lag);
        const place_t bin = split(at.x), row = split(at.y);
        const real2 per_bin = moments.per_bin + moments.per_bin_step * k,
                    per_row = moments.per_row + moments.per_row_step * k;
        real2 top = (-lag.x - bin.fraction) * per_bin - (lag.y + row.fraction) * per_row;
        local const cell_t *cell =
            cell_at(cells, row.index, (uint)(bin.index - INDEX_BIAS) * CELL_BYTES);
        if (is_constant) {
            UNROLL
            for (int i = 0; i < bins; i++, top += per_bin) {
                real2 moment = top;
                UNROLL
                for (int j = 0; j < rows; j++, moment += per_row)
                    sums[k] += share_of(cell[j * PITCH + i], moment);
            }
        } else {
#pragma unroll 1
            for (int i = 0; i < bins; i++, top += per_bin)
#pragma unroll 1
                for (int j = 0; j < rows; j++)
                    sums[k] += share_of(cell[j * PITCH + i], top + (real)j * per_row);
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
    const int2 rays = rays_within(window.reach);
    /* The usual sizes of block become straight code. */
    if (rays.x == 2 && rays.y == 2)
        add_block(sums, cells, track, moments, window.reach, 2, 2, true);
    else if (rays.x == 2 && rays.y == 3)
        add_block(sums, cells, track, moments, window.reach, 2, 3, true);
    else if (rays.x == 3 && rays.y == 3)
        add_block(sums, cells, track, moments, window.reach, 3, 3, true);
    else
        add_block(sums, cells, track, moments, window.reach, rays.x, rays.y, false);
}

#endif
