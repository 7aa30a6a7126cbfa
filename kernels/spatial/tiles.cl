/* The adjoint on a GPU. A group owns SIDE x SIDE x SUMS voxels, a line along z for each work-item,
 * and copies the window of each view that they can meet to local memory. */
#include "kernels/spatial/windows.h"

typedef struct {
    local const cell_t *cells;
    window_t window;
} source_t;

typedef struct {
    real value[SUMS];
    int first;     /* the slice of value[0] */
    int first_row; /* of the window */
} sums_t;

#if OBLIQUE

#include "kernels/spatial/oblique.h"

INLINE void backproject_view(sums_t *sums, source_t data, scan_t scan, const view_t *view,
                             int index, int x, int y) {
    add_rays(sums->value, data.cells, data.window, view, x, y, sums->first);
}

#elif WEIGHTS == JOSEPH

typedef struct {
    local const cell_t *cells;
    uint offset;
} line_t;

INLINE line_t line_of(source_t data, int bin, int view) {
    return (line_t){data.cells, (bin - data.window.first.x) * CELL_BYTES};
}

INLINE place_t locate(const sums_t *sums, int k, real start, real step, bool narrow) {
    return split((start + step * sums->first - sums->first_row) + step * k);
}

INLINE real fetch(line_t line, place_t at, int tap, bool narrow) {
    return cell_at(line.cells, at.index, line.offset)[tap * PITCH];
}

#include "kernels/spatial/upright.h"

#else

INLINE real value_at(cell_t segment, real row) {
    return segment.x + row * segment.y;
}

INLINE void backproject_view(sums_t *sums, source_t data, scan_t scan, const view_t *view,
                             int index, int x, int y) {
    const track_t at = track_of(view, data.window.first, x, y, sums->first);
    UNROLL
    for (int k = 0; k < SUMS; k++) {
        /* In an upright scan only the row depends on k, and the compiler hoists the rest. */
        const real m = magnification_on(at, k), row = landing_on(at, k, 0).y;
        const place_t bin = split(UPRIGHT ? m * at.start.x : landing_on(at, k, 0).x);
        local const cell_t *cell =
            cell_at(data.cells, split(row).index, (uint)(bin.index - INDEX_BIAS) * CELL_BYTES);
        const real right = m * m * bin.fraction, left = m * m - right;
        sums->value[k] =
            left * value_at(cell[0], row) + (right * value_at(cell[1], row) + sums->value[k]);
    }
}

#endif

/* For groups of GROUP work-items. */
kernel void adjoint(scan_t scan, global const view_t *views, real alpha, global const real *data,
                    global const real *unused, real beta, global real *volume,
                    local cell_t *cells) {
    local view_t held[BATCH];
    local window_t windows[BATCH];
    const uint id = get_local_id(0);
    const int4 corner =
        (int4)(get_group_id(0) * SIDE, get_group_id(1) * SIDE, get_group_id(2) * SUMS, 0);
    /* Half a warp covers 4 x 4 lines, which read few distinct cells, from distinct banks. */
    const int x = corner.x + id % 4 + id / 16 % (SIDE / 4) * 4;
    const int y = corner.y + id / 4 % 4 + id / (SIDE * 4) * 4;
    const bool inside = x < scan.width && y < scan.height;
    sums_t sums = {{0}, corner.z, 0};

    for (int batch = 0; batch < scan.views; batch += BATCH) {
        const int count = min(BATCH, scan.views - batch);
        if (id < count) {
            const view_t view = views[batch + id];
            held[id] = view;
            windows[id] = window_of(scan, &view, corner);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        view_t view = held[0];
        run_t run = load_run(scan, &view, batch, data, windows[0], first_place());
        for (int i = 0, leads_done = 0; i < count;) {
            /* An oblique view takes a turn for each leading axis. */
            window_t window = windows[i];
            const int leads = OBLIQUE ? window.leads - leads_done : 0;
            window.leads = leads & -leads;
            const bool is_last_turn = window.leads == leads;
            view = held[i];
            copy_window(scan, &view, batch + i, data, window, run, cells);
            barrier(CLK_LOCAL_MEM_FENCE);
            /* The next turn's samples are on their way while this one is summed. */
            const int next = min(i + is_last_turn, count - 1);
            view = held[next];
            run = load_run(scan, &view, batch + next, data, windows[next], first_place());
            view = held[i];
            sums.first_row = window.first.y;
            if (inside && window.size.x > 0)
                backproject_view(&sums, (source_t){cells, window}, scan, &view, batch + i, x, y);
            barrier(CLK_LOCAL_MEM_FENCE);
            leads_done = is_last_turn ? 0 : leads_done + window.leads;
            i += is_last_turn;
        }
    }
    UNROLL
    for (int k = 0; k < SUMS; k++)
        if (inside && corner.z + k < scan.depth)
            blend(volume + voxel_at(scan, x, y, corner.z + k), alpha, sums.value[k], beta);
}
