/* Projectors for deep stacks. With SLICES slices interleaved, a sample is a whole vector or two,
 * and one offset and one weight serve them all. Each output sample takes its terms 16 at a time:
 * a pixel from 16 views, a ray from 16 rows or columns.
 *
 * The interleaved input is [line][sample][slice], with `margin` zeros on every side of the samples
 * and, for an image, of the lines. The option FORWARD, 0 or 1, picks the direction. */
#define PICK_SPACE global
#include "kernels/planar/cpu/common.h"

#define TERMS 16
#define RUNS (SLICES / 16)
#define EACH_RUN(i) UNROLL for (int i = 0; i < RUNS; i++)
#define TILE RD_PLANAR_DEEP_TILE
#define STRIP 8 /* pixels or bins side by side, whose input stays in the first cache */
#define RING 4
#define FAR (1 << 29) /* past any detector */
/* Whether the two weights of each term add up to 1, which saves a load. */
#define INTERPOLATES (FORWARD ? WEIGHTS == JOSEPH : DIVERGENT ? false : WEIGHTS != JOSEPH)

typedef struct {
    real16 run[RUNS];
} sample;

/* The part of the adjoint's weights that depends on the bin alone. */
OUT_OF_LINE real16 bin_factors(global const rd_planar_view_group *views, long view, long bin) {
    const planar_view v = load_view(views, view);
    const double3 ray = v.bin - (double)bin * v.depth;
    const real16 x = (real)ray.x - NUMBERS16 * (real)v.depth.x;
    const real16 y = (real)ray.y - NUMBERS16 * (real)v.depth.y;
    const real16 major = LARGER(ABS(x), ABS(y));
    return sqrt(x * x + y * y) / (WEIGHTS == JOSEPH ? major * major : 1);
}

/* A work-item fills one line, from `lines` lines of `length` samples of `slices` slices. */
kernel void planar_interleave(global const real *in, global sample *out, long start, long lines,
                              long length, int slices, long line_stride, long slice_stride,
                              long pitch, int margin, global const rd_planar_view_group *views) {
    const long line = (long)get_global_id(0) - (FORWARD ? margin : 0);
    const long filled = line >= 0 && line < lines ? length : 0;
    out += get_global_id(0) * pitch;
    NO_UNROLL for (long i = 0; i < margin; i++) out[i] = (sample){{0}};
    NO_UNROLL for (long i = margin + filled; i < pitch; i++) out[i] = (sample){{0}};
    NO_UNROLL for (long i = 0; i < filled; i += BLOCK) {
        const real16 factors = WEIGHTS == FBP || FORWARD ? 1 : bin_factors(views, line, i);
        NO_UNROLL for (int run = 0; run < RUNS; run++) {
            real16 block[BLOCK];
            load_block(block, in + start + line * line_stride + run * BLOCK * slice_stride + i,
                       slice_stride, 1, slices - run * BLOCK, length - i);
            UNROLL for (int k = 0; k < BLOCK; k++) block[k] *= factors;
            transpose(block);
            NO_UNROLL for (int k = 0; k < SMALLER(BLOCK, length - i); k++) out[margin + i + k]
                .run[run] = block[k];
        }
    }
}

/* Blends `count` neighbouring samples into their slices. */
OUT_OF_LINE void store_samples(global real *out, long slice_stride, int slices, const sample *sums,
                               int count, real alpha, real beta) {
    NO_UNROLL for (int i = 0; i < count; i += BLOCK) {
        NO_UNROLL for (int slice = 0; slice < slices; slice += BLOCK) {
            real16 block[BLOCK];
            UNROLL for (int k = 0; k < BLOCK; k++) block[k] = sums[i + k].run[slice / BLOCK];
            transpose(block);
            NO_UNROLL for (int k = 0; k < SMALLER(BLOCK, slices - slice); k++)
                BLEND_VECTOR(16, out + (slice + k) * slice_stride + i, alpha,
                             (const real *)(block + k), beta, count - i);
        }
    }
}

/* Pairs of taps, `step` apart, to be added to `sum`. Offsets and the step count reals. */
typedef struct {
    ints at;
    reals first, second;
    sample *sum;
    long step;
} terms;

/* Terms wait in a ring, so that those ahead are worked out while these are loaded. */
typedef struct {
    terms ring[RING];
    global const real *input;
    uint count;
} batch;

