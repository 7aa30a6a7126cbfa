/* The adjoint on a GPU. A group owns a square tile of pixels, and copies the bins that it meets to
 * local memory, several views at a time. Further build options:
 *   PATCH   a work-item loads each bin once for a square of this side: 1 or 2
 *   REPEAT  it has REPEAT x REPEAT such patches
 *
 * Local memory's bandwidth is the limit for a stack, and patches of 2 x 2 pixels halve the loads.
 */
#include "kernels/planar/gpu/sight.h"

#define TILE (SIDE * PATCH * REPEAT)
#define PIXELS (PATCH * PATCH)
#define HAS_BIN_WIDTHS (DIVERGENT && WEIGHTS == JOSEPH)

typedef struct {
    sample samples[PLANES][ROOM];
    real sharpness[HAS_BIN_WIDTHS ? ROOM : 1];
} stage;

typedef struct {
    sample sum[PIXELS][PLANES];
} patch;

/* The part of a weight that depends on the bin alone is applied here. */
INLINE void copy_view(local stage *to, int middle, const sight *s, global const real *data,
                      long bins, int slices) {
    NO_UNROLL
    for (int i = get_local_id(0) % RD_PLANAR_COPIERS; i < s->count; i += RD_PLANAR_COPIERS) {
        const int offset = i - s->count / 2;
        const long bin = s->middle_bin + offset;
        const real2 normal = normal_of(s, offset);
        const real sharpness = WEIGHTS == JOSEPH ? reciprocal(major(normal)) : 1;
        const real gain =
            WEIGHTS == FBP ? 1 : sharpness * sqrt(normal.x * normal.x + normal.y * normal.y);
        sample values[PLANES] = {0};
        if ((ulong)bin < (ulong)bins)
            EACH(plane, PLANES) values[plane] = gain * gather(data + bin, bins, plane, slices);
        EACH(plane, PLANES) to->samples[plane][middle + offset] = values[plane];
        if (HAS_BIN_WIDTHS)
            to->sharpness[middle + offset] = sharpness;
    }
}

/* A conversion would be slower than this addition, which leaves the number in the low bits. */
INLINE int nearest(real x, real *rounded) {
#if RD_FLOAT64
    const double shifted = x + 0x1.8p52;
    *rounded = shifted - 0x1.8p52;
    return (int)as_long(shifted);
#else
    const float shifted = x + 0x1.8p23f;
    *rounded = shifted - 0x1.8p23f;
    return as_int(shifted) - as_int(0x1.8p23f);
#endif
}

/* Where a patch's pixels land, from its first bin. */
typedef struct {
    real t[PIXELS];
    real factor[PIXELS]; /* the part that depth plays in the weight */
    int first;
} landing;

INLINE landing land(const sight *s, real x, real y, int lowest) {
    landing at;
    const real miss = along(s->miss, x, y);
    const real3 depth = depth_of(s);
    EACH(p, PIXELS) {
        at.t[p] = miss;
        real w = along(depth, x, y);
        if (p & 1) {
            at.t[p] += s->miss.x;
            w += depth.x;
        }
        if (p & 2) {
            at.t[p] += s->miss.y;
            w += depth.y;
        }
        const real scale = DIVERGENT ? reciprocal(w) : 1;
        at.t[p] *= scale;
        at.factor[p] = !DIVERGENT          ? 1
                       : WEIGHTS == JOSEPH ? w
                       : WEIGHTS == FBP    ? scale * scale
                                           : scale;
    }
    real low = at.t[max(lowest, 0)];
    if (lowest < 0)
        EACH(p, PIXELS - 1) low = fmin(low, at.t[p + 1]);
    real first;
    at.first = nearest(low - s->lead, &first);
    EACH(p, PIXELS) at.t[p] -= first;
    return at;
}

/* In a narrow patch, each step away from the lowest pixel reaches one bin further. */
INLINE bool reaches(int pixel, int tap, int lowest) {
    const int steps = pixel ^ lowest;
    return lowest < 0 || tap < 2 + (steps & 1) + (steps >> 1);
}

INLINE void add_bin(patch *to, local const stage *from, int middle, const sight *s,
                    const landing *at, int tap, real distance, int lowest) {
    const int index = middle + at->first + tap;
    EACH(p, PIXELS) {
        if (!reaches(p, tap, lowest))
            continue;
        const real x = at->t[p] - distance;
        const real weight = HAS_BIN_WIDTHS      ? hat(x * at->factor[p], from->sharpness[index])
                            : WEIGHTS == JOSEPH ? hat(x, s->sharpness)
                                                : hat(x, 1) * at->factor[p];
        EACH(plane, PLANES) to->sum[p][plane] += weight * from->samples[plane][index];
    }
}

typedef struct {
    patch patches[REPEAT][REPEAT];
    real x[REPEAT], y[REPEAT]; /* from the tile's middle */
} share;

