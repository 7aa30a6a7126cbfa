/* Rays and voxels in any 3-D geometry, one to a lane, and the weights that join them. */
#ifndef RD_SPATIAL_RAYS_H
#define RD_SPATIAL_RAYS_H

#include "kernels/spatial/simd.h"

/* Nothing at a smaller depth is seen: it lies behind the source, or all but in it. */
#define NEAREST ((real)0.001f)

typedef struct {
    lanes x, y, z;
} triple;

typedef struct {
    triple point, direction;
} ray_t;

typedef struct {
    lanes bin, row, magnification;
} landing_t;

INLINE lanes hats(lanes distance) {
    return LARGER(1 - fabs(distance), (lanes)0);
}

INLINE lanes affine(real4 m, triple p) {
    return m.x * p.x + (m.y * p.y + (m.z * p.z + m.w));
}

/* Rounds as ray_point and ray_direction do. */
INLINE triple on_detector(const view_t *view, real4 origin, lanes bin, lanes row) {
    return (triple){fma(row, view->v.x, fma(bin, view->u.x, origin.x)),
                    fma(row, view->v.y, fma(bin, view->u.y, origin.y)),
                    fma(row, view->v.z, fma(bin, view->u.z, origin.z))};
}

INLINE ray_t ray_of(const view_t *view, lanes bin, lanes row) {
    return (ray_t){on_detector(view, view->origin, bin, row),
                   on_detector(view, view->heading, bin * view->spread, row * view->spread)};
}

/* The component of `a` on the axis that `direction` runs most nearly along. Joseph's model samples
 * a ray once in each plane of that axis. */
INLINE lanes leading(triple direction, triple a) {
    const lanes x = fabs(direction.x), y = fabs(direction.y), z = fabs(direction.z);
    return z > TIE_BREAK * LARGER(x, y) ? a.z : x > TIE_BREAK * y ? a.x : a.y;
}

/* Orders of the axes, the leading one first. */
enum { XYZ, YXZ, ZXY, ZYX };

#define REORDER(order, a)                                                                          \
    (order == XYZ ? a : order == YXZ ? a.yxzw : order == ZXY ? a.zxyw : a.zyxw)

INLINE triple reorder(int order, triple a) {
    return (triple){order == XYZ   ? a.x
                    : order == YXZ ? a.y
                                   : a.z,
                    order == XYZ || order == ZYX ? a.y : a.x,
                    order == ZXY   ? a.y
                    : order == ZYX ? a.x
                                   : a.z};
}

INLINE ray_t reorder_ray(int order, ray_t ray) {
    return (ray_t){reorder(order, ray.point), reorder(order, ray.direction)};
}

INLINE landing_t landing(const view_t *view, triple voxel) {
    const lanes m = 1 / affine(view->to_depth, voxel);
    return (landing_t){m * affine(view->to_bin, voxel), m * affine(view->to_row, voxel), m};
}

INLINE lanes pixel_weight(landing_t at, lanes bin, lanes row) {
    return hats(bin - at.bin) * hats(row - at.row) * (at.magnification * at.magnification);
}

INLINE lanes if_in_front(const view_t *view, lanes t, lanes weight) {
    return view->spread * t > NEAREST - 1 ? weight : 0;
}

INLINE lanes joseph_weight(const view_t *view, ray_t ray, triple voxel) {
    const triple d = ray.direction;
    const triple to = {voxel.x - ray.point.x, voxel.y - ray.point.y, voxel.z - ray.point.z};
    const lanes t = leading(d, to) / leading(d, d);
    return if_in_front(view, t, hats(to.x - t * d.x) * hats(to.y - t * d.y) * hats(to.z - t * d.z));
}

/* The change of a landing's index for a step along each axis, over the magnification. */
INLINE triple drift(real4 to_index, real4 to_depth, lanes index) {
    return (triple){fabs(to_index.x - index * to_depth.x), fabs(to_index.y - index * to_depth.y),
                    fabs(to_index.z - index * to_depth.z)};
}

/* The most drift across any of the axes for which `leads` is 1. */
INLINE lanes drift_across(triple drift, triple leads) {
    const lanes x = leads.x * (drift.y + drift.z), y = leads.y * (drift.x + drift.z);
    const lanes z = leads.z * (drift.x + drift.y), xy = LARGER(x, y);
    return LARGER(xy, z);
}

/* How many bins and rows from a voxel's landing a ray can be that has a joseph_weight. Such a ray
 * crosses the square of side 2 around the voxel that faces the ray's leading axis. */
INLINE void joseph_reach(const view_t *view, landing_t at, lanes *bins, lanes *rows) {
    const triple d = ray_of(view, at.bin, at.row).direction;
    const lanes may_lead = (real)0.999f * fabs(leading(d, d)) - view->spread * at.magnification;
    const lanes yes = 1, no = 0;
    const triple leads = {fabs(d.x) >= may_lead ? yes : no, fabs(d.y) >= may_lead ? yes : no,
                          fabs(d.z) >= may_lead ? yes : no};
    const real4 tilt = fabs(view->to_depth);
    const lanes nearest = 1 - (tilt.x + tilt.y + tilt.z) * at.magnification;
    const lanes scale = nearest > 0 ? at.magnification / nearest : INFINITY;
    *bins = scale * drift_across(drift(view->to_bin, view->to_depth, at.bin), leads);
    *rows = scale * drift_across(drift(view->to_row, view->to_depth, at.row), leads);
}

#endif