/* PoCL 5 and 6 make code that crashes from these hints, so the host asks for them by HINTS. */
#if PERMUTE_BITS == 512 && !RD_FLOAT64 && HINTS

/* The loop is bound by loads, of whatever size, so these share theirs among the terms. Each empty
 * `asm` keeps the compiler from undoing that. */
INLINE uint offset_of(const ints *from, int n) {
    ulong two = ((const ulong *)from)[n / 2];
    __asm__("" : "+r"(two));
    return two >> n % 2 * 32;
}

/* Lane n in every lane. */
INLINE real16 spread(const reals *from, int n) {
    real16 all = from->all;
    __asm__("" : "+v"(all));
    const real4 four = n < 4 ? all.s0123 : n < 8 ? all.s4567 : n < 12 ? all.s89ab : all.scdef;
    real16 fours = (real16)(four, four, four, four);
    __asm__("" : "+v"(fours));
    return n % 4 == 0   ? fours.s000044448888cccc
           : n % 4 == 1 ? fours.s111155559999dddd
           : n % 4 == 2 ? fours.s22226666aaaaeeee
                        : fours.s33337777bbbbffff;
}

/* Left alone, the compiler finishes one sum before it starts the next, and each step then waits
 * for the last. */
#define KEEP_ORDER(x) __asm__ volatile("" : "+v"(x))
#define SETS 2 /* of partial sums, which take turns */

#else

#define offset_of(from, n) (from)->of[n]
#define spread(from, n) (from)->of[n]
#define KEEP_ORDER(x)
#define SETS 1

#endif

INLINE void add_up(const terms *t, sample *sum, global const real *input) {
    sample parts[2 * SETS] = {{{0}}};
    global const real *next = input + (FORWARD ? t->step : SLICES);
    UNROLL for (int n = 0; n < TERMS; n++) {
        const uint at = offset_of(&t->at, n);
        sample *part = parts + n % SETS * 2;
        EACH_RUN(i) {
            const real16 first = ((global const real16 *)(input + at))[i];
            const real16 second = ((global const real16 *)(next + at))[i];
            part[0].run[i] += INTERPOLATES ? first : spread(&t->first, n) * first;
            part[1].run[i] += spread(&t->second, n) * (INTERPOLATES ? second - first : second);
            KEEP_ORDER(part[0].run[i]);
            KEEP_ORDER(part[1].run[i]);
        }
    }
    UNROLL for (int k = 2; k < 2 * SETS; k++) EACH_RUN(i) parts[k % 2].run[i] += parts[k].run[i];
    EACH_RUN(i) sum->run[i] += parts[0].run[i] + parts[1].run[i];
}

INLINE void add_waiting(const batch *b, uint number) {
    const terms *t = b->ring + number % RING;
    add_up(t, t->sum, b->input);
}

INLINE void add_terms(batch *b, sample *sum, int16 at, int step, real16 first, real16 second) {
    terms *t = b->ring + b->count % RING;
    t->at.all = at * SLICES;
    if (!INTERPOLATES)
        t->first.all = first;
    t->second.all = second;
    t->sum = sum;
    t->step = step * SLICES;
    if (++b->count >= RING)
        add_waiting(b, b->count);
}

OUT_OF_LINE void add_batch(const batch *b) {
    NO_UNROLL for (uint i = b->count < RING ? 0 : b->count - RING + 1; i < b->count; i++)
        add_waiting(b, i);
}

INLINE void prefetch_sample(global const real *input, long at) {
    UNROLL for (int i = 0; i < SLICES; i += 64 / sizeof(real)) PREFETCH(input + at * SLICES + i);
}

INLINE int in_pairs(int taps) {
    return taps + taps % 2;
}

INLINE real16 at_least_zero(real16 x) {
    return LARGER(x, (real16)0);
}

/* Splits positions into the index of the first tap, kept beside the line, and a fraction. */
INLINE int16 split(double16 position, int margin, int length, real16 *fraction) {
    const double16 whole = FLOOR(position);
    *fraction = TO_REAL16(position - whole);
    const int16 index = CONVERT(int16, whole);
    return SMALLER(LARGER(index, (int16)-margin), (int16)length);
}

#if !FORWARD

typedef struct {
    long column, row;
    int columns, rows;
} tile;

/* A position in each of 16 views. */
typedef struct {
    int16 whole;
    real16 fraction;
} position;

