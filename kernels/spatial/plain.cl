/* The projectors for any 3-D geometry, a sample per work-item. Both directions gather, and call
 * the same weight function, so they are exact transposes. */
#include "kernels/spatial/view.h"

/* A ray, with its leading axis first. */
typedef struct {
    int axis;
    real4 point, direction;
} ray_t;

INLINE ray_t ray_of(const view_t *view, real bin, real row) {
    const real4 direction = ray_direction(view, bin, row);
    const int axis = leading_axis(direction);
    return (ray_t){axis, lead_with(axis, ray_point(view, bin, row)), lead_with(axis, direction)};
}

/* Where the ray meets a plane of its leading axis, as (depth, across, across). */
INLINE real4 crossing(const view_t *view, ray_t ray, real plane) {
    const real t = (plane - ray.point.x) / ray.direction.x;
    real4 at = ray.point + t * ray.direction;
    at.x = 1 + view->spread * t;
    return at;
}

INLINE real joseph_weight(real4 crossed, real j, real k) {
    return crossed.x > NEAREST ? hat(j - crossed.y) * hat(k - crossed.z) : 0;
}

/* Where a voxel's centre lands, as (bin, row, depth). */
INLINE real4 landing(const view_t *view, int x, int y, int z) {
    const real depth = affine(view->to_depth, x, y, z);
    return (real4)(affine(view->to_bin, x, y, z) / depth, affine(view->to_row, x, y, z) / depth,
                   depth, 0);
}

INLINE real pixel_weight(real4 landed, real bin, real row) {
    return hat(bin - landed.x) * hat(row - landed.y) / (landed.z * landed.z);
}

/* The volume's sizes, leading axis first. */
INLINE int4 sizes_along(int axis, scan_t scan) {
    const int4 n = (int4)(scan.width, scan.height, scan.depth, 0);
    return axis == 0 ? n : axis == 1 ? n.yxzw : n.zxyw;
}

INLINE int4 voxel_along(int axis, int plane, int j, int k) {
    const int4 at = (int4)(plane, j, k, 0);
    return axis == 0 ? at : axis == 1 ? at.yxzw : at.yzxw;
}

INLINE real joseph_ray_sum(const view_t *view, scan_t scan, global const real *volume, int bin,
                           int row) {
    const ray_t ray = ray_of(view, bin, row);
    const int4 n = sizes_along(ray.axis, scan);
    real sum = 0;
    for (int plane = 0; plane < n.x; plane++) {
        const real4 at = crossing(view, ray, plane);
        const int2 js = indices_between(at.y - 1, at.y + 1, n.y);
        const int2 ks = indices_between(at.z - 1, at.z + 1, n.z);
        for (int k = ks.x; k <= ks.y; k++)
            for (int j = js.x; j <= js.y; j++) {
                const int4 p = voxel_along(ray.axis, plane, j, k);
                sum += joseph_weight(at, j, k) * volume[voxel_at(scan, p.x, p.y, p.z)];
            }
    }
    return sum;
}

/* Sums the voxels that land within one sample of this one: in each plane, those in the box around
 * the crossings of the four diagonal neighbours' rays. */
INLINE real pixel_ray_sum(const view_t *view, scan_t scan, global const real *volume, int bin,
                          int row) {
    const ray_t ray = ray_of(view, bin, row);
    const int4 n = sizes_along(ray.axis, scan);
    ray_t corner[4];
    bool bounded = true;
    for (int c = 0; c < 4; c++) {
        const real b = bin + (c & 1 ? 1 : -1), r = row + (c & 2 ? 1 : -1);
        corner[c] = (ray_t){ray.axis, lead_with(ray.axis, ray_point(view, b, r)),
                            lead_with(ray.axis, ray_direction(view, b, r))};
        bounded = bounded && corner[c].direction.x * ray.direction.x > 0;
    }
    real sum = 0;
    for (int plane = 0; plane < n.x; plane++) {
        real4 low = bounded ? INFINITY : -INFINITY, high = -low;
        for (int c = 0; c < 4; c++) {
            const real4 at = crossing(view, corner[c], plane);
            low = fmin(low, at);
            high = fmax(high, at);
        }
        const int2 js = indices_between(low.y, high.y, n.y);
        const int2 ks = indices_between(low.z, high.z, n.z);
        for (int k = ks.x; k <= ks.y; k++)
            for (int j = js.x; j <= js.y; j++) {
                const int4 p = voxel_along(ray.axis, plane, j, k);
                sum += pixel_weight(landing(view, p.x, p.y, p.z), bin, row) *
                       volume[voxel_at(scan, p.x, p.y, p.z)];
            }
    }
    return sum;
}

