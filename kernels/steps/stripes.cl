/* Measures and mends the columns of [rows][bins][views]. */
#include "kernels/include/prelude.h"

#define SMOOTHED_VIEWS 10

/* How far a column strays from its own running mean over the views, taken in `order`. */
__kernel void column_unrest(__global const real *values, ulong columns, ulong views,
                            __global const ulong *order, __global real *unrest) {
    RD_FOR_EACH (column, columns) {
        __global const real *own = values + column * views;
        const ulong span = min(views, (ulong)SMOOTHED_VIEWS);
        const real base = own[0];
        real window = 0, sum = 0;
        for (ulong i = 0; i < views; i++) {
            window += own[order[i]] - base;
            if (i >= span)
                window -= own[order[i - span]] - base;
            if (i + 1 >= span)
                sum += fabs(own[order[i - span / 2]] - base - window / span);
        }
        unrest[column] = sum;
    }
}

__kernel void divide_measures(__global real *measures, __global const real *usual, ulong columns) {
    RD_FOR_EACH (column, columns)
        measures[column] = usual[column] > 0 ? measures[column] / usual[column] : 1;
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
