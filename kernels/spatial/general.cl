/* The projectors for any 3-D geometry. Both directions gather, and a work-item sums LANES
 * neighbouring outputs. With one lane these are the plain kernels. */
#include "kernels/spatial/rays.h"

/* The whole numbers from first to last; none if last is the smaller. */
typedef struct {
    lanes first, last;
} span_t;

/* As indices_between. */
INLINE span_t span_between(lanes low, lanes high, int count) {
    const lanes end = count, from = LARGER(low + 1, (lanes)0), to = SMALLER(high + 1, end);
    return (span_t){whole_part(SMALLER(from, end)), whole_part(LARGER(to, (lanes)0)) - 1};
}

/* A plane of the volume, or a view: the sample (j, k) is at j + k * stride. */
typedef struct {
    global const real *samples;
    int2 size;
    OFFSET stride;
} sheet_t;

INLINE offsets offset_in(sheet_t sheet, lanes j, lanes k) {
    return to_offsets(to_indices(j)) + to_offsets(to_indices(k)) * sheet.stride;
}

/* Zero off the sheet. */
INLINE lanes bilinear(sheet_t sheet, lanes j, lanes k) {
    const lanes width = sheet.size.x, height = sheet.size.y;
    if (!any_lane(!(j >= 0 && j < width - 1 && k >= 0 && k < height - 1))) {
        const offsets at = offset_in(sheet, j, k);
        const lanes share = j - whole_part(j), low = pick_between(sheet.samples, at, share);
        const lanes high = pick_between(sheet.samples + sheet.stride, at, share);
        return low + (k - whole_part(k)) * (high - low);
    }
    const truths near = j > -1 && j + 1 < width + 1 && k > -1 && k + 1 < height + 1;
    if (!any_lane(near))
        return 0;
    const lanes j1 = whole_part(near ? j + 1 : 0), k1 = whole_part(near ? k + 1 : 0);
    const offsets last = offset_in(sheet, j1, k1);
    lanes sum = 0;
#pragma unroll
    for (int c = 0; c < 4; c++) {
        const lanes jc = j1 - c % 2, kc = k1 - c / 2;
        sum += hats(j - jc) * hats(k - kc) *
               pick_wanted(sheet.samples, last - (c % 2 + c / 2 * sheet.stride),
                           near && jc >= 0 && jc < width && kc >= 0 && kc < height);
    }
    return sum;
}

/* In these two, `sheet` is the first plane of the leading axis, and `along` has the planes' count
 * and stride. */
INLINE lanes joseph_sum(const view_t *view, int order, sheet_t sheet, long2 along, lanes bin,
                        lanes row) {
    const ray_t ray = reorder_ray(order, ray_of(view, bin, row));
    const lanes pace = 1 / ray.direction.x;
    lanes sum = 0;
    for (int plane = 0; plane < along.x; plane++, sheet.samples += along.y) {
        const lanes t = (plane - ray.point.x) * pace;
        sum += if_in_front(
            view, t,
            bilinear(sheet, ray.point.y + t * ray.direction.y, ray.point.z + t * ray.direction.z));
    }
    return sum;
}

/* The voxels that land within one sample of this one are, in each plane, in the box around the
 * crossings of the four diagonal neighbours' rays. */
INLINE lanes pixel_sum(const view_t *view, int order, sheet_t sheet, long2 along, lanes bin,
                       lanes row, truths mine) {
    const view_t turned = {REORDER(order, view->to_bin), REORDER(order, view->to_row),
                           REORDER(order, view->to_depth)};
    const lanes ahead = reorder(order, ray_of(view, bin, row).direction).x;
    ray_t corner[4];
    lanes bound = INFINITY;
#pragma unroll
    for (int c = 0; c < 4; c++) {
        corner[c] = reorder_ray(order, ray_of(view, bin + (c & 1 ? 1 : -1), row + (c & 2) - 1));
        bound = corner[c].direction.x * ahead > 0 ? bound : -INFINITY;
        corner[c].direction.y /= corner[c].direction.x;
        corner[c].direction.z /= corner[c].direction.x;
    }
    lanes sum = 0;
    for (int plane = 0; plane < along.x; plane++, sheet.samples += along.y) {
        lanes j_low = bound, j_high = -bound, k_low = bound, k_high = -bound;
#pragma unroll
        for (int c = 0; c < 4; c++) {
            const lanes run = plane - corner[c].point.x;
            const lanes j = corner[c].point.y + run * corner[c].direction.y;
            const lanes k = corner[c].point.z + run * corner[c].direction.z;
            j_low = SMALLER(j, j_low), j_high = LARGER(j, j_high);
            k_low = SMALLER(k, k_low), k_high = LARGER(k, k_high);
        }
        const span_t js = span_between(j_low, j_high, sheet.size.x);
        const span_t ks = span_between(k_low, k_high, sheet.size.y);
        for (lanes k = ks.first; any_lane(mine && k <= ks.last); k += 1)
            for (lanes j = js.first; any_lane(mine && k <= ks.last && j <= js.last); j += 1) {
                const truths inside = k <= ks.last && j <= js.last;
                const lanes weight =
                    pixel_weight(landing(&turned, (triple){plane, j, k}), bin, row);
                sum += inside ? weight * pick_wanted(sheet.samples, offset_in(sheet, j, k), inside)
                              : 0;
            }
    }
    return sum;
}

