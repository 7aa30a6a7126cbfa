/* One output sample for each work-item. */
#include "kernels/planar/view.h"

static coord3 ray_of(view v, coord bin) {
    return v.bin - bin * v.depth;
}

static coord major(coord3 line) {
    return max(fabs(line.x), fabs(line.y));
}

static coord hat(coord x) {
    return max(1 - fabs(x), (coord)0);
}

static coord weight(int weights, view v, long bin, long column, long row) {
    const coord3 ray = ray_of(v, bin);
    const coord w = evaluate(v.depth, column, row);
    const coord miss = evaluate(ray, column, row);
    if (w <= 0)
        return 0;
    if (weights == FBP)
        return hat(miss / w) / (w * w);
    const coord norm = sqrt(ray.x * ray.x + ray.y * ray.y);
    const coord scale = 1 / (weights == JOSEPH ? major(ray) : w);
    return hat(miss * scale) * norm * scale;
}

/* The indices in [0, count) that are within reach / rate of `middle`; all, if rate <= 0. */
static long2 within(coord middle, coord reach, coord rate, ulong count) {
    /* A branch here makes PoCL 6's compiler abort. */
    const coord radius = rate > 0 ? reach / rate : INFINITY;
    return (long2)(clamp(middle - radius + 1, (coord)0, (coord)count),
                   clamp(middle + radius + 1, (coord)0, (coord)count));
}

static coord sum_along_ray(global const real *image, ulong height, ulong width, int weights, view v,
                           long bin) {
    const coord3 ray = ray_of(v, bin);
    const bool by_rows = fabs(ray.x) >= fabs(ray.y);
    const coord3 line = by_rows ? ray : ray.yxz;
    const coord3 depth = by_rows ? v.depth : v.depth.yxz;
    coord sum = 0;
    for (long step = 0; step < (long)(by_rows ? height : width); step++) {
        const coord crossing = -evaluate(line, 0, step) / line.x;
        const coord reach = weights == JOSEPH ? 1 : evaluate(depth, crossing, step);
        const coord rate = weights == JOSEPH ? 1 : fabs(line.x) - fabs(depth.x);
        const long2 near = within(crossing, reach, rate, by_rows ? width : height);
        for (long i = near.x; i < near.y; i++) {
            const long column = by_rows ? i : step;
            const long row = by_rows ? step : i;
            sum += weight(weights, v, bin, column, row) * image[row * width + column];
        }
    }
    return sum;
}

static coord sum_over_bins(global const real *data, ulong bins, int weights, view v, long column,
                           long row) {
    const coord w = evaluate(v.depth, column, row);
    if (w <= 0)
        return 0;
    const coord landing = evaluate(v.bin, column, row) / w;
    const coord reach = weights == JOSEPH ? major(ray_of(v, landing)) : 1;
    const coord rate = weights == JOSEPH ? w - major(v.depth) : 1;
    const long2 near = within(landing, reach, rate, bins);
    coord sum = 0;
    for (long bin = near.x; bin < near.y; bin++)
        sum += weight(weights, v, bin, column, row) * data[bin];
    return sum;
}

kernel void planar_forward(global const real *volume, global real *projections,
                           global const coord *views, ulong view_count, ulong bins, ulong slices,
                           ulong height, ulong width, int weights, real alpha, real beta) {
    RD_FOR_EACH (i, view_count * slices * bins) {
        global const real *image = volume + i / bins % slices * height * width;
        const view v = load_view(views, i / bins / slices);
        const coord sum = sum_along_ray(image, height, width, weights, v, i % bins);
        blend(projections + i, alpha, sum, beta);
    }
}

kernel void planar_adjoint(global const real *projections, global real *volume,
                           global const coord *views, ulong view_count, ulong bins, ulong slices,
                           ulong height, ulong width, int weights, real alpha, real beta) {
    RD_FOR_EACH (i, slices * height * width) {
        const long column = i % width, row = i / width % height, slice = i / width / height;
        coord sum = 0;
        for (ulong k = 0; k < view_count; k++)
            sum += sum_over_bins(projections + (k * slices + slice) * bins, bins, weights,
                                 load_view(views, k), column, row);
        blend(volume + i, alpha, sum, beta);
    }
}
