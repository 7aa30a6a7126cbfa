/* The window of a view that a tile of SIDE x SIDE x SUMS voxels can meet, and its copy in local
 * memory: PITCH cells to a row, bearing their ray_weight, and zero off the detector. */
#ifndef RD_SPATIAL_WINDOWS_H
#define RD_SPATIAL_WINDOWS_H

#include "kernels/spatial/scalar.h"

#define GROUP (SIDE * SIDE)
#define WARP 32

/* For voxels that sample the detector where they land, a cell is the straight line from its row to
 * the next, as (value at the window's first row, slope). That leaves one multiply-add of the
 * interpolation, and rounds no more than the row itself does. */
#define SEGMENTS (WEIGHTS != JOSEPH)
#if SEGMENTS
typedef real2 cell_t;
#else
typedef real cell_t;
#endif
#define CELL_BYTES ((uint)sizeof(cell_t))
#define ROW_BYTES (PITCH * CELL_BYTES)

typedef struct {
    int2 first, size; /* (bin, row) */
} window_t;

INLINE real affine(real4 m, real x, real y, real z) {
    return m.x * x + (m.y * y + (m.z * z + m.w));
}

/* For the tile from `corner`; empty if that is out of sight.
 * Half a sample is added all round for rounding. */
INLINE window_t window_of(scan_t scan, const view_t *view, int4 corner) {
    const int margin = WEIGHTS == JOSEPH;
    const int2 last = min(corner.xy + SIDE, (int2)(scan.width, scan.height)) - 1 + margin;
    real2 low = INFINITY, high = -INFINITY;
    for (int c = 0; c < 8; c++) {
        const real x = c & 1 ? last.x : corner.x - margin, y = c & 2 ? last.y : corner.y - margin;
        const real z = c & 4 ? corner.z + SUMS - 1 + margin : corner.z - margin;
        const real2 at = (real2)(affine(view->to_bin, x, y, z), affine(view->to_row, x, y, z)) /
                         affine(view->to_depth, x, y, z);
        low = fmin(low, at);
        high = fmax(high, at);
    }
    if (high.x < -1 || high.y < -1 || low.x > scan.bins || low.y > scan.rows)
        return (window_t){0};
    const int2 first = convert_int2(floor(low - (real)0.5f));
    return (window_t){first, convert_int2(floor(high + (real)0.5f)) + 2 - first};
}

/* The ray_weight of the sample `down` rows from (bin, row). In an upright scan most of the work is
 * the same all down a column. */
INLINE real column_weight(const view_t *view, int bin, int row, int down) {
#if !UPRIGHT || WEIGHTS == FBP
    return ray_weight(view, bin, (real)row + down);
#else
    const real4 d = ray_direction(view, bin, row);
    const real rise = d.z + view->spread * view->v.z * down;
    const real gain = WEIGHTS == PIXEL ? view->gain : view->gain / fmax(fabs(d.x), fabs(d.y));
    return gain * sqrt(rise * rise + (d.x * d.x + d.y * d.y));
#endif
}

/* The samples for LOADS cells of one bin, from `place` in a window. */
typedef struct {
    real sample[LOADS + SEGMENTS];
} run_t;

INLINE run_t load_run(scan_t scan, const view_t *view, int index, global const real *data,
                      window_t window, int2 place) {
    const int bin = window.first.x + place.x, row = window.first.y + place.y;
    const int stride = view->flipped != 0 ? -scan.bins : scan.bins;
    const bool seen = place.x < window.size.x && (uint)bin < scan.bins;
    const uint end = seen ? clamp(window.first.y + window.size.y, 0, scan.rows) : 0;
    global const real *from = data + sample_at(scan, view, index, bin, row);
    run_t run;
    UNROLL
    for (int i = 0; i < LOADS + SEGMENTS; i++)
        run.sample[i] = (uint)(row + i) < end ? from[i * stride] : 0;
    return run;
}

INLINE void store_run(const view_t *view, window_t window, int2 place, run_t run,
                      local cell_t *cells) {
    UNROLL
    for (int i = 0; i < LOADS + SEGMENTS; i++)
        run.sample[i] *= column_weight(view, window.first.x + place.x, window.first.y + place.y, i);
    cells += place.y * PITCH + place.x;
    UNROLL
    for (int i = 0; i < LOADS; i++) {
#if SEGMENTS
        const real slope = run.sample[i + 1] - run.sample[i];
        cells[i * PITCH] = (cell_t)(run.sample[i] - ((real)place.y + i) * slope, slope);
#else
        cells[i * PITCH] = run.sample[i];
#endif
    }
}

/* Where a work-item's first run lies. In most windows it has no other. */
INLINE int2 first_place(void) {
    const uint id = get_local_id(0);
    return (int2)(id % WARP, id / WARP * LOADS);
}

/* `run` is the one at first_place(). The room for the cells has a multiple of LOADS rows. */
INLINE void copy_window(scan_t scan, const view_t *view, int index, global const real *data,
                        window_t window, run_t run, local cell_t *cells) {
    const int2 first = first_place();
    int2 place = first;
    if (place.x >= window.size.x || place.y >= window.size.y)
        return;
    store_run(view, window, place, run, cells);
    for (;;) {
        place.y += GROUP / WARP * LOADS;
        if (place.y >= window.size.y)
            place = (int2)(place.x + WARP, first.y);
        if (place.x >= window.size.x)
            return;
        store_run(view, window, place, load_run(scan, view, index, data, window, place), cells);
    }
}

/* The cell at an index from split(), `offset` bytes into its row. */
INLINE local const cell_t *cell_at(local const cell_t *cells, int row, uint offset) {
    return (local const cell_t *)((local const char *)cells +
                                  (row * ROW_BYTES + (offset - INDEX_BIAS * ROW_BYTES)));
}

#endif
