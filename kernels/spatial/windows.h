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
/* For oblique.h, a cell is a ray's value and its pace, 1 over its direction's leading component.
 * The window is copied once for each leading axis, with zeros for the rays of the others. */
#define OBLIQUE (WEIGHTS == JOSEPH && UPRIGHT == 0)
#if SEGMENTS || OBLIQUE
typedef real2 cell_t;
#else
typedef real cell_t;
#endif
#define CELL_BYTES ((uint)sizeof(cell_t))
#define ROW_BYTES (PITCH * CELL_BYTES)

typedef struct {
    int2 first, size; /* (bin, row) */
    /* If OBLIQUE: */
    real2 reach; /* no ray further than this from a voxel's landing meets it */
    int leads;   /* the axes that may lead */
} window_t;

INLINE real affine(real4 m, real x, real y, real z) {
    return m.x * x + (m.y * y + (m.z * z + m.w));
}

/* The landing of the voxel (x, y, z + k), from a window's first cell, is (start + step * k) over
 * (depth + depth_step * k). */
typedef struct {
    real2 start, step;
    real depth, depth_step;
} track_t;

INLINE track_t track_of(const view_t *view, int2 first, int x, int y, int z) {
    const real2 origin = (real2)(first.x, first.y);
    const real depth = affine(view->to_depth, x, y, z), depth_step = view->to_depth.z;
    return (track_t){
        (real2)(affine(view->to_bin, x, y, z), affine(view->to_row, x, y, z)) - origin * depth,
        (real2)(view->to_bin.z, view->to_row.z) - origin * depth_step, depth, depth_step};
}

/* LEVEL says that the detector stands parallel to z, so that the compiler can hoist the division.
 */
INLINE real magnification_on(track_t track, int k) {
    return 1 / (LEVEL ? track.depth : track.depth + track.depth_step * k);
}

INLINE real2 landing_on(track_t track, int k, real2 lag) {
    const real m = magnification_on(track, k);
    return LEVEL ? (m * track.start - lag) + m * track.step * k
                 : m * (track.start + track.step * k) - lag;
}

/* The bounds of some voxels' landings, and their least depth. */
typedef struct {
    real2 low, high;
    real nearest;
} shadow_t;

INLINE shadow_t shadow_of(scan_t scan, const view_t *view, int4 corner, int margin) {
    const int2 last = min(corner.xy + SIDE, (int2)(scan.width, scan.height)) - 1 + margin;
    shadow_t shadow = {(real2)INFINITY, (real2)-INFINITY, INFINITY};
    for (int c = 0; c < 8; c++) {
        const real x = c & 1 ? last.x : corner.x - margin, y = c & 2 ? last.y : corner.y - margin;
        const real z = c & 4 ? corner.z + SUMS - 1 + margin : corner.z - margin;
        const real depth = affine(view->to_depth, x, y, z);
        const real2 at =
            (real2)(affine(view->to_bin, x, y, z), affine(view->to_row, x, y, z)) / depth;
        shadow =
            (shadow_t){fmin(shadow.low, at), fmax(shadow.high, at), fmin(shadow.nearest, depth)};
    }
    return shadow;
}

INLINE bool is_out_of_sight(scan_t scan, real2 low, real2 high) {
    return high.x < -1 || high.y < -1 || low.x > scan.bins || low.y > scan.rows;
}

#if OBLIQUE

enum { X_LEADS = 1, Y_LEADS = 2, Z_LEADS = 4 };

INLINE cell_t ray_cell(real value, real4 direction, int lead) {
    const real4 d = fabs(direction);
    const bool z_leads = d.z > TIE_BREAK * fmax(d.x, d.y), x_leads = d.x > TIE_BREAK * d.y;
    const real pace = 1 / (z_leads ? d.z : x_leads ? d.x : d.y);
    return (cell_t)(lead == (z_leads ? Z_LEADS : x_leads ? X_LEADS : Y_LEADS) ? value : 0, pace);
}

/* How far an index can change, times the depth, within a voxel across one of the `leads`. */
INLINE real drift_across(real4 to_index, real4 to_depth, real index, int leads) {
    const real4 drift = fabs(to_index - index * to_depth);
    return fmax(
        fmax(leads & X_LEADS ? drift.y + drift.z : 0, leads & Y_LEADS ? drift.x + drift.z : 0),
        leads & Z_LEADS ? drift.x + drift.y : 0);
}

