/* The adjoint of an upright scan on a GPU. A group owns SIDE x SIDE x SUMS voxels, a line along z
 * for each work-item, and copies the window of each view that they can meet to local memory. */
#include "kernels/spatial/scalar.h"

#define GROUP (SIDE * SIDE)
#define WARP 32

#define ROW_BYTES (PITCH * (uint)sizeof(real))
/* Loads that a work-item has in flight while a window is copied. */
#define LOADS 6

/* Part of a view, held with PITCH samples to a row. */
typedef struct {
    int2 first; /* (bin, row) */
    short2 size;
    uint origin; /* the offset in bytes, wrapped around, of bin 0 and a biased index of 0 */
} window_t;

typedef struct {
    local const char *samples;
    uint origin;
} source_t, line_t;

typedef struct {
    real value[SUMS];
    int first;     /* the slice of value[0] */
    int first_row; /* of the window */
} sums_t;

INLINE line_t line_of(source_t window, int bin, int view) {
    return (line_t){window.samples, window.origin + bin * (uint)sizeof(real)};
}

#define NEXT_LINE(line) ((line_t){line.samples + sizeof(real), line.origin})

INLINE int2 visible(const sums_t *sums, real first, real pace) {
    return (int2)(0, SUMS - 1);
}

INLINE bool is_narrow(real step) {
    return true;
}

INLINE place_t locate(const sums_t *sums, int k, real start, real step, bool narrow) {
    return split((start + step * sums->first - sums->first_row) + step * k);
}

INLINE real fetch(line_t line, place_t at, int tap, bool narrow) {
    const uint offset = at.index * ROW_BYTES + line.origin;
    return ((local const real *)(line.samples + offset))[tap * PITCH];
}

#include "kernels/spatial/upright.h"

/* For the tile from `corner`; empty if that is out of sight.
 * Half a sample is added all round for rounding. */
INLINE window_t window_of(scan_t scan, const view_t *view, int4 corner) {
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
        return (window_t){0};
    const int2 first = convert_int2(floor(low - (real)0.5f));
    const int2 size = convert_int2(floor(high + (real)0.5f)) + 2 - first;
    return (window_t){first, convert_short2(size),
                      0 - first.x * (uint)sizeof(real) - INDEX_BIAS * ROW_BYTES};
}

/* Copies LOADS samples of one bin, a row for each warp apart. */
INLINE void copy_samples(scan_t scan, const view_t *view, int index, global const real *data,
                         window_t window, int2 place, local real *samples) {
    const int apart = GROUP / WARP, bin = window.first.x + place.x, row = window.first.y + place.y;
    const long stride = (view->flipped != 0 ? -apart : apart) * scan.bins;
    const int rows = window.size.y - place.y;
    const uint end = (uint)bin < scan.bins ? clamp(row + rows, 0, scan.rows) : 0;
    global const real *from = data + sample_at(scan, view, index, bin, row);
    real loaded[LOADS];
    UNROLL
    for (int i = 0; i < LOADS; i++, from += stride)
        loaded[i] = (uint)(row + i * apart) < end ? *from : 0;
    local real *to = samples + place.y * PITCH + place.x;
    UNROLL
    for (int i = 0; i < LOADS; i++)
        if (i * apart < rows)
            to[i * apart * PITCH] = loaded[i] * ray_weight(view, bin, row + i * apart);
}

INLINE void copy_window(scan_t scan, const view_t *view, int index, global const real *data,
                        window_t window, local real *samples) {
    const uint id = get_local_id(0);
    for (int bin = id % WARP; bin < window.size.x; bin += WARP)
        for (int row = id / WARP; row < window.size.y; row += GROUP / WARP * LOADS)
            copy_samples(scan, view, index, data, window, (int2)(bin, row), samples);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
adjoint(scan_t scan, global const view_t *views, real alpha, global const real *data,
        global const real *unused, real beta, global real *volume, local real *samples) {
    local window_t windows[GROUP];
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
            const window_t window = windows[index - batch];
            copy_window(scan, &view, index, data, window, samples);
            barrier(CLK_LOCAL_MEM_FENCE);
            sums.first_row = window.first.y;
            if (inside && window.size.x > 0)
                backproject_view(&sums, (source_t){(local char *)samples, window.origin}, scan,
                                 &view, index, x, y);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    UNROLL
    for (int k = 0; k < SUMS; k++)
        if (inside && corner.z + k < scan.depth)
            store(volume + voxel_at(scan, x, y, corner.z + k), alpha, sums.value[k], beta);
}