#if HAS_FORWARD
/* A copy of the volume with x and y swapped. */
kernel void pack_volume(scan_t scan, global const view_t *views, global const real *volume,
                        global real *swapped) {
    const int y = get_global_id(0), first = get_global_id(1) * PACKED, z = get_global_id(2);
    for (int x = first; x < min(first + PACKED, scan.width) && y < scan.height && z < scan.depth;
         x++)
        swapped[((ulong)z * scan.width + x) * scan.height + y] = volume[voxel_at(scan, x, y, z)];
}

kernel void forward(scan_t scan, global const view_t *views, real alpha, global const real *volume,
                    global const real *swapped, real beta, global real *data) {
    const int first = get_global_id(0) * LANES, index = get_global_id(1), row = get_global_id(2);
    if (first >= scan.bins || row >= scan.rows || index >= scan.views)
        return;
    const view_t view = views[index];
    const lanes bin = count_from(first, scan.bins);
    const lanes lead = leading(ray_of(&view, bin, row).direction, (triple){0, 1, 2});
    const long slice = (long)scan.width * scan.height;
    const int4 sizes = (int4)(scan.width, scan.height, scan.depth, 0);

    each_lane sums = {0};
    for (int axis = 0; axis < 3; axis++) {
        const truths mine = lead == axis;
        if (!any_lane(mine))
            continue;
        /* Neighbouring bins read the copy in which their voxels are neighbours too. */
        const int order = axis == 2 && fabs(view.u.y) > fabs(view.u.x) ? ZYX : axis;
        const int4 size = REORDER(order, sizes);
        const sheet_t sheet = {order == XYZ || order == ZYX ? swapped : volume, size.yz,
                               axis < 2 ? slice : size.y};
        const long2 along = (long2)(size.x, axis < 2 ? size.y : slice);
        const lanes sum = WEIGHTS == JOSEPH ? joseph_sum(&view, order, sheet, along, bin, row)
                                            : pixel_sum(&view, order, sheet, along, bin, row, mine);
        sums.all = mine ? sum : sums.all;
    }
    for (int i = 0; i < min(LANES, scan.bins - first); i++)
        store_sample(scan, &view, index, data, first + i, row, alpha, sums.lane[i], beta);
}
#endif

/* A copy of the data in which each sample bears its ray_weight, and no view is flipped. */
kernel void pack_data(scan_t scan, global const view_t *views, global const real *data,
                      global real *weighted) {
    const int bin = get_global_id(0), first = get_global_id(1) * PACKED, index = get_global_id(2);
    if (bin >= scan.bins || index >= scan.views)
        return;
    const view_t view = views[index];
    for (int row = first; row < min(first + PACKED, scan.rows); row++)
        weighted[((ulong)index * scan.rows + row) * scan.bins + bin] =
            weighted_sample(scan, &view, index, data, bin, row);
}

INLINE lanes joseph_view_sum(const view_t *view, sheet_t sheet, triple voxel, landing_t at) {
    lanes bins_off, rows_off, sum = 0;
    joseph_reach(view, at, &bins_off, &rows_off);
    const span_t bins = span_between(at.bin - bins_off, at.bin + bins_off, sheet.size.x);
    const span_t rows = span_between(at.row - rows_off, at.row + rows_off, sheet.size.y);
    for (lanes bin = bins.first; any_lane(bin <= bins.last); bin += 1)
        for (lanes row = rows.first; any_lane(bin <= bins.last && row <= rows.last); row += 1)
            sum += joseph_weight(view, ray_of(view, bin, row), voxel) *
                   pick_wanted(sheet.samples, offset_in(sheet, bin, row),
                               bin <= bins.last && row <= rows.last);
    return sum;
}

kernel void adjoint(scan_t scan, global const view_t *views, real alpha, global const real *data,
                    global const real *weighted, real beta, global real *volume) {
    const int first = get_global_id(0) * LANES, y = get_global_id(1), z = get_global_id(2);
    if (first >= scan.width || y >= scan.height || z >= scan.depth)
        return;
    const triple voxel = {count_from(first, scan.width), y, z};
    sheet_t sheet = {weighted, (int2)(scan.bins, scan.rows), scan.bins};
    each_lane sums = {0};
    for (int index = 0; index < scan.views; index++, sheet.samples += (long)scan.bins * scan.rows) {
        const view_t view = views[index];
        const landing_t at = landing(&view, voxel);
        sums.all += WEIGHTS == JOSEPH
                        ? joseph_view_sum(&view, sheet, voxel, at)
                        : bilinear(sheet, at.bin, at.row) * (at.magnification * at.magnification);
    }
    for (int i = 0; i < min(LANES, scan.width - first); i++)
        blend(volume + voxel_at(scan, first + i, y, z), alpha, sums.lane[i], beta);
}