kernel void forward(scan_t scan, global const view_t *views, real alpha, global const real *volume,
                    real beta, global real *data) {
    const int bin = get_global_id(0), row = get_global_id(1), index = get_global_id(2);
    if (bin >= scan.bins || row >= scan.rows || index >= scan.views)
        return;
    const view_t view = views[index];
    const real sum = WEIGHTS == JOSEPH ? joseph_ray_sum(&view, scan, volume, bin, row)
                                       : pixel_ray_sum(&view, scan, volume, bin, row);
    store_sample(scan, &view, index, data, bin, row, alpha, sum, beta);
}

/* The most that an affine function changes within a step along each axis. */
INLINE real steepest(real4 m) {
    return fabs(m.x) + fabs(m.y) + fabs(m.z);
}

/* Whether everything within a step of a voxel lands off one of the detector's edges. */
INLINE bool beyond_edges(real4 to_index, real4 to_depth, int count, int x, int y, int z) {
    const real4 low = to_index + to_depth, high = count * to_depth - to_index;
    return affine(low, x, y, z) + steepest(low) < 0 || affine(high, x, y, z) + steepest(high) < 0;
}

/* How far from a voxel's landing, in (bins, rows), a ray can be that Joseph's model weighs with it.
 * Such a ray crosses the square of side 2 around the voxel that faces the ray's leading axis. */
INLINE real2 joseph_reach(const view_t *view, real4 landed) {
    const real nearest = landed.z - steepest(view->to_depth);
    if (nearest <= NEAREST)
        return INFINITY;
    const real4 bins = fabs(view->to_bin - landed.x * view->to_depth);
    const real4 rows = fabs(view->to_row - landed.y * view->to_depth);
    const real4 d = fabs(ray_direction(view, landed.x, landed.y));
    const real may_lead = (real)0.999f * fmax(fmax(d.x, d.y), d.z) - view->spread / landed.z;
    real2 reach = 0;
    if (d.x >= may_lead)
        reach = (real2)(bins.y + bins.z, rows.y + rows.z);
    if (d.y >= may_lead)
        reach = fmax(reach, (real2)(bins.x + bins.z, rows.x + rows.z));
    if (d.z >= may_lead)
        reach = fmax(reach, (real2)(bins.x + bins.y, rows.x + rows.y));
    return reach / nearest;
}

INLINE real joseph_voxel_weight(const view_t *view, int bin, int row, int x, int y, int z) {
    const ray_t ray = ray_of(view, bin, row);
    const real4 p = lead_with(ray.axis, (real4)(x, y, z, 0));
    return joseph_weight(crossing(view, ray, p.x), p.y, p.z);
}

kernel void adjoint(scan_t scan, global const view_t *views, real alpha, global const real *data,
                    real beta, global real *volume) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= scan.width || y >= scan.height || z >= scan.depth)
        return;
    real sum = 0;
    for (int index = 0; index < scan.views; index++) {
        const view_t view = views[index];
        if (beyond_edges(view.to_bin, view.to_depth, scan.bins, x, y, z) ||
            beyond_edges(view.to_row, view.to_depth, scan.rows, x, y, z))
            continue;
        const real4 at = landing(&view, x, y, z);
        const real2 reach = WEIGHTS == JOSEPH ? joseph_reach(&view, at) : 1;
        /* A landing that is not a number gives the whole detector. */
        const int2 bins = indices_between(at.x - reach.x, at.x + reach.x, scan.bins);
        const int2 rows = indices_between(at.y - reach.y, at.y + reach.y, scan.rows);
        for (int row = rows.x; row <= rows.y; row++)
            for (int bin = bins.x; bin <= bins.y; bin++) {
                const real weight = WEIGHTS == JOSEPH
                                        ? joseph_voxel_weight(&view, bin, row, x, y, z)
                                        : pixel_weight(at, bin, row);
                sum += weight * weighted_sample(scan, &view, index, data, bin, row);
            }
    }
    store(volume + voxel_at(scan, x, y, z), alpha, sum, beta);
}
