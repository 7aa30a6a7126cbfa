/* Upright scans on a GPU, through the cache: STRIP neighbouring work-items share an output line, so
 * that together they read neighbouring samples of a packed input line. */
#include "kernels/spatial/lines.h"

typedef struct {
    real value[SUMS];
    int first;  /* value[k] is for the output index first + k * STRIP */
    int length; /* of the input lines */
} sums_t;

INLINE place_t locate(const sums_t *sums, int k, real start, real step, bool narrow) {
    const real first = start + GAP + step * sums->first, share = 1 / span_of(sums->length);
    if (narrow)
        return place_in_line((first - 1) * share + step * share * (k * STRIP), sums->length);
    const real position = first + step * (k * STRIP);
    const real whole = floor(position);
    return (place_t){(int)clamp(whole, (real)-0x1p30f, (real)0x1p30f), position - whole};
}

INLINE real fetch(line_t line, place_t at, int tap, bool narrow) {
    return narrow ? (line.samples + ((line.gap - INDEX_BIAS) + at.index))[tap]
                  : line.samples[line.gap + clamp(at.index + tap, 0, line.length + GAP)];
}

#include "kernels/spatial/upright.h"

INLINE sums_t start_sums(int length) {
    sums_t sums = {{0}, get_group_id(2) * (STRIP * SUMS) + get_local_id(0), length};
    return sums;
}

/* The output's lines are counted along dimension 1, and their stretches along dimension 2, so that
 * the groups that run together read the same part of the input. */
#if HAS_FORWARD
kernel void forward(scan_t scan, global const view_t *views, real alpha, global const real *volume,
                    global const real *lines, real beta, global real *data) {
    const int bin = own_bin(), index = own_view();
    if (bin >= scan.bins || index >= scan.views)
        return;
    const view_t view = views[index];
    const source_t source = {lines, scan.depth, scan.width};
    const fan_t fan = fan_of(&view, bin);
    sums_t sums = start_sums(scan.depth);
    for (int plane = 0; plane < planes_of(scan, fan); plane++)
        project_plane(&sums, source, scan, &view, bin, fan, plane);
    UNROLL
    for (int k = 0; k < SUMS; k++)
        if (sums.first + k * STRIP < scan.rows)
            store_sample(scan, &view, index, data, bin, sums.first + k * STRIP, alpha,
                         sums.value[k], beta);
}
#endif

kernel void adjoint(scan_t scan, global const view_t *views, real alpha, global const real *data,
                    global const real *lines, real beta, global real *volume) {
    const int x = get_group_id(0) * get_local_size(1) + get_local_id(1), y = get_group_id(1);
    if (x >= scan.width)
        return;
    const source_t source = {lines, scan.rows, scan.bins};
    sums_t sums = start_sums(scan.rows);
    for (int index = 0; index < scan.views; index++) {
        const view_t view = views[index];
        backproject_view(&sums, source, scan, &view, index, x, y);
    }
    UNROLL
    for (int k = 0; k < SUMS; k++)
        if (sums.first + k * STRIP < scan.depth)
            blend(volume + voxel_at(scan, x, y, sums.first + k * STRIP), alpha, sums.value[k],
                  beta);
}
