/* Upright scans on a CPU: the sums of upright.h, with the geometry of 16 lines at once. A work-item
 * sums a block of output lines that stays in its cache. The input is packed as in lines.h.
 *
 * With UPRIGHT set to 0 there is only an adjoint, and only for weights that interpolate. */
#include "kernels/spatial/resample.h"
#include "kernels/spatial/view.h"

/* Views or planes added to 16 lines before moving to the next. */
#define PLANES 4
#define VIEWS 8
#define PATCH 4 /* the side of a square of 16 lines of voxels */

/* Lines (i, j) from `first` up to `end`; z gives the stretch of each. */
typedef struct {
    int4 first, end;
    local real *sums;
    int pitch;
} block_t;

/* The rays of 16 bins, each bin's sharing a vertical plane. `lead` is along the leading axis. */
typedef struct {
    real16 along_x;                     /* 1 or 0 */
    real16 lead, across, z;             /* a point */
    real16 across_slope, z_slope, pace; /* the changes from plane to plane */
} fans_t;

/* Where fans meet a plane of their leading axis: at `across`, and the slices start + step * row. */
typedef struct {
    real16 across, start, step;
} crossing_t;

/* Where the voxels (x, y, z) land: at this bin, and at the rows start + step * z. */
typedef struct {
    real16 bin, start, step, magnification;
} landing_t;

/* These round as ray_point and ray_direction do. */
#define POINT(axis) fma(bin, (real16)view->u.axis, (real16)view->origin.axis)
#define DIRECTION(axis) fma(bin * view->spread, (real16)view->u.axis, (real16)view->heading.axis)

INLINE real16 leads_along_x(const view_t *view, real16 bin) {
    return ABS(DIRECTION(x)) > TIE_BREAK * ABS(DIRECTION(y)) ? (real16)1 : (real16)0;
}

INLINE fans_t fans_of(const view_t *view, real16 bin, real16 along_x) {
    const real16 x = POINT(x), y = POINT(y), dx = DIRECTION(x), dy = DIRECTION(y);
    const real16 pace = 1 / (along_x > 0 ? dx : dy);
    return (fans_t){along_x,  along_x > 0 ? x : y,   along_x > 0 ? y : x,
                    POINT(z), along_x > 0 ? dy : dx, DIRECTION(z),
                    pace};
}

INLINE crossing_t crossing(const view_t *view, const fans_t *fans, real16 plane) {
    const real16 t = (plane - fans->lead) * fans->pace;
    return (crossing_t){fans->across + t * fans->across_slope, fans->z + t * fans->z_slope,
                        view->v.z + t * (view->spread * view->v.z)};
}

INLINE real16 affine_xy(real4 m, real16 x, real16 y) {
    return m.x * x + (m.y * y + m.w);
}

INLINE landing_t landing(const view_t *view, real16 x, real16 y) {
    const real16 m = 1 / affine_xy(view->to_depth, x, y);
    return (landing_t){m * affine_xy(view->to_bin, x, y), m * affine_xy(view->to_row, x, y),
                       m * view->to_row.z, m};
}

/* As ray_weight, for 16 bins from `first` on. */
INLINE real16 ray_weights(const view_t *view, int first, int row) {
    if (WEIGHTS == FBP)
        return view->gain;
    const real16 bin = first + NUMBERS16;
    const real4 rise = row * view->spread * view->v;
    const real16 x = DIRECTION(x) + rise.x, y = DIRECTION(y) + rise.y, z = DIRECTION(z) + rise.z;
    const real16 weight = view->gain * sqrt(x * x + y * y + z * z * (view->height * view->height));
    const real16 lead = LARGER(ABS(x), ABS(y));
    return WEIGHTS == PIXEL ? weight : weight / LARGER(lead, ABS(z));
}

/* An array as [frame][place][line], with its places `stride` apart. With a view, they are that
 * view's samples. */
typedef struct {
    global real *samples;
    long stride;
    const view_t *view;
} frame_t;

INLINE frame_t volume_frame(scan_t scan, global real *volume, int y) {
    return (frame_t){volume + voxel_at(scan, 0, y, 0), (long)scan.width * scan.height};
}

INLINE frame_t data_frame(scan_t scan, const view_t *view, global real *data, int index) {
    return (frame_t){data + sample_at(scan, view, index, 0, 0),
                     view->flipped != 0 ? -scan.bins : scan.bins, view};
}

