/* Joseph's forward on a GPU, for a detector that leans a little. As in strips.cl, neighbouring
 * work-items take neighbouring rows, whose rays mostly meet the same packed lines. But each ray has
 * its own place across them. */
#include "kernels/spatial/lines.h"

/* A ray meets plane p of the leading axis at start + p * step: (across + 2, z as a share). */
typedef struct {
    real2 start, step;
    bool leads;
} path_t;

INLINE path_t path_of(const view_t *view, int bin, int row, bool along_x, int depth) {
    const real4 p = ray_point(view, bin, row), d = ray_direction(view, bin, row);
    const real2 step = (along_x ? d.yz : d.xz) / (along_x ? d.x : d.y);
    const real2 start = (along_x ? p.yz : p.xz) - (along_x ? p.x : p.y) * step;
    const real2 scale = (real2)(1, 1 / span_of(depth));
    return (path_t){(start + (real2)(2, GAP - 1)) * scale, step * scale,
                    (fabs(d.x) > TIE_BREAK * fabs(d.y)) == along_x};
}

INLINE real sample_line(global const real *gap, place_t z) {
    return gap[0] + z.fraction * (gap[1] - gap[0]);
}

/* `stride` leads from one of the plane's `count` lines to the next. */
INLINE real sample_plane(global const real *lines, OFFSET plane, OFFSET stride, int count,
                         int depth, real2 at, bool is_inside) {
    const place_t z = place_in_line(at.y, depth);
    const place_t across = split(is_inside ? at.x : clamp(at.x, (real)1, (real)(count + 2)));
    const int i = across.index - INDEX_BIAS - 2;
    const OFFSET offset =
        across.index * stride + z.index + (plane - (INDEX_BIAS + 2) * stride - INDEX_BIAS);
    const real a = is_inside || (uint)i < count ? sample_line(lines + offset, z) : 0;
    const real b =
        is_inside || (uint)(i + 1) < count ? sample_line(lines + (offset + stride), z) : 0;
    return a + across.fraction * (b - a);
}

kernel void forward(scan_t scan, global const view_t *views, real alpha, global const real *volume,
                    global const real *lines, real beta, global real *data) {
    const int bin = own_bin(), index = own_view();
    if (bin >= scan.bins || index >= scan.views)
        return;
    const view_t view = views[index];
    const int top = get_group_id(2) * (STRIP * SUMS), first = top + get_local_id(0);
    const OFFSET length = scan.depth + GAP;
#pragma unroll 1
    for (int along_x = 0; along_x < 2; along_x++) {
        /* The strip's end rays bound the others. */
        const path_t a = path_of(&view, bin, top, along_x, scan.depth),
                     b = path_of(&view, bin, min(top + STRIP * SUMS, scan.rows) - 1, along_x,
                                 scan.depth);
        path_t paths[SUMS];
        real sums[SUMS] = {0};
        bool has_rays = false;
        UNROLL
        for (int k = 0; k < SUMS; k++) {
            paths[k] =
                path_of(&view, bin, min(first + k * STRIP, scan.rows - 1), along_x, scan.depth);
            has_rays |= paths[k].leads;
        }
        const int planes = along_x ? scan.width : scan.height,
                  count = along_x ? scan.height : scan.width;
        const OFFSET stride = along_x ? scan.width * length : length,
                     pace = along_x ? length : scan.width * length;
        for (int p = 0; p < planes && has_rays; p++) {
            const real2 ends = (real2)(a.start.x + p * a.step.x, b.start.x + p * b.step.x);
            const real low = fmin(ends.x, ends.y), high = fmax(ends.x, ends.y);
            if (low > 3 && high < count) {
                UNROLL
                for (int k = 0; k < SUMS; k++)
                    sums[k] += sample_plane(lines, p * pace, stride, count, scan.depth,
                                            paths[k].start + p * paths[k].step, true);
            } else if (high > 0 && low < count + 3) {
                UNROLL
                for (int k = 0; k < SUMS; k++)
                    sums[k] += sample_plane(lines, p * pace, stride, count, scan.depth,
                                            paths[k].start + p * paths[k].step, false);
            }
        }
        UNROLL
        for (int k = 0; k < SUMS; k++)
            if (first + k * STRIP < scan.rows && paths[k].leads)
                store_sample(scan, &view, index, data, bin, first + k * STRIP, alpha, sums[k],
                             beta);
    }
}