/* `taps` and `lowest` are constants where they can be; taps is 0 if not. */
INLINE void add_bins(share *mine, local const stage *from, int middle, const sight *s, int taps,
                     int lowest) {
    EACH(j, REPEAT) EACH(i, REPEAT) {
        patch *to = &mine->patches[j][i];
        const landing at = land(s, mine->x[i], mine->y[j], lowest);
        if (taps) {
            EACH(tap, 2 * PATCH) add_bin(to, from, middle, s, &at, tap, tap, lowest);
        } else {
            real distance = 0;
            NO_UNROLL
            for (int tap = 0; tap < s->taps; tap++, distance += 1)
                add_bin(to, from, middle, s, &at, tap, distance, -1);
        }
    }
}

INLINE void add_view(share *mine, local const stage *from, int middle, const sight *s) {
#if HAS_NARROW_PATCHES
    if (s->lowest >= 2) {
        if (s->lowest == 2)
            add_bins(mine, from, middle, s, 4, 2);
        else
            add_bins(mine, from, middle, s, 4, 3);
        return;
    }
    if (s->lowest >= 0) {
        if (s->lowest == 0)
            add_bins(mine, from, middle, s, 4, 0);
        else
            add_bins(mine, from, middle, s, 4, 1);
        return;
    }
#endif
    if (s->taps == 2 * PATCH)
        add_bins(mine, from, middle, s, 2 * PATCH, -1);
    else if (s->taps > 0)
        add_bins(mine, from, middle, s, 0, -1);
}

/* Eight neighbouring work-items cover 4 x 2 patches, and 32 cover 8 x 4: so they read few distinct
 * bins, from distinct banks. */
INLINE int2 patch_corner(int i, int j) {
    const int id = get_local_id(0);
    const int x = id % 4 + id / 8 % 2 * 4 + id / 32 % (SIDE / 8) * 8;
    const int y = id / 4 % 2 + id / 16 % 2 * 2 + id / (4 * SIDE) * 4;
    return PATCH * (int2)(x + SIDE * i, y + SIDE * j);
}

/* `pitch` is the room for one view, and `staged` the number of views at a time. */
GROUP_KERNEL void planar_adjoint_tiles(global const real *projections, global real *volume,
                                       global const coord *views, long view_count, long bins,
                                       long depth, long height, long width, long first_slice,
                                       int pitch, int staged, real alpha, real beta) {
    local stage copied;
    local sight sights[RD_PLANAR_SIGHTS];
    const int id = get_local_id(0);
    const long across = (width + TILE - 1) / TILE;
    const long2 corner = TILE * (long2)(get_group_id(0) % across, get_group_id(0) / across);
    const int2 size = convert_int2(min((long2)(width, height) - corner, (long2)TILE));
    const int2 last = (size - 1) / PATCH * PATCH, middle = size / 2;
    const tile area = {corner + convert_long2(middle),
                       RD_JOIN(convert_, RD_JOIN(RD_REAL, 2))(-middle),
                       RD_JOIN(convert_, RD_JOIN(RD_REAL, 2))(last + (PATCH - 1) - middle)};
    const long slice = first_slice + get_group_id(1) * SLICES;
    const int slices = min(depth - slice, (long)SLICES);

    share mine;
    EACH(j, REPEAT) {
        const int2 at = min(patch_corner(j, j), last) - middle;
        mine.x[j] = at.x;
        mine.y[j] = at.y;
        EACH(i, REPEAT) EACH(p, PIXELS) EACH(plane, PLANES) mine.patches[j][i].sum[p][plane] = 0;
    }
    const int batch = min((int)RD_PLANAR_SIGHTS, GROUP) / staged * staged;
    for (long first = 0; first < view_count; first += batch) {
        const int known = min((long)batch, view_count - first);
        if (id < known)
            sights[id] = sight_of(load_view(views, first + id), area, bins);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int done = 0; done < known; done += staged) {
            const int count = min(staged, known - done);
            for (int k = id / RD_PLANAR_COPIERS; k < count; k += GROUP / RD_PLANAR_COPIERS) {
                const sight s = sights[done + k];
                copy_view(&copied, k * pitch + pitch / 2, &s,
                          projections + ((first + done + k) * depth + slice) * bins, bins, slices);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            NO_UNROLL
            for (int k = 0; k < count; k++) {
                const sight s = sights[done + k];
                add_view(&mine, &copied, k * pitch + pitch / 2, &s);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    global real *out = volume + (slice * height + corner.y) * width + corner.x;
    EACH(j, REPEAT) EACH(i, REPEAT) EACH(p, PIXELS) {
        const int2 at = patch_corner(i, j) + (int2)(p & 1, p >> 1);
        if (at.x < size.x && at.y < size.y)
            EACH(plane, PLANES)
        scatter(out + at.y * width + at.x, height * width, plane, slices, alpha,
                mine.patches[j][i].sum[p][plane], beta);
    }
}
