/* Measures and mends the columns of [rows][bins][views]. */
#include "kernels/include/prelude.h"

/* How much a column bends from view to view, taken in `order`. The root keeps the few views in
 * which an edge of the sample passes from counting much; the squares show a pixel that fails only
 * now and then. */
__kernel void column_unrest(__global const real *values, ulong columns, ulong views,
                            __global const ulong *order, __global real *unrest,
                            __global real *squares) {
    RD_FOR_EACH (column, columns) {
        __global const real *own = values + column * views;
        real roots = 0, square = 0;
        for (ulong i = 2; i < views; i++) {
            const real bend = own[order[i]] - 2 * own[order[i - 1]] + own[order[i - 2]];
            roots += sqrt(fabs(bend));
            square += bend * bend;
        }
        unrest[column] = roots * roots;
        squares[column] = square;
    }
}

/* What is within a factor of 2 of the usual counts as usual. The sample's edges stir several
 * columns alike, so one that flickers by itself is faulty. */
__kernel void divide_measures(__global real *measures, __global const real *usual,
                              __global const real *squares, ulong columns, ulong bins) {
    RD_FOR_EACH (column, columns) {
        const real ratio = usual[column] > 0 ? measures[column] / usual[column] : 1;
        const real around = column % bins >= 2 && column % bins + 2 < bins
                                ? fmax(squares[column - 2], squares[column + 2])
                                : 0;
        measures[column] = ratio > 2 || ratio < 0.5f                    ? ratio
                           : around > 0 && squares[column] > 9 * around ? 3
                                                                        : 1;
    }
}

/* The mean of a - b over each column, without `dropped` samples at either end. A stripe shifts all
 * of a column alike, so `steady` has that mean only where the differences scatter less, else 0. */
__kernel void column_excess(__global const real *a, __global const real *b, ulong columns,
                            ulong views, ulong dropped, __global real *excess,
                            __global real *steady) {
    RD_FOR_EACH (column, columns) {
        real sum = 0, squares = 0;
        for (ulong i = column * views + dropped; i < (column + 1) * views - dropped; i++) {
            sum += a[i] - b[i];
            squares += (a[i] - b[i]) * (a[i] - b[i]);
        }
        const real mean = sum / (views - 2 * dropped);
        excess[column] = mean;
        steady[column] = 2 * mean * sum > squares ? mean : 0;
    }
}

/* How far each column lies off the cubic through its neighbours, and how much that varies, for each
 * half of the views. The sample's edges pass a column in a few views only, and those are clipped.
 */
__kernel void column_bend(__global const real *values, ulong columns, ulong bins, ulong views,
                          __global real *bends, __global real *scatters) {
    RD_FOR_EACH (item, 2 * columns) {
        const long column = item / 2, step = views, count = max(step / 2, 1l);
        __global const real *at = values + column * views + item % 2 * (step - count);
        real bend = 0, scatter = 0, limit = INFINITY;
        for (int round = 0; round < 4 && column % bins >= 2 && column % bins + 2 < bins; round++) {
            real sum = 0, size = 0;
            for (long i = 0; i < count; i++) {
                const real off =
                    at[i] -
                    (4 * (at[i - step] + at[i + step]) - at[i - 2 * step] - at[i + 2 * step]) / 6 -
                    bend;
                const real clipped = off < -limit ? -limit : off > limit ? limit : off;
                sum += clipped, size += fabs(clipped);
            }
            bend += sum / count, scatter = size / count, limit = 1.5f * scatter;
        }
        bends[item] = bend;
        scatters[item] = scatter;
    }
}

__kernel void column_means(__global const real *values, ulong columns, ulong views,
                           __global real *means) {
    RD_FOR_EACH (column, columns) {
        real sum = 0;
        for (ulong i = column * views; i < (column + 1) * views; i++)
            sum += values[i] - values[column * views];
        means[column] = values[column * views] + sum / views;
    }
}

__kernel void lower_columns(__global real *values, __global const real *offsets, ulong4 size) {
    const ulong column = get_global_id(2) * size.y + get_global_id(1);
    if (get_global_id(2) < size.x && get_global_id(1) < size.y)
        RD_FOR_EACH (i, size.z)
            values[column * size.z + i] -= offsets[column];
}

/* Interpolates each marked column from the unmarked ones on either side, which must exist. */
__kernel void bridge_columns(__global real *values, __global const uchar *marks, ulong4 size) {
    const ulong column = get_global_id(2) * size.y + get_global_id(1);
    if (get_global_id(2) >= size.x || get_global_id(1) >= size.y || !marks[column])
        return;
    ulong left = column, right = column;
    while (marks[left])
        left--;
    while (marks[right])
        right++;
    const real fraction = (real)(column - left) / (right - left);
    RD_FOR_EACH (i, size.z)
        values[column * size.z + i] =
            mix(values[left * size.z + i], values[right * size.z + i], fraction);
}

__kernel void replace_columns(__global real *values, __global const real *from,
                              __global const uchar *marks, ulong4 size) {
    const ulong column = get_global_id(2) * size.y + get_global_id(1);
    if (get_global_id(2) < size.x && get_global_id(1) < size.y && marks[column])
        RD_FOR_EACH (i, size.z)
            values[column * size.z + i] = from[column * size.z + i];
}
