/* A copy of the input with z, or the rows, innermost. GAP zeros come before each line and after the
 * last, so that a place clamped to just off a line's ends reads zero. OFFSET is an unsigned type
 * that can count its samples; a GPU is much quicker with 32 bits. */
#ifndef RD_SPATIAL_LINES_H
#define RD_SPATIAL_LINES_H

#include "kernels/spatial/scalar.h"

typedef struct {
    global const real *samples;
    int length, lines_per_frame;
} source_t;

typedef struct {
    global const real *samples;
    OFFSET gap; /* its sample 0 is GAP past this */
    int length;
} line_t;

INLINE OFFSET line_offset(uint length, uint lines_per_frame, uint i, uint j) {
    return ((OFFSET)j * lines_per_frame + i) * (length + GAP);
}

INLINE line_t line_of(source_t source, int i, int j) {
    return (line_t){source.samples, line_offset(source.length, source.lines_per_frame, i, j),
                    source.length};
}

/* From place 1 of a line's gap to just past its end. */
INLINE real span_of(int length) {
    return length + GAP - (real)0.5f;
}

/* It takes a share of that span, since a GPU clamps to [0, 1] for free. */
INLINE place_t place_in_line(real share, int length) {
    return split(fmin(fmax(share, (real)0), (real)1) * span_of(length) + 1);
}

/* In a forward projection, the groups of BUNDLE neighbouring views start together, and so share
 * their reads. */
INLINE int own_bin(void) {
    return get_group_id(0) / BUNDLE * get_local_size(1) + get_local_id(1);
}

INLINE int own_view(void) {
    return get_group_id(1) * BUNDLE + get_group_id(0) % BUNDLE;
}

/* Each work-item writes one place of PACKED neighbouring lines, whose inputs are contiguous. */
#if HAS_FORWARD
kernel void pack_volume(scan_t scan, global const view_t *views, global const real *volume,
                        global real *lines) {
    const int place = get_global_id(0), first = get_global_id(1) * PACKED, y = get_global_id(2);
    const int z = place - GAP;
    if (z >= scan.depth + GAP || y >= scan.height)
        return;
    for (int x = first; x < min(first + PACKED, scan.width); x++)
        if (z < scan.depth || (x == scan.width - 1 && y == scan.height - 1))
            lines[line_offset(scan.depth, scan.width, x, y) + place] =
                z >= 0 && z < scan.depth ? volume[voxel_at(scan, x, y, z)] : 0;
}
#endif

kernel void pack_data(scan_t scan, global const view_t *views, global const real *data,
                      global real *lines) {
    const int place = get_global_id(0), first = get_global_id(1) * PACKED, index = get_global_id(2);
    const int row = place - GAP;
    if (row >= scan.rows + GAP || index >= scan.views)
        return;
    const view_t view = views[index];
    for (int bin = first; bin < min(first + PACKED, scan.bins); bin++)
        if (row < scan.rows || (bin == scan.bins - 1 && index == scan.views - 1))
            lines[line_offset(scan.rows, scan.bins, bin, index) + place] =
                weighted_sample(scan, &view, index, data, bin, row);
}

#endif
