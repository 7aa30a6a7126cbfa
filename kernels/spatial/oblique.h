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

/* Adds ROWS_TOGETHER rows of one or more bins. `moment` is that of the first cell's ray. */
INLINE real add_rows(real sum, local const cell_t *cell, int bins, real2 moment, real2 per_bin,
                     real2 per_row) {
#pragma unroll 1
    do {
        real2 row_moment = moment;
        UNROLL
        for (int j = 0; j < ROWS_TOGETHER; j++, row_moment += per_row) {
            const cell_t ray = cell[j * PITCH];
            sum += ray.x * (positive(fma(-fabs(row_moment.x), ray.y, (real)1)) *
                            positive(fma(-fabs(row_moment.y), ray.y, (real)1)));
        }
        moment += per_bin;
        cell++;
    } while (--bins > 0);
    return sum;
}

/* Adds to sums[k] for the voxel (x, y, z + k). The window has one leading axis. */
INLINE void add_rays(real *sums, local const cell_t *cells, window_t window, const view_t *view,
                     int x, int y, int z) {
    const track_t track = track_of(view, window.first, x, y, z);
    const real4 w = view->spread * ((real4)(x, y, z, 0) - view->origin) + view->heading;
    const real4 w_step = (real4)(0, 0, view->spread, 0);
    const int lead = window.leads;
    const real2 u = cross_across(view->u, w, lead), u_step = cross_across(view->u, w_step, lead);
    const real2 v = cross_across(view->v, w, lead), v_step = cross_across(view->v, w_step, lead);
    const int2 rays = rays_within(window.reach);
    const real2 lag = window.reach - 1;
    UNROLL
    for (int k = 0; k < SUMS; k++) {
        const real m = 1 / (track.depth + track.depth_step * k);
        const real2 at = m * (track.start + track.step * k) - lag;
        const place_t bin = split(at.x), row = split(at.y);
        const real2 per_bin = u + u_step * k, per_row = v + v_step * k;
        real2 moment = (-lag.x - bin.fraction) * per_bin - (lag.y + row.fraction) * per_row;
        local const cell_t *cell =
            cell_at(cells, row.index, (uint)(bin.index - INDEX_BIAS) * CELL_BYTES);
        int rows = rays.y;
#pragma unroll 1
        do {
            sums[k] = add_rows(sums[k], cell, rays.x, moment, per_bin, per_row);
            moment += ROWS_TOGETHER * per_row;
            cell += ROWS_TOGETHER * PITCH;
        } while ((rows -= ROWS_TOGETHER) > 0);
    }
}

#endif
