/* One view's rays and the weights on them, for every 3-D projector kernel.
 * Positions are voxel indices: (column, row, slice). */
#ifndef RD_SPATIAL_VIEW_H
#define RD_SPATIAL_VIEW_H

#include "kernels/include/blend.h"
#include "kernels/include/prelude.h"

#define INLINE static inline __attribute__((always_inline))

/* Unlike PoCL's fmax and fmin, these are one instruction. They give b if a is not a number. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

/* As rd_weights; WEIGHTS is built in as one of them. */
#define JOSEPH 0
#define PIXEL 1
#define FBP 2
/* Kernels that are never launched still take time to build. */
#define HAS_FORWARD (WEIGHTS != FBP)

/* As rd_voxel_view in operators/projectors/spatial/views.h, which explains it. */
typedef struct {
    real4 to_bin, to_row, to_depth;
    real4 origin, u, v, heading;
    real spread, gain, flipped, height;
} view_t;

typedef struct {
    int width, height, depth;
    int bins, rows, views;
} scan_t;

/* Moves the change of leading axis off 45 degrees, where whole views would hang on rounding. */
#define TIE_BREAK ((real)1.0001f)

/* A ray must get the same leading axis in every kernel, so these two fix their rounding. */
INLINE real4 ray_point(const view_t *view, real bin, real row) {
    return fma((real4)row, view->v, fma((real4)bin, view->u, view->origin));
}

INLINE real4 ray_direction(const view_t *view, real bin, real row) {
    return fma((real4)(row * view->spread), view->v,
               fma((real4)(bin * view->spread), view->u, view->heading));
}

/* The factor that all the voxels of a ray share. */
INLINE real ray_weight(const view_t *view, real bin, real row) {
    if (WEIGHTS == FBP)
        return view->gain;
    const real4 d = ray_direction(view, bin, row);
    const real weight =
        view->gain * sqrt(d.x * d.x + d.y * d.y + d.z * d.z * view->height * view->height);
    return WEIGHTS == PIXEL ? weight : weight / fmax(fmax(fabs(d.x), fabs(d.y)), fabs(d.z));
}

/* The whole numbers in [0, count) above low and up to high, as (first, last). */
INLINE int2 indices_between(real low, real high, int count) {
    return (int2)((int)SMALLER(LARGER(low + 1, 0), count),
                  (int)LARGER(SMALLER(high + 1, count), 0) - 1);
}

INLINE ulong voxel_at(scan_t scan, int x, int y, int z) {
    return ((ulong)z * scan.height + y) * scan.width + x;
}

INLINE ulong sample_at(scan_t scan, const view_t *view, int index, int bin, int row) {
    const int stored_row = view->flipped != 0 ? scan.rows - 1 - row : row;
    return ((ulong)index * scan.rows + stored_row) * scan.bins + bin;
}

/* Zero off the detector. */
INLINE real weighted_sample(scan_t scan, const view_t *view, int index, global const real *data,
                            int bin, int row) {
    if ((uint)bin >= (uint)scan.bins || (uint)row >= (uint)scan.rows)
        return 0;
    return ray_weight(view, bin, row) * data[sample_at(scan, view, index, bin, row)];
}

INLINE void store_sample(scan_t scan, const view_t *view, int index, global real *data, int bin,
                         int row, real alpha, real sum, real beta) {
    blend(data + sample_at(scan, view, index, bin, row), alpha, sum * ray_weight(view, bin, row),
          beta);
}

#endif
