/* The adjoint of an upright scan on a GPU. A group owns SIDE x SIDE x SUMS voxels, a line along z
 * for each work-item, and copies the window of each view that they can meet to local memory. */
#include "kernels/spatial/scalar.h"

#define GROUP (SIDE * SIDE)
#define WARP 32

/* The part of the detector in local memory, PITCH samples to a row. */
typedef struct {
    local const real *samples;
    int first_bin;
} source_t;

typedef local const real *line_t;

typedef struct {
    real value[SUMS];
    int first;     /* the slice of value[0] */
    int first_row; /* of the window */
} sums_t;

INLINE line_t line_of(source_t window, int bin, int view) {
    return window.samples + (bin - window.first_bin);
}

INLINE int2 visible(const sums_t *sums, real start, real step) {
    return (int2)(0, SUMS - 1);
}

INLINE bool is_narrow(real step) {
    return true;
}

INLINE place_t locate(const sums_t *sums, int k, real start, real step, bool narrow) {
    return split((start + step * sums->first - sums->first_row) + step * k);
}

INLINE real fetch(line_t line, place_t at, int tap, bool narrow) {
    return line[(at.index + tap) * PITCH];
}

#include "kernels/spatial/upright.h"

/* (first bin, first row, bins, rows) for the tile from `corner`; no bins if it is out of sight.
 * Half a sample is added all round for rounding. */
INLINE int4 window_of(scan_t scan, const view_t *view, int4 corner) {
    const int margin = WEIGHTS == JOSEPH;
    const int2 last = min(corner.xy + SIDE, (int2)(scan.width, scan.height)) - 1 + margin;
    real2 low = INFINITY, high = -INFINITY;
    for (int c = 0; c < 4; c++) {
        const landing_t at =
            landing(view, c & 1 ? last.x : corner.x - margin, c & 2 ? last.y : corner.y - margin);
        low = fmin(low, (real2)(at.bin, at.start + at.step * (corner.z - margin)));
        high = fmax(high, (real2)(at.bin, at.start + at.step * (corner.z + SUMS - 1 + margin)));
    }
    if (high.x < -1 || high.y < -1 || low.x > scan.bins || low.y > scan.rows)
        return 0;
    const int2 first = convert_int2(floor(low - (real)0.5f));
    return (int4)(first, convert_int2(floor(high + (real)0.5f)) + 2 - first);
}

INLINE void copy_window(scan_t scan, const view_t *view, int index, global const real *data,
                        int4 window, local real *samples) {
    const int id = get_local_id(0);
    for (int bin = id % WARP; bin < window.z; bin += WARP)
        for (int row = id / WARP; row < window.w; row += GROUP / WARP)
            samples[row * PITCH + bin] =
                weighted_sample(scan, view, index, data, window.x + bin, window.y + row);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
adjoint(scan_t scan, global const view_t *views, real alpha, global const real *data,
        global const real *unused, real beta, global real *volume, local real *samples) {
    local int4 windows[GROUP];
    const int id = get_local_id(0);
    const int4 corner =
        (int4)(get_group_id(0) * SIDE, get_group_id(1) * SIDE, get_group_id(2) * SUMS, 0);
    /* A warp covers 8 x 4 lines, which read few distinct samples, from distinct banks. */
    const int x = corner.x + id % 8 + id / WARP % (SIDE / 8) * 8;
    const int y = corner.y + id / 8 % 4 + id / (SIDE * 4) * 4;
    const bool inside = x < scan.width && y < scan.height;
    sums_t sums = {{0}, corner.z, 0};

    for (int batch = 0; batch < scan.views; batch += GROUP) {
        const view_t ahead = views[min(batch + id, scan.views - 1)];
        windows[id] = window_of(scan, &ahead, corner);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int index = batch; index < min(batch + GROUP, scan.views); index++) {
            const view_t view = views[index];
            const int4 window = windows[index - batch];
            copy_window(scan, &view, index, data, window, samples);
            barrier(CLK_LOCAL_MEM_FENCE);
            sums.first_row = window.y;
            if (inside && window.z > 0)
                backproject_view(&sums, (source_t){samples, window.x}, scan, &view, index, x, y);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    UNROLL
    for (int k = 0; k < SUMS; k++)
        if (inside && corner.z + k < scan.depth)
            store(volume + voxel_at(scan, x, y, corner.z + k), alpha, sums.value[k], beta);
}