/* Up to BLOCK lines from `first` on, each with the gaps on both sides of it. */
OUT_OF_LINE void pack(global real *to, frame_t from, int first, int lines, int length,
                      bool is_last) {
    const long pitch = length + GAP;
    NO_UNROLL for (int i = 0; i < lines + is_last; i++) UNROLL for (int k = 0; k < GAP; k++)
        to[i * pitch + k] = 0;
    NO_UNROLL for (int place = 0; place < length; place += BLOCK) {
        real16 block[BLOCK];
        load_block(block, from.samples + place * from.stride + first, from.stride, 1,
                   length - place, lines);
        NO_UNROLL for (int k = 0; from.view && k < BLOCK; k++) block[k] *=
            ray_weights(from.view, first, place + k);
        transpose(block);
        NO_UNROLL for (int i = 0; i < lines; i++)
            blend_run(to + i * pitch + GAP + place, 1, block + i, 0, length - place);
    }
}

INLINE void pack_part(global real *packed, frame_t from, int lines, int frames, int length) {
    const int first = get_global_id(0) * BLOCK, frame = get_global_id(1);
    pack(packed + ((long)frame * lines + first) * (length + GAP), from, first,
         SMALLER(BLOCK, lines - first), length, frame == frames - 1 && first + BLOCK >= lines);
}

#if HAS_FORWARD && UPRIGHT
kernel void pack_volume(scan_t scan, global const view_t *views, global real *volume,
                        global real *lines) {
    if (get_global_id(0) * BLOCK < scan.width && get_global_id(1) < scan.height)
        pack_part(lines, volume_frame(scan, volume, get_global_id(1)), scan.width, scan.height,
                  scan.depth);
}
#endif

kernel void pack_data(scan_t scan, global const view_t *views, global real *data,
                      global real *lines) {
    if (get_global_id(0) * BLOCK >= scan.bins || get_global_id(1) >= scan.views)
        return;
    const view_t view = views[get_global_id(1)];
    pack_part(lines, data_frame(scan, &view, data, get_global_id(1)), scan.bins, scan.views,
              scan.rows);
}

