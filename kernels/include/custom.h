/* What the kernels of a custom projector model are written against; see docs/custom-kernels.md. */
#ifndef RD_CUSTOM_H
#define RD_CUSTOM_H

#include "kernels/include/prelude.h"

typedef struct {
    long views, rows, bins;
    long depth, height, width;
    long divergent; /* rays leave a point */
    long planar;    /* detector row k sees slice k alone, and z is 0 in every vector */
    real pixel_size;
} rd_scan;

/* (x, y, z, 0), in pixel_size's unit, from the middle of the volume. */
typedef struct {
    real4 source; /* for parallel rays: their unit direction */
    real4 origin; /* the centre of the detector's sample at row 0, bin 0 */
    real4 u, v;   /* the steps to the next bin and the next row */
    /* With p = (column, row, slice, 1), a voxel lands at bin dot(to_bin, p) / dot(to_w, p), and
     * likewise at a row. Its magnification is 1 / dot(to_w, p). */
    real4 to_bin, to_row, to_w;
} rd_view;

static inline long rd_volume_at(rd_scan scan, long slice, long row, long column) {
    return RD_FORTRAN_VOLUME ? (column * scan.height + row) * scan.depth + slice
                             : (slice * scan.height + row) * scan.width + column;
}

static inline long rd_projection_at(rd_scan scan, long view, long row, long bin) {
    return RD_FORTRAN_PROJECTIONS ? (bin * scan.rows + row) * scan.views + view
                                  : (view * scan.rows + row) * scan.bins + bin;
}

static inline real4 rd_voxel_center(rd_scan scan, long slice, long row, long column) {
    const real4 doubled = (real4)(2 * column - (scan.width - 1), (scan.height - 1) - 2 * row,
                                  scan.planar ? 0 : 2 * slice - (scan.depth - 1), 0);
    return doubled * (scan.pixel_size / 2);
}

typedef struct {
    real4 point;     /* on the detector */
    real4 direction; /* of length 1 */
} rd_ray;

static inline rd_ray rd_ray_to(rd_scan scan, global const rd_view *view, long row, long bin) {
    rd_ray ray;
    ray.point = view->origin + (real)bin * view->u + (real)(scan.planar ? 0 : row) * view->v;
    ray.direction = normalize(scan.divergent ? ray.point - view->source : view->source);
    return ray;
}

#endif