/* A group of views, as one tile sees it. For parallel rays, a pixel's first tap is at the sum of
 * its row's and its column's positions. */
typedef struct {
    view_group views;
    position rows[TILE], columns[TILE];
    int16 start, is_absent; /* `start` has each view's bin 0 */
    int bins;
} sight;

INLINE position position_of(double16 x) {
    position p;
    p.whole = split(x, FAR, FAR, &p.fraction);
    return p;
}

/* The taps k and k + 1. */
INLINE void aim_parallel(terms *t, const sight *s, real16 major, position row, position column,
                         int taps, int k) {
    const real16 both = row.fraction + column.fraction;
    const int16 carry = CONVERT(int16, both), first = row.whole + column.whole + carry;
    const real16 miss = both - TO_REAL16(carry) + (lead_of(taps) - k);
    t->at.all = (s->start + k + SMALLER(LARGER(first, (int16)-taps), (int16)s->bins)) * SLICES;
    if (WEIGHTS == JOSEPH)
        t->first.all = at_least_zero(major - ABS(miss));
    t->second.all = WEIGHTS == JOSEPH ? at_least_zero(major - ABS(miss - 1)) : miss;
}

/* A strip of pixels from (x, y) on. These terms are cheap enough to need no ring. */
INLINE void add_parallel(sample *sums, global const real *data, const sight *s, real16 major, int x,
                         int y, int taps, long soon) {
    NO_UNROLL for (int k = 0; k < taps; k += 2) {
        terms strip[STRIP];
        UNROLL for (int i = 0; i < STRIP; i++)
            aim_parallel(strip + i, s, major, s->rows[y], s->columns[x + i], taps, k);
        NO_UNROLL for (long i = 0; i < STRIP; i++) {
            prefetch_sample(data, soon + i);
            add_up(strip + i, sums + i, data);
        }
    }
}

INLINE void add_divergent(batch *b, sample *sum, const sight *s, double x, double y, int taps) {
    const view_group *g = &s->views;
    const double16 depth = evaluate(g->depth, x, y), bin = evaluate(g->bin, x, y) / depth;
    const real16 w = TO_REAL16(depth);
    real16 fraction;
    const int16 first = split(bin - (double)lead_of(taps), taps, s->bins, &fraction);
    const int16 at = s->start + (s->is_absent ? s->bins : first);
    if (WEIGHTS != JOSEPH) {
        const real16 factor = 1 / (WEIGHTS == FBP ? w * w : w);
        add_terms(b, sum, at, 1, factor - factor * fraction, factor * fraction);
        return;
    }
    const real16 normal_x = TO_REAL16(g->bin[0] - bin * g->depth[0]);
    const real16 normal_y = TO_REAL16(g->bin[1] - bin * g->depth[1]);
    NO_UNROLL for (int k = 0; k < taps; k += 2) {
        real16 weight[2];
        UNROLL for (int i = 0; i < 2; i++) {
            const real16 miss = fraction + (lead_of(taps) - (k + i));
            const real16 major = major_of(normal_x + miss * TO_REAL16(g->depth[0]),
                                          normal_y + miss * TO_REAL16(g->depth[1]));
            weight[i] = at_least_zero(major - w * ABS(miss));
        }
        add_terms(b, sum, at + k, 1, weight[0], weight[1]);
    }
}

INLINE void tabulate_positions(sight *s, tile t, int taps) {
    NO_UNROLL for (int i = 0; i < TILE; i++) {
        s->columns[i] = position_of(s->views.bin[0] * i);
        s->rows[i] =
            position_of(evaluate(s->views.bin, t.column, t.row + i) - (double)lead_of(taps));
        s->rows[i].whole = s->is_absent ? -FAR : s->rows[i].whole;
    }
}

/* Where a run of samples starts in each view, one for each pixel in all, around the tile's middle.
 */
INLINE int16 runs_around(global const rd_planar_view_group *views, tile t) {
    const view_group g = load_view_group(views);
    const double x = t.column + TILE / 2, y = t.row + TILE / 2;
    return position_of(evaluate(g.bin, x, y) / evaluate(g.depth, x, y)).whole -
           TILE * TILE / TERMS / 2;
}