/* Of the rays that pass within a voxel of the tile. */
INLINE int leads_of(const view_t *view, shadow_t shadow, real nearest) {
    const real2 middle = (shadow.low + shadow.high) / 2, radius = middle - shadow.low;
    const real4 d = fabs(ray_direction(view, middle.x, middle.y));
    const real4 tilt = fabs(view->to_depth);
    const real4 span = radius.x * fabs(view->u) + radius.y * fabs(view->v);
    const real4 slack =
        view->spread * (span + (1 + (d + span) * (tilt.x + tilt.y + tilt.z)) / nearest);
    const real4 least = d - slack, most = (real)1.001f * (d + slack);
    const real lead = fmax(fmax(least.x, least.y), least.z);
    return (most.x >= lead) * X_LEADS + (most.y >= lead) * Y_LEADS + (most.z >= lead) * Z_LEADS;
}

/* As joseph_reach in rays.h, times the depth, for a landing at this bin and row. */
INLINE real2 reach_at(const view_t *view, real2 at, int leads) {
    return (real2)(drift_across(view->to_bin, view->to_depth, at.x, leads),
                   drift_across(view->to_row, view->to_depth, at.y, leads));
}

/* How many bins and rows are tried for each voxel. Small blocks are raised to 2 x 2, 2 x 3
 * or 3 x 3. */
INLINE int2 rays_within(real2 reach) {
    const int2 rays = max(convert_int2(ceil(2 * reach)), (int2)2);
    return (int2)(rays.x, rays.x == 3 ? max(rays.y, 3) : rays.y);
}

#endif

/* For the tile from `corner`; empty if that is out of sight.
 * Half a sample is added all round for rounding. */
INLINE window_t window_of(scan_t scan, const view_t *view, int4 corner) {
    const shadow_t shadow = shadow_of(scan, view, corner, WEIGHTS == JOSEPH ? UPRIGHT : 0);
#if OBLIQUE
    const real4 tilt = fabs(view->to_depth);
    const real nearest = shadow.nearest - (tilt.x + tilt.y + tilt.z);
    const int leads = leads_of(view, shadow, nearest);
    const real2 reach =
        fmax(reach_at(view, shadow.low, leads), reach_at(view, shadow.high, leads)) / nearest;
    if (is_out_of_sight(scan, shadow.low - reach, shadow.high + reach))
        return (window_t){0};
    const int2 first = convert_int2(floor(shadow.low - reach + (real)0.5f));
    const int2 last = convert_int2(floor(shadow.high - reach + (real)1.5f));
    return (window_t){first, last + rays_within(reach) - first, reach, leads};
#else
    if (is_out_of_sight(scan, shadow.low, shadow.high))
        return (window_t){0};
    const int2 first = convert_int2(floor(shadow.low - (real)0.5f));
    return (window_t){first, convert_int2(floor(shadow.high + (real)0.5f)) + 2 - first};
#endif
}

/* The ray_weight of the sample `down` rows from (bin, row). In an upright scan most of the work is
 * the same all down a column. */
INLINE real column_weight(const view_t *view, int bin, int row, int down) {
#if !UPRIGHT || WEIGHTS == FBP
    return ray_weight(view, bin, (real)row + down);
#else
    const real4 d = ray_direction(view, bin, row);
    const real rise = (d.z + view->spread * view->v.z * down) * view->height;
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
    global const real *samples = data + (ulong)index * scan.rows * scan.bins;
    uint at = sample_at(scan, view, 0, bin, row);
    run_t run;
    UNROLL
    for (int i = 0; i < LOADS + SEGMENTS; i++, at += stride)
        run.sample[i] = (uint)(row + i) < end ? samples[at] : 0;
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
#elif OBLIQUE
        const int2 ray = window.first + place;
        cells[i * PITCH] =
            ray_cell(run.sample[i], ray_direction(view, ray.x, (real)ray.y + i), window.leads);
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

/* `run` is the one at first_place(). The room for the cells has a multiple of LOADS rows.
 * Keep the stores in one loop: Intel's CPU vectoriser gets them wrong in straight code. */
INLINE void copy_window(scan_t scan, const view_t *view, int index, global const real *data,
                        window_t window, run_t run, local cell_t *cells) {
    const int2 first = first_place();
    for (int x = first.x; x < window.size.x; x += WARP)
        for (int y = first.y; y < window.size.y; y += GROUP / WARP * LOADS) {
            if (x != first.x || y != first.y)
                run = load_run(scan, view, index, data, window, (int2)(x, y));
            store_run(view, window, (int2)(x, y), run, cells);
        }
}

/* The cell at an index from split(), `offset` bytes into its row. */
INLINE local const cell_t *cell_at(local const cell_t *cells, int row, uint offset) {
    return (local const cell_t *)((local const char *)cells +
                                  (row * ROW_BYTES + (offset - INDEX_BIAS * ROW_BYTES)));
}

#endif