INLINE block_t start_block(int4 size, int4 output, local real *sums) {
    const int4 first = size * (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    const int4 end = min(first + size, output), count = end - first;
    NO_UNROLL for (int k = 0; k < count.x * count.y * size.z / BLOCK;
                   k++)((local real16 *)sums)[k] = 0;
    return (block_t){first, end, sums, size.z};
}

#define SUMS_OFFSET(block, i, j)                                                                   \
    ((((j) - (block)->first.y) * ((block)->end.x - (block)->first.x) + (i) - (block)->first.x) *   \
     (block)->pitch)

INLINE target_t target_of(const block_t *block, real16 i, real16 j) {
    return (target_t){block->sums,
                      {SUMS_OFFSET(block, CONVERT(int16, i), CONVERT(int16, j))},
                      block->first.z,
                      (block->end.z - block->first.z + LANES - 1) / LANES};
}

OUT_OF_LINE void store_frame(frame_t to, const block_t *block, int j, real alpha, real beta) {
    NO_UNROLL for (int place = block->first.z; place < block->end.z; place += BLOCK)
        NO_UNROLL for (int first = block->first.x; first < block->end.x; first += BLOCK) {
        real16 square[BLOCK];
        UNROLL for (int i = 0; i < BLOCK; i++) {
            const int offset = SUMS_OFFSET(block, SMALLER(first + i, block->end.x - 1), j);
            square[i] = *(local const real16 *)(block->sums + offset + place - block->first.z);
        }
        transpose(square);
        NO_UNROLL for (int k = 0; k < SMALLER(BLOCK, block->end.z - place); k++) {
            if (to.view)
                square[k] *= ray_weights(to.view, first, place + k);
            blend_run(to.samples + (place + k) * to.stride + first, alpha, square + k, beta,
                      block->end.x - first);
        }
    }
}

#if HAS_FORWARD && UPRIGHT
/* Adds a batch of planes of the volume to 16 detector columns. */
OUT_OF_LINE void project(const block_t *block, source_t *volume, const scan_t *scan,
                         const view_t *view, int index, int first_bin, int first_plane) {
    const real16 bin = SMALLER(first_bin + NUMBERS16, (real16)(block->end.x - 1));
    const target_t to = target_of(block, bin, index);
    const real16 along_x = leads_along_x(view, bin), width = scan->width, height = scan->height;
    const real16 planes = first_bin + NUMBERS16 == bin ? (along_x > 0 ? width : height) : 0;
    const real16 count = along_x > 0 ? height : width;
    volume->ahead.all = CONVERT(int16, along_x > 0 ? 1 : width);
    const fans_t fans = fans_of(view, bin, along_x);
    const fans_t left = fans_of(view, bin - 1, along_x), right = fans_of(view, bin + 1, along_x);
    NO_UNROLL for (int i = 0; i < PLANES; i++) {
        const real16 plane = first_plane + i;
        if (WEIGHTS == JOSEPH) {
            const crossing_t at = crossing(view, &fans, plane);
            interpolate(&to, volume, at.across, count, plane, along_x,
                        plane < planes ? (real16)1 : (real16)0, at.start, at.step);
            continue;
        }
        const real16 a = crossing(view, &left, plane).across,
                     b = crossing(view, &right, plane).across;
        const real16 last = plane < planes ? SMALLER(LARGER(a, b), count - 1) : -1;
        real16 across = SMALLER(LARGER(FLOOR(SMALLER(a, b)) + 1, (real16)0), count);
        NO_UNROLL for (; positive_lanes(FLOOR(last) - across + 1); across += 1) {
            const real16 x = along_x > 0 ? plane : across, y = along_x > 0 ? across : plane;
            const landing_t at = landing(view, x, y);
            const real16 weight = (1 - ABS(bin - at.bin)) * at.magnification * at.magnification;
            collect(&to, volume, x, y, across <= last ? weight : 0, at.start, at.step);
        }
    }
}

kernel void forward(scan_t scan, global const view_t *views, real alpha, global const real *volume,
                    global const real *lines, real beta, global real *data, local real16 *memory,
                    int4 size) {
    const block_t block =
        start_block(size, (int4)(scan.bins, scan.views, scan.rows, 0), (local real *)memory);
    source_t source = {lines + GAP, scan.width, scan.depth};
    NO_UNROLL for (int plane = 0; plane < max(scan.width, scan.height); plane += PLANES)
        NO_UNROLL for (int index = block.first.y; index < block.end.y; index++) {
        const view_t view = views[index];
        NO_UNROLL for (int bin = block.first.x; bin < block.end.x; bin += BLOCK)
            project(&block, &source, &scan, &view, index, bin, plane);
    }
    NO_UNROLL for (int index = block.first.y; index < block.end.y; index++) {
        const view_t view = views[index];
        store_frame(data_frame(scan, &view, data, index), &block, index, alpha, beta);
    }
}
#endif

/* The bins whose fans pass within a step of the voxels, along x or along y. */
INLINE void collect_bins(const target_t *to, const source_t *data, const view_t *view, int index,
                         real16 x, real16 y, real16 middle, real16 is_inside) {
    const real16 spread_x = ABS(view->to_bin.x - middle * view->to_depth.x);
    const real16 spread_y = ABS(view->to_bin.y - middle * view->to_depth.y);
    const real tilt = LARGER(ABS(view->to_depth.x), ABS(view->to_depth.y));
    const real16 reach = LARGER(spread_x, spread_y) / (affine_xy(view->to_depth, x, y) - tilt);
    const real bins = data->lines_per_frame;
    const real16 last = is_inside > 0 ? clamped(FLOOR(middle + reach), -1, bins - 1) : -1;
    NO_UNROLL for (real16 bin = clamped(FLOOR(middle - reach) + 1, 0, bins);
                   positive_lanes(last - bin + 1); bin += 1) {
        const fans_t fans = fans_of(view, bin, leads_along_x(view, bin));
        const crossing_t met = crossing(view, &fans, fans.along_x > 0 ? x : y);
        const real16 weight = 1 - ABS((fans.along_x > 0 ? y : x) - met.across);
        collect(to, data, bin, index, bin <= last ? weight : 0, met.start, met.step);
    }
}

/* Where the detector leans, a vector of voxels lands on a short slanted path. It lies in a few
 * bins, and in WINDOWS vectors of each. */
INLINE void interpolate_leaning(const target_t *to, const source_t *data, const view_t *view,
                                int index, real16 x, real16 y, real16 is_inside) {
    const reals bins = {affine_xy(view->to_bin, x, y)}, rows = {affine_xy(view->to_row, x, y)};
    const reals depths = {affine_xy(view->to_depth, x, y)};
    const real last_bin = data->lines_per_frame - 1, length = data->length;
    const long pitch = data->length + GAP;
    global const real *frame = data->samples + index * data->lines_per_frame * pitch;
    NO_UNROLL for (int k = 0; k < to->vectors; k++) {
        const real low = to->first + k * LANES, high = low + (LANES - 1);
#define LANDING(start, to_index, slice)                                                            \
    (((start) + view->to_index.z * (slice)) / (depths.all + view->to_depth.z * (slice)))
        const real16 bin_a = LANDING(bins.all, to_bin, low),
                     bin_b = LANDING(bins.all, to_bin, high);
        const real16 row_a = LANDING(rows.all, to_row, low),
                     row_b = LANDING(rows.all, to_row, high);
        const real16 first = clamped(FLOOR(SMALLER(bin_a, bin_b)), 0, last_bin + 1);
        const real16 last = clamped(FLOOR(LARGER(bin_a, bin_b)) + 1, -1, last_bin);
        const real16 lowest = SMALLER(row_a, row_b);
        const ints firsts = {CONVERT(int16, first)}, lasts = {CONVERT(int16, last)};
        const ints bases = {
            CONVERT(int16, clamped(FLOOR(lowest) - 1, -1, length))}; /* with room for rounding */
        const vreal z = low + LANE_NUMBERS;
        uint pending = positive_lanes(
            lowest < length && LARGER(row_a, row_b) > -1 && first <= last ? is_inside : 0);
        NO_UNROLL for (; pending; pending &= pending - 1) {
            const int n = lowest_bit(pending);
            const vreal m = 1 / (depths.of[n] + view->to_depth.z * z);
            const vreal row = m * (rows.of[n] + view->to_row.z * z);
            const vreal on = SMALLER(LARGER(row, (vreal)-1), (vreal)length), whole = FLOOR(on);
            const vindex at = TO_INDEX(whole) - bases.of[n];
            vreal miss = m * (bins.of[n] + view->to_bin.z * z) - firsts.of[n], below = 0, above = 0;
            global const real *window = frame + firsts.of[n] * pitch + bases.of[n];
            NO_UNROLL for (int bin = firsts.of[n]; bin <= lasts.of[n];
                           bin++, window += pitch, miss -= 1) {
                const vreal weight = positive_part(1 - ABS(miss));
                below += weight * pick(window, at, WINDOWS);
                above += weight * pick(window, at + 1, WINDOWS);
            }
            PREFETCH(window + (data->lines_per_frame - 1) * pitch);
            ((local vreal *)(to->sums + to->offset.of[n]))[k] +=
                m * m * (below + (on - whole) * (above - below));
        }
    }
}

/* Adds a batch of views to a patch of lines of voxels. The samples already bear their ray_weight.
 */
OUT_OF_LINE void backproject(const block_t *block, const source_t *data, global const view_t *views,
                             int first_view, int end_view, int first_x, int first_y) {
    const real16 rows = FLOOR(NUMBERS16 / PATCH), columns = NUMBERS16 - PATCH * rows;
    const real16 x = SMALLER(first_x + columns, (real16)(block->end.x - 1));
    const real16 y = SMALLER(first_y + rows, (real16)(block->end.y - 1));
    const real16 is_inside = x == first_x + columns && y == first_y + rows ? (real16)1 : (real16)0;
    const target_t to = target_of(block, x, y);
    NO_UNROLL for (int index = first_view; index < end_view; index++) {
        const view_t view = views[index];
        const landing_t at = landing(&view, x, y);
        if (!UPRIGHT)
            interpolate_leaning(&to, data, &view, index, x, y, is_inside);
        else if (WEIGHTS == JOSEPH)
            collect_bins(&to, data, &view, index, x, y, at.bin, is_inside);
        else
            interpolate(&to, data, at.bin, data->lines_per_frame, index, 0,
                        is_inside * at.magnification * at.magnification, at.start, at.step);
    }
}

kernel void adjoint(scan_t scan, global const view_t *views, real alpha, global const real *data,
                    global const real *lines, real beta, global real *volume, local real16 *memory,
                    int4 size) {
    const block_t block =
        start_block(size, (int4)(scan.width, scan.height, scan.depth, 0), (local real *)memory);
    const source_t source = {lines + GAP, scan.bins, scan.rows, {(int16)scan.bins}};
    NO_UNROLL for (int view = 0; view < scan.views; view += VIEWS)
        NO_UNROLL for (int y = block.first.y; y < block.end.y; y += PATCH)
            NO_UNROLL for (int x = block.first.x; x < block.end.x; x += PATCH)
                backproject(&block, &source, views, view, min(view + VIEWS, scan.views), x, y);
    NO_UNROLL for (int y = block.first.y; y < block.end.y; y++)
        store_frame(volume_frame(scan, volume, y), &block, y, alpha, beta);
}
