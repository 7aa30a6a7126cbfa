/* One view of a planar scan. COORD is the widest floating type of the device. */
#include "kernels/planar/weights.h"

typedef COORD coord;
typedef RD_JOIN(COORD, 3) coord3;

typedef struct {
    coord3 bin, depth;
} view;

static inline view load_view(global const coord *views, ulong index) {
    return (view){vload3(2 * index, views), vload3(2 * index + 1, views)};
}

static inline coord evaluate(coord3 line, coord column, coord row) {
    return line.x * column + line.y * row + line.z;
}