/* `count` views are left, of which this takes a group and prefetches for the next. */
OUT_OF_LINE void add_group(sample sums[TILE][TILE], global const real *data,
                           global const rd_planar_view_group *views, int count, tile t, int bins,
                           int pitch, int margin) {
    const int16 view = CONVERT(int16, NUMBERS16);
    sight s;
    s.views = load_view_group(views);
    s.is_absent = view >= count; /* these read the first view's margin */
    s.start = (~s.is_absent & view) * pitch + margin;
    s.bins = bins;
    const int taps = in_pairs(taps_in(&s.views, t.column, t.row, t.columns, t.rows, margin));
    if (!DIVERGENT)
        tabulate_positions(&s, t, taps);
    const real16 major = major_of(TO_REAL16(s.views.bin[0]), TO_REAL16(s.views.bin[1]));
    const ints soon = {s.start + TERMS * pitch + runs_around(views + (count > TERMS), t)};
    batch b;
    b.input = data;
    b.count = 0;
    int done = 0;
    NO_UNROLL for (int strip = 0; strip < t.columns; strip += STRIP) {
        const int end = SMALLER(strip + STRIP, t.columns);
        NO_UNROLL for (int y = 0; y < t.rows; y++, done++) {
            const long run = soon.of[done % TERMS] + done / TERMS * STRIP;
            if (!DIVERGENT)
                add_parallel(&sums[y][strip], data, &s, major, strip, y, taps, run);
            NO_UNROLL for (int x = strip; DIVERGENT && x < end; x++) {
                prefetch_sample(data, run + x - strip);
                add_divergent(&b, &sums[y][x], &s, t.column + x, t.row + y, taps);
            }
        }
    }
    add_batch(&b);
}

/* A work-item sums all views into a tile. `margin` also bounds the bins that a pixel meets. */
kernel void planar_adjoint_deep(global const real *data, global real *volume,
                                global const rd_planar_view_group *views, long view_count,
                                long bins, long depth, long height, long width, long first_slice,
                                int slices, long pitch, int margin, int tile_rows, real alpha,
                                real beta) {
    sample sums[TILE][TILE];
    tile t = {get_global_id(0) * TILE, get_global_id(1) * tile_rows};
    t.columns = SMALLER(TILE, width - t.column);
    t.rows = SMALLER(tile_rows, height - t.row);
    NO_UNROLL for (int i = 0; i < t.rows * TILE; i++) sums[i / TILE][i % TILE] = (sample){{0}};
    NO_UNROLL for (long view = 0; view < view_count; view += TERMS, views++) add_group(
        sums, data + view * pitch * SLICES, views, view_count - view, t, bins, pitch, margin);
    NO_UNROLL for (int y = 0; y < t.rows; y++)
        store_samples(volume + (first_slice * height + t.row + y) * width + t.column,
                      height * width, slices, sums[y], t.columns, alpha, beta);
}

#else

/* A ray steps from line to line: through the rows, or if it is flat through the columns. */
typedef struct {
    double start, slope; /* where its first tap is in line 0, and the step */
    real major, factor;
    real depth_start, depth_slope, depth_along;
    int first_line, end_line, taps;
    int lines, length, line_step, step; /* the last two in samples */
} ray;

OUT_OF_LINE ray aim(global const rd_planar_view_group *views, long view, long bin, int height,
                    int width, int pitch, int margin) {
    const planar_view v = load_view(views, view);
    const double3 normal = v.bin - (double)bin * v.depth;
    const bool is_flat = is_transposed(normal);
    const double3 line = is_flat ? normal.yxz : normal, depth = is_flat ? v.depth.yxz : v.depth;
    ray r = {.start = -line.z / line.x,
             .slope = -line.y / line.x,
             .major = ABS(line.x),
             .taps = 2,
             .lines = is_flat ? width : height,
             .length = is_flat ? height : width,
             .line_step = is_flat ? 1 : pitch,
             .step = is_flat ? pitch : 1};
    r.factor = sqrt(1 + (real)(r.slope * r.slope)) * (WEIGHTS == JOSEPH ? 1 : r.major);
    r.depth_start = depth.x * r.start + depth.z;
    r.depth_slope = depth.x * r.slope + depth.y;
    r.depth_along = depth.x;
    if (WEIGHTS == PIXEL) {
        const real deepest = r.depth_start + LARGER(r.depth_slope * r.lines, 0);
        const int taps = taps_for(deepest / (ABS(line.x) - ABS(depth.x)));
        r.taps = in_pairs(LARGER(SMALLER(taps, margin), 2));
    }
    r.start -= lead_of(r.taps);
    const double steps = 1 / (ABS(r.slope) > 1e-30 ? r.slope : 1e-30);
    const double in = (-r.taps - r.start) * steps, out = (r.length - r.start) * steps;
    r.first_line = SMALLER(LARGER(SMALLER(in, out), 0), r.lines);
    r.end_line = LARGER(SMALLER(LARGER(in, out) + 1, r.lines), 0);
    return r;
}

