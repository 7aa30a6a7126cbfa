/* Copies a strided block tile by tile, a work-group for each tile. Axis 0 is contiguous in the
 * target; a tile spans axes 0 and 1. */
#include "kernels/include/prelude.h"

#define MAX_AXES 8

typedef struct {
    ulong count[MAX_AXES], from_stride[MAX_AXES], to_stride[MAX_AXES];
    ulong from_offset, to_offset, axes, tile[2];
} block;

typedef struct {
    ulong from, to;
    uint size[2];
} tile;

static inline tile find_tile(const block *b) {
    tile t = {b->from_offset, b->to_offset, {0, 0}};
    uint rest = get_group_id(0);
#pragma unroll
    for (int axis = 0; axis < MAX_AXES; axis++) {
        if (axis >= b->axes)
            break;
        const ulong step = axis < 2 ? b->tile[axis] : 1;
        const uint tiles = (b->count[axis] + step - 1) / step;
        const ulong first = rest % tiles * step;
        rest /= tiles;
        t.from += first * b->from_stride[axis];
        t.to += first * b->to_stride[axis];
        if (axis < 2)
            t.size[axis] = min(step, b->count[axis] - first);
    }
    return t;
}

#define TEAM_WIDTH (RD_GPU ? 32 : 1)

#define MOVE(name, type)                                                                           \
    kernel void name(block b, const global type *restrict from, global type *restrict to) {        \
        const tile t = find_tile(&b);                                                              \
        const uint me = get_local_id(0);                                                           \
        for (uint j = me / TEAM_WIDTH; j < t.size[1]; j += get_local_size(0) / TEAM_WIDTH) {       \
            const global type *source = from + t.from + j * b.from_stride[1];                      \
            global type *target = to + t.to + j * b.to_stride[1];                                  \
            for (uint i = me % TEAM_WIDTH; i < t.size[0]; i += TEAM_WIDTH)                         \
                target[i] = source[i * b.from_stride[0]];                                          \
        }                                                                                          \
    }

MOVE(move_1, uchar)
MOVE(move_2, ushort)
MOVE(move_4, uint)
MOVE(move_8, ulong)
MOVE(move_16, uint4)
