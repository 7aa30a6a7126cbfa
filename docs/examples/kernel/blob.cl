/* A projector for parallel and fan beam, in which each pixel is a Gaussian blob, SIGMA pixels
 * wide. Both kernels take their weights from one function, so each is the other's transpose. */
#include "kernels/include/custom.h"

#define REACH (4 * (real)SIGMA) /* in pixels; the blob is 0 beyond */

/* The integral along the ray of the blob with value 1 at this pixel. */
static real weight(rd_scan scan, rd_ray ray, long row, long column) {
    const real4 away = rd_voxel_center(scan, 0, row, column) - ray.point;
    const real t = cross(away, ray.direction).z / (scan.pixel_size * (real)SIGMA);
    const real bell = fmax(exp(-t * t / 2) - exp((real)-8), (real)0);
    return bell * scan.pixel_size / ((real)SIGMA * (real)2.5038);
}

kernel void blob_forward(global const real *volume, global real *projections,
                         global const rd_view *views, rd_scan scan) {
    const long bin = get_global_id(0), slice = get_global_id(1), view = get_global_id(2);
    const rd_ray ray = rd_ray_to(scan, &views[view], slice, bin);
    /* The ray in pixel indices, as (column, row). Walk along the axis that it follows best. */
    const real2 corner = rd_voxel_center(scan, 0, 0, 0).xy;
    const real2 point = (ray.point.xy - corner) * (real2)(1, -1) / scan.pixel_size;
    const real2 heading = ray.direction.xy * (real2)(1, -1);
    const bool steep = fabs(heading.y) > fabs(heading.x);
    const real2 p = steep ? point.yx : point, h = steep ? heading.yx : heading;
    const long steps = steep ? scan.height : scan.width, across = steep ? scan.width : scan.height;
    const real reach = REACH / fabs(h.x);
    real sum = 0;
    for (long i = 0; i < steps; i++) {
        const real middle = p.y + (i - p.x) * h.y / h.x;
        const long last = min((long)floor(middle + reach), across - 1);
        for (long j = max((long)ceil(middle - reach), 0L); j <= last; j++) {
            const long row = steep ? i : j, column = steep ? j : i;
            sum += weight(scan, ray, row, column) * volume[rd_volume_at(scan, slice, row, column)];
        }
    }
    projections[rd_projection_at(scan, view, slice, bin)] = sum;
}

kernel void blob_adjoint(global const real *projections, global real *volume,
                         global const rd_view *views, rd_scan scan) {
    const long column = get_global_id(0), row = get_global_id(1), slice = get_global_id(2);
    real sum = 0;
    for (long view = 0; view < scan.views; view++) {
        /* The bins that the corners of the blob's square land between. */
        real low = scan.bins, high = -1;
        for (int k = 0; k < 4; k++) {
            const real4 p =
                (real4)(column + (k & 1 ? REACH : -REACH), row + (k & 2 ? REACH : -REACH), 0, 1);
            const real bin = dot(views[view].to_bin, p) / dot(views[view].to_w, p);
            low = fmin(low, bin);
            high = fmax(high, bin);
        }
        for (long bin = ceil(fmax(low, (real)0)); bin <= high && bin < scan.bins; bin++)
            sum += weight(scan, rd_ray_to(scan, &views[view], slice, bin), row, column) *
                   projections[rd_projection_at(scan, view, slice, bin)];
    }
    volume[rd_volume_at(scan, slice, row, column)] = sum;
}