INLINE void add_lines(batch *b, sample *sum, const ray *r, int first_line, int origin) {
    real16 fraction;
    const double16 position =
        (r->start + first_line * r->slope) + CONVERT(double16, NUMBERS16) * r->slope;
    const int16 first = split(position, r->taps, r->length, &fraction);
    const int16 line = SMALLER(first_line + CONVERT(int16, NUMBERS16), (int16)r->lines);
    const int16 at = origin + line * r->line_step + first * r->step;
    if (WEIGHTS == JOSEPH) {
        add_terms(b, sum, at, r->step, 1 - fraction, fraction);
        return;
    }
    const real16 crossing_depth = r->depth_start + (NUMBERS16 + first_line) * r->depth_slope;
    NO_UNROLL for (int k = 0; k < r->taps; k += 2) {
        real16 weight[2];
        UNROLL for (int i = 0; i < 2; i++) {
            const real16 miss = (k + i - lead_of(r->taps)) - fraction;
            const real16 depth = DIVERGENT ? crossing_depth + miss * r->depth_along : 1;
            weight[i] = at_least_zero(depth - r->major * ABS(miss)) / (depth * depth + FLT_MIN);
        }
        add_terms(b, sum, at + k * r->step, r->step, weight[0], weight[1]);
    }
}

#define BINS RD_PLANAR_DEEP_BINS

OUT_OF_LINE void follow_rays(sample sums[][BINS], global const real *image, const ray rays[][BINS],
                             int views, int bins, int lines, int origin) {
    batch b;
    b.input = image;
    b.count = 0;
    NO_UNROLL for (int line = 0; line < lines; line += TERMS)
        NO_UNROLL for (int strip = 0; strip < bins; strip += STRIP)
            NO_UNROLL for (int v = 0; v < views; v++)
                NO_UNROLL for (int bin = strip; bin < SMALLER(strip + STRIP, bins); bin++) {
        const ray *r = &rays[v][bin];
        /* Between them, neighbouring rays fetch the next lines. */
        const int soon = line + TERMS + (bin + v * 5) % TERMS;
        prefetch_sample(image, origin + soon * r->line_step +
                                   (long)(r->start + soon * r->slope) * r->step);
        if (line < r->end_line && line + TERMS > r->first_line)
            add_lines(&b, &sums[v][bin], r, line, origin);
    }
    add_batch(&b);
}

/* A work-item takes a few neighbouring bins of `fan_views` views, whose rays share cache lines.
 * `margin` also bounds the pixels that a ray meets in a line. */
kernel void planar_forward_deep(global const real *image, global real *projections,
                                global const rd_planar_view_group *views, long view_count,
                                long bins, long depth, long height, long width, long first_slice,
                                int slices, long pitch, int margin, int fan_views, real alpha,
                                real beta) {
    sample sums[RD_PLANAR_FAN_VIEWS][BINS];
    ray rays[RD_PLANAR_FAN_VIEWS][BINS];
    const long first_bin = get_global_id(0) * BINS, first_view = get_global_id(1) * fan_views;
    const int bin_count = SMALLER(BINS, bins - first_bin);
    fan_views = SMALLER(fan_views, view_count - first_view);
    NO_UNROLL for (int v = 0; v < fan_views; v++) {
        NO_UNROLL for (int b = 0; b < bin_count; b++) {
            rays[v][b] = aim(views, first_view + v, first_bin + b, height, width, pitch, margin);
            sums[v][b] = (sample){{0}};
        }
    }
    follow_rays(sums, image, rays, fan_views, bin_count, LARGER(height, width),
                margin * (pitch + 1));
    NO_UNROLL for (int v = 0; v < fan_views; v++) {
        NO_UNROLL for (int b = 0; b < bin_count; b++) EACH_RUN(i) sums[v][b].run[i] *=
            rays[v][b].factor;
        store_samples(projections + ((first_view + v) * depth + first_slice) * bins + first_bin,
                      bins, slices, sums[v], bin_count, alpha, beta);
    }
}

#endif
