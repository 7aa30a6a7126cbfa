#pragma once

#include <math.h>

static inline double rd_dot3(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline double rd_length3(const double a[3]) {
    return sqrt(rd_dot3(a, a));
}

static inline void rd_cross3(const double a[3], const double b[3], double out[3]) {
    out[0] = a[1] * b[2] - a[2] * b[1];
    out[1] = a[2] * b[0] - a[0] * b[2];
    out[2] = a[0] * b[1] - a[1] * b[0];
}

/* to += factor * step */
static inline void rd_advance3(double to[3], double factor, const double step[3]) {
    for (int i = 0; i < 3; i++)
        to[i] += factor * step[i];
}
