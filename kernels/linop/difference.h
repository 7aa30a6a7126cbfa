/* Forward differences that are 0 at the far edge, and their transpose, within a sweep by rows. */
#ifndef RD_DIFFERENCE_H
#define RD_DIFFERENCE_H

#include "kernels/vector/sweep.h"

typedef struct {
    ulong stride, extent;
    ulong lines_per_step; /* 0 for the axis along the lines */
} axis;

/* How many of the cursor's lanes have a next sample along the axis. */
static inline int lanes_with_next(axis a, cursor at) {
    if (a.lines_per_step == 0)
        return min((ulong)at.count, a.extent - 1 - at.column);
    return at.line / a.lines_per_step % a.extent + 1 < a.extent ? at.count : 0;
}

static inline vec difference(const global real *f, axis a, cursor at) {
    const int n = lanes_with_next(a, at);
    return n ? live(load(f, at.index + a.stride, n) - GET(f), n, ZERO) : ZERO;
}

static inline vec previous(const global real *f, axis a, cursor at) {
    if (a.lines_per_step ? at.line / a.lines_per_step % a.extent > 0 : at.column > 0)
        return load(f, at.index - a.stride, at.count);
#if WIDTH > 1
    if (a.lines_per_step == 0) {
        const vec here = GET(f);
        return (vec)((real)0, here.s01234567, here.s89ab, here.scde);
    }
#endif
    return ZERO;
}

static inline vec difference_adjoint(const global real *f, axis a, cursor at) {
    return previous(f, a, at) - live(GET(f), lanes_with_next(a, at), ZERO);
}

#endif
