/* A CPU's work-item handles 16 samples at a time as a vector, and a GPU's handles one. */
#ifndef RD_LANES_H
#define RD_LANES_H

#include "kernels/include/prelude.h"

#if RD_GPU
#define LANES 1
#define LANES_OF(type) type
#define LOAD(pointer) (*(pointer))
#define STORE(value, pointer) (*(pointer) = (value))
#define ALL(condition) (condition)
#define FIRST(value) (value)
#define LANE_INDEX ((real)0)
#else
#define LANES 16
#define LANES_OF(type) RD_JOIN(type, 16)
#define LOAD(pointer) vload16(0, pointer)
#define STORE(value, pointer) vstore16(value, 0, pointer)
#define ALL(condition) all(condition)
#define FIRST(value) (value).s0
#define LANE_INDEX ((lanes)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#endif
#define CONVERT(type, value) RD_JOIN(convert_, LANES_OF(type))(value)

typedef LANES_OF(RD_REAL) lanes;

/* The first `count` lanes are read; the rest repeat the last of them. */
static inline lanes load_some(__global const real *from, ulong count) {
    if (count >= LANES)
        return LOAD(from);
    real part[LANES];
    for (ulong i = 0; i < LANES; i++)
        part[i] = from[min(i, count - 1)];
    return LOAD(part);
}

static inline void store_some(lanes value, __global real *to, ulong count) {
    if (count >= LANES) {
        STORE(value, to);
        return;
    }
    real part[LANES];
    STORE(value, part);
    for (ulong i = 0; i < count; i++)
        to[i] = part[i];
}

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) < (b) ? (b) : (a))

static inline lanes median3(lanes a, lanes b, lanes c) {
    const lanes low = LEAST(a, b), high = MOST(a, b), middle = LEAST(high, c);
    return MOST(low, middle);
}

#endif
