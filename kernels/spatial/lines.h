/* A copy of the input with z, or the rows, innermost. GAP zeros come before each line and after the
 * last, so that a place clamped to just off a line's ends reads zero. */
#ifndef RD_SPATIAL_LINES_H
#define RD_SPATIAL_LINES_H

#include "kernels/spatial/view.h"

typedef struct {
    global const real *samples;
    int length, lines_per_frame;
} source_t;

typedef struct {
    global const real *gap; /* its sample 0 is at GAP */
    int length;
} line_t;

INLINE ulong line_offset(uint length, uint lines_per_frame, uint i, uint j) {
    return ((ulong)j * lines_per_frame + i) * (length + GAP);
}

INLINE line_t line_of(source_t source, int i, int j) {
    return (line_t){source.samples + line_offset(source.length, source.lines_per_frame, i, j),
                    source.length};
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
