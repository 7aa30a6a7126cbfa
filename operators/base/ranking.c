#include "operators/base/ranking.h"

static int by_value(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

void rd_sort(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
}

static int by_indexed_value(const void *a, const void *b, void *values) {
    const uint64_t i = *(const uint64_t *)a, j = *(const uint64_t *)b;
    const int order = by_value((double *)values + i, (double *)values + j);
    return order ? order : (i > j) - (i < j);
}

rd_status rd_sort_order(const double *values, size_t count, uint64_t **order, rd_error *err) {
    RD_CHECK(RD_ALLOC(*order, count, err));
    for (size_t i = 0; i < count; i++)
        (*order)[i] = i;
    if (values)
        qsort_r(*order, count, sizeof **order, by_indexed_value, (void *)values);
    return RD_OK;
}
