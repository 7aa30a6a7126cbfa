/* One text for both kinds of device. A work-group owns a line: on a GPU its many work-items take a
 * sample each, and on a CPU its only work-item takes 16 at a time. */
#ifndef RD_LANES_H
#define RD_LANES_H

#include "kernels/include/prelude.h"

#if RD_GPU
#define LANES 1
#define LANE_INDEX ((real)0)
typedef real lanes;
#define load_lanes(from) (*(from))
#define store_lanes(value, to) (*(to) = (value))
#define reverse_lanes(value) (value)
#else
#define LANES 16
#define LANE_INDEX ((real16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
typedef real16 lanes;
/* A pointer to this loads whole vectors from any sample, where vload16 may be a library call. */
typedef real16 __attribute__((aligned(sizeof(real)))) loose_lanes;
#define load_lanes(from) (*(__global const loose_lanes *)(from))
#define store_lanes(value, to) (*(__global loose_lanes *)(to) = (value))
#define reverse_lanes(value) ((value).sfedcba9876543210)
#endif

#define FOR_LANES(i, n)                                                                            \
    for (long i = get_local_id(0) * LANES; i < (long)(n); i += get_local_size(0) * LANES)

typedef union {
    lanes all;
    real one[LANES];
} lane_array;

typedef struct {
    lanes re, im;
} complex_lanes;

static inline complex_lanes load_complex(__global const real2 *from) {
#if RD_GPU
    const real2 z = *from;
    return (complex_lanes){z.x, z.y};
#else
    const lanes low = load_lanes(from), high = load_lanes(from + 8);
    return (complex_lanes){(lanes)(low.even, high.even), (lanes)(low.odd, high.odd)};
#endif
}

static inline void store_complex(lanes re, lanes im, __global real2 *to) {
#if RD_GPU
    *to = (real2)(re, im);
#else
    store_lanes((lanes)(re.lo, im.lo).s08192a3b4c5d6e7f, to);
    store_lanes((lanes)(re.hi, im.hi).s08192a3b4c5d6e7f, to + 8);
#endif
}

/* Stores no more than `room` samples. */
static inline void store_some(lanes value, __global real *to, long room) {
    if (room >= LANES) {
        store_lanes(value, to);
        return;
    }
    const lane_array parts = {value};
    for (int k = 0; k < room; k++)
        to[k] = parts.one[k];
}

#endif
