/* The frame of every element-wise kernel; operators/array/sweep.h is its host side.
 * A kernel is written once in terms of `vec`. On a CPU that is 16 samples, and a work-item walks
 * along contiguous memory; on a GPU it is one, and neighbouring work-items read side by side. */
#ifndef RD_SWEEP_H
#define RD_SWEEP_H

#include "kernels/include/prelude.h"

/* Sums are kept in double precision wherever the device has it. */
#ifdef cl_khr_fp64
#define WIDE double
#else
#define WIDE float
#endif
typedef WIDE wide;

typedef struct {
    wide sum, other_sum, max, other_max;
} totals;

typedef struct {
    ulong lines, length, group_stride, line_stride;
    ulong run_length, runs_per_line, runs_per_block, blocks;
    ulong first_block, origin;
} sweep;

#define MAX_TEAM 128

#if RD_GPU
#define WIDTH 1
#define MEMBER get_local_id(0)
#define STRIDE get_local_size(0)
#define VECTOR(type) type
#define LANE_INDEX 0

static inline real load(const global real *from, ulong i, int n) {
    return from[i];
}

static inline void store(real value, global real *to, ulong i, int n) {
    to[i] = value;
}

static inline wide lane_sum(wide v) {
    return v;
}

static inline wide lane_max(real v) {
    return v;
}
#else
#define WIDTH 16
#define MEMBER 0
#define STRIDE WIDTH
#define VECTOR(type) RD_JOIN(type, 16)
#define LANE_INDEX ((real16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))

/* vload16 and vstore16 are calls that PoCL may split into narrow moves. */
typedef struct __attribute__((packed, aligned(sizeof(real)))) {
    real16 lanes;
} unaligned;

/* The first n lanes, and zeros after them. */
static inline real16 load(const global real *from, ulong i, int n) {
    if (n == WIDTH)
        return ((const global unaligned *)(from + i))->lanes;
    real lanes[WIDTH] = {0};
    for (int k = 0; k < n; k++)
        lanes[k] = from[i + k];
    return vload16(0, lanes);
}

static inline void store(real16 value, global real *to, ulong i, int n) {
    if (n == WIDTH) {
        ((global unaligned *)(to + i))->lanes = value;
        return;
    }
    real lanes[WIDTH];
    vstore16(value, 0, lanes);
    for (int k = 0; k < n; k++)
        to[i + k] = lanes[k];
}

static inline wide lane_sum(VECTOR(WIDE) v) {
    const RD_JOIN(WIDE, 4) four = (v.lo.lo + v.lo.hi) + (v.hi.lo + v.hi.hi);
    return (four.x + four.y) + (four.z + four.w);
}

static inline wide lane_max(real16 v) {
    const real4 four = max(max(v.lo.lo, v.lo.hi), max(v.hi.lo, v.hi.hi));
    return max(max(four.x, four.y), max(four.z, four.w));
}
#endif

typedef VECTOR(RD_REAL) vec;
typedef VECTOR(WIDE) wide_vec;
#define to_vec RD_JOIN(convert_, VECTOR(RD_REAL))
#define widen RD_JOIN(convert_, VECTOR(WIDE))
#define ZERO ((vec)(0))
#define ONE ((vec)(1))
#define LOWEST ((vec)(-INFINITY))

static inline vec larger(vec a, vec b) {
    return a < b ? b : a;
}

/* Keeps NaN, so that a fault is never hidden. */
static inline vec bounded(vec x, vec low, vec high) {
    return x < low ? low : x > high ? high : x;
}

/* `value` in the first n lanes, and `otherwise` in the rest. */
static inline vec live(vec value, int n, vec otherwise) {
    return LANE_INDEX < (real)n ? value : otherwise;
}

/* An optional operand: `otherwise` stands in for a null one. */
static inline vec load_or(const global real *from, ulong i, int n, vec otherwise) {
    return from ? load(from, i, n) : otherwise;
}

static inline uint block_of(sweep s) {
    return get_group_id(0) + s.first_block;
}

static inline ulong group_of(sweep s) {
    return block_of(s) / (uint)s.blocks;
}

typedef struct {
    ulong group, line, column, index;
    ulong runs_left, run_end;
    int count; /* of live lanes; 0 or less once this work-item has left the run */
} cursor;

static inline cursor settle(sweep s, cursor c) {
    c.index = c.group * s.group_stride + c.line * s.line_stride + c.column - s.origin;
    c.count = min((int)(c.run_end - c.column), WIDTH);
    return c;
}

static inline cursor enter_run(sweep s, cursor c, ulong start) {
    c.column = start + MEMBER;
    c.run_end = min(start + s.run_length, s.length);
    return settle(s, c);
}

static inline cursor first_run(sweep s) {
    cursor c;
    c.group = group_of(s);
    const ulong run = (block_of(s) - c.group * s.blocks) * s.runs_per_block;
    c.line = run / s.runs_per_line;
    c.runs_left = min(s.runs_per_block, s.lines * s.runs_per_line - run);
    return enter_run(s, c, (run - c.line * s.runs_per_line) * s.run_length);
}

static inline cursor next_run(sweep s, cursor c) {
    const bool line_ends = c.run_end == s.length;
    c.runs_left--;
    c.line += line_ends;
    return enter_run(s, c, line_ends ? 0 : c.run_end);
}

static inline cursor advance(sweep s, cursor c) {
    c.column += STRIDE;
    return settle(s, c);
}

/* Uniform between -1 and 1: a hash of the sample's place within its group. */
static inline vec noise(sweep s, cursor at) {
    VECTOR(uint) bits = RD_JOIN(convert_, VECTOR(uint))(LANE_INDEX);
    bits += (uint)(at.line * s.length + at.column) + 1;
    for (int round = 0; round < 3; round++) {
        bits *= 0x9e3779b1u;
        bits ^= bits >> 15;
    }
    return to_vec(bits >> 8) * (real)0x1p-23f - 1;
}

/* Every kernel starts with these arguments. */
#define SWEEP sweep s, global totals *partial
/* Visits this work-item's samples; GET and PUT reach them. */
#define EACH                                                                                       \
    for (cursor at = first_run(s); at.runs_left; at = next_run(s, at))                             \
        for (; at.count > 0; at = advance(s, at))
#define GET(array) load(array, at.index, at.count)
#define GET_OR(array, otherwise) load_or(array, at.index, at.count, otherwise)
#define PUT(array, value) store(value, array, at.index, at.count)

static inline totals merge(totals a, totals b) {
    return (totals){a.sum + b.sum, a.other_sum + b.other_sum, max(a.max, b.max),
                    max(a.other_max, b.other_max)};
}

/* Merges the work-group's totals in a fixed order, so that a repeat gives the same bytes. */
static inline void publish(totals mine, local totals *team, global totals *to) {
#if RD_GPU
    const uint me = get_local_id(0);
    team[me] = mine;
    for (uint step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < step)
            team[me] = mine = merge(mine, team[me + step]);
    }
    if (me == 0)
#endif
        to[get_group_id(0)] = mine;
}

/* The last statement of a kernel that reduces: two wide_vec sums and two vec maxima. */
#define TALLY_ALL(sum, other_sum, max, other_max)                                                  \
    local totals team[MAX_TEAM];                                                                   \
    if (partial)                                                                                   \
    publish((totals){lane_sum(sum), lane_sum(other_sum), lane_max(max), lane_max(other_max)},      \
            team, partial + s.first_block)
#define TALLY(sum, other_sum) TALLY_ALL(sum, other_sum, ZERO, ZERO)

#endif
