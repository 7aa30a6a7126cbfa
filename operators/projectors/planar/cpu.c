/* The variant for CPUs: explicit vectors, and a block of work for each work-item. */
#include "kernels/planar/cpu/layout.h"
#include "operators/projectors/planar/planar.h"
#include "operators/runtime/launch.h"

#include <math.h>
#include <stdio.h>

enum {
    STACK = 4,              /* slices that share their weights */
    PACKED_BYTES = 8 << 20, /* slices are packed in batches that stay in the cache */
    ITEMS_PER_CORE = 8,     /* for an even load */
    MAX_PIXELS_PER_BIN = 32
};
/* A bundle of 16 rays must open by less than a right angle, and see only a little of the depth. */
static const double max_radians_per_bin = 1.0 / 24;

typedef struct {
    const rd_projection *projection;
    rd_planar_survey survey;
    rd_buffer *views;
    bool uses_copy[2]; /* the image as it is, and transposed */
    void *plain;       /* for what these kernels cannot do; opened on demand */
} cpu;

/* Slices that are worked on `together` at a time. */
typedef struct {
    size_t first, groups, together;
} slice_run;

typedef struct {
    double alpha, beta;
    const rd_array *in;
    rd_array *out;
} operands;

/* Marks the copies that forward.cl will read for this view; in doubt, both. */
static void note_copies(cpu *self, const rd_planar_view *v) {
    const double last = (double)self->projection->geometry->bins - 1;
    const bool is_wide = self->survey.radians_per_bin * last > 1.5;
    for (int end = 0; end < 2; end++) {
        const double x = fabs(v->bin[0] - end * last * v->depth[0]);
        const double y = fabs(v->bin[1] - end * last * v->depth[1]);
        self->uses_copy[0] |= is_wide || x > 0.999 * y;
        self->uses_copy[1] |= is_wide || y > 0.999 * x;
    }
}

static rd_status open_cpu(const rd_projection *projection, void **state, rd_error *err) {
    const rd_geometry *g = projection->geometry;
    const rd_device_info *device = rd_queue_info(projection->queue);
    cpu *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *state = self;
    self->projection = projection;
    if (device->is_gpu || !device->has_float64) /* the kernels need a large stack, and doubles */
        return RD_OK;
    self->survey = rd_planar_survey_of(g, RD_PLANAR_PATCH);

    const size_t count = rd_ceil_div(g->views, RD_PLANAR_VIEW_GROUP);
    rd_planar_view_group *groups = NULL;
    RD_CHECK(RD_ALLOC(groups, count, err));
    for (size_t i = 0; i < count * RD_PLANAR_VIEW_GROUP; i++) {
        const rd_planar_view view = rd_planar_view_of(g, RD_MIN(i, g->views - 1));
        note_copies(self, &view);
        for (size_t k = 0; k < 3; k++) {
            groups[i / RD_PLANAR_VIEW_GROUP].bin[k][i % RD_PLANAR_VIEW_GROUP] = view.bin[k];
            groups[i / RD_PLANAR_VIEW_GROUP].depth[k][i % RD_PLANAR_VIEW_GROUP] = view.depth[k];
        }
    }
    const rd_status st = rd_buffer_new_table(projection->queue, groups, count * sizeof *groups,
                                             "views", &self->views, err);
    free(groups);
    return st;
}

static rd_label options_for(const rd_projection *projection, const slice_run *run) {
    rd_label options;
    snprintf(options.text, sizeof options.text,
             "-DWEIGHTS=%d -DDIVERGENT=%d -DSLICES=%zu -DSIMD_BITS=%d %s", (int)projection->weights,
             projection->geometry->divergent, run->together,
             rd_variant_simd_bits(projection->variant), getenv("XO") ? getenv("XO") : "");
    return options;
}

static size_t items_wanted(const cpu *self) {
    return ITEMS_PER_CORE * rd_queue_info(self->projection->queue)->compute_units;
}

static int most_taps(const cpu *self) {
    if (self->projection->weights != RD_WEIGHTS_JOSEPH)
        return 2;
    return (int)fmax(2, ceil(2 * self->survey.bins_per_pixel - 1e-14));
}

/* The largest tile whose bins fit on the stage; 0 if there is none. */
static size_t largest_tile(const cpu *self) {
    const double density = self->survey.bins_per_pixel;
    for (size_t side = RD_PLANAR_TILE; side >= RD_PLANAR_PATCH; side /= 2)
        if ((M_SQRT2 * (double)side + 2) * density + 6 + RD_PLANAR_OVERREAD <= RD_PLANAR_STAGE)
            return side;
    return 0;
}

static rd_status adjoint(const cpu *self, const slice_run *run, const operands *x, rd_error *err) {
    const rd_projection *projection = self->projection;
    const rd_geometry *g = projection->geometry;
    const rd_dtype dtype = projection->dtype;
    size_t side = largest_tile(self);
    while (side > 2 * (size_t)RD_PLANAR_PATCH &&
           rd_ceil_div(g->width, side) * rd_ceil_div(g->height, side) * run->groups <
               items_wanted(self))
        side /= 2;
    const rd_label options = options_for(projection, run);
    const rd_call call = {
        .source = "kernels/planar/cpu/adjoint.cl",
        .dtype = dtype,
        .options = options.text,
        .kernel = "planar_adjoint_tiles",
        .global = {rd_ceil_div(g->width, side), rd_ceil_div(g->height, side), run->groups},
        .local = {1, 1, 1},
        RD_ARGS(RD_BUF(x->in->buffer), RD_BUF(x->out->buffer), RD_BUF(self->views),
                RD_U64(g->views), RD_U64(g->bins), RD_U64(g->depth), RD_U64(g->height),
                RD_U64(g->width), RD_U64(run->first), RD_I32(side),
                RD_REAL(dtype, self->survey.bins_per_pixel), RD_I32(most_taps(self)),
                RD_REAL(dtype, x->alpha), RD_REAL(dtype, x->beta))};
    return rd_launch(projection->queue, &call, err);
}

/* Where the copies of a group of slices lie, in samples: see `sheet` in forward.cl. */
typedef struct {
    uint64_t starts[2], pitches[2], size;
} packing;

static packing packing_for(const cpu *self, size_t together) {
    const rd_geometry *g = self->projection->geometry;
    const size_t sides[2] = {g->width, g->height};
    packing p = {0};
    for (int copy = 0; copy < 2; copy++) {
        /* An odd number of blocks, so that the lines spread over the whole cache. */
        const size_t blocks = rd_ceil_div(RD_PLANAR_OVERREAD + sides[copy], RD_PLANAR_BLOCK) | 1;
        p.pitches[copy] = blocks * RD_PLANAR_BLOCK;
        p.starts[copy] = p.size;
        if (self->uses_copy[copy])
            p.size += sides[!copy] * together * p.pitches[copy] + RD_PLANAR_OVERREAD;
    }
    return p;
}

static rd_status forward_batch(const cpu *self, const slice_run *run, const operands *x,
                               const packing *p, rd_buffer *packed, rd_error *err) {
    const rd_projection *projection = self->projection;
    const rd_geometry *g = projection->geometry;
    const rd_dtype dtype = projection->dtype;
    const rd_label options = options_for(projection, run);
    const rd_call pack = {
        .source = "kernels/planar/cpu/forward.cl",
        .dtype = dtype,
        .options = options.text,
        .kernel = "planar_pack",
        .global = {rd_ceil_div(RD_MAX(g->height, g->width), RD_PLANAR_BLOCK),
                   (size_t)self->uses_copy[0] + self->uses_copy[1], run->groups * run->together},
        .local = {1, 1, 1},
        RD_ARGS(RD_BUF(x->in->buffer), RD_BUF(packed), RD_U64(g->depth), RD_U64(g->height),
                RD_U64(g->width), RD_U64(run->first), RD_U64(p->size), RD_BITS(p->starts),
                RD_BITS(p->pitches), RD_I32(!self->uses_copy[0]))};
    RD_CHECK(rd_launch(projection->queue, &pack, err));

    const size_t fans = rd_ceil_div(g->bins, RD_PLANAR_FAN_BINS);
    const size_t spare = fans * g->views * run->groups / items_wanted(self);
    const size_t fan_views = RD_MAX(1, RD_MIN(spare, RD_PLANAR_FAN_VIEWS));
    const rd_call project = {
        .source = pack.source,
        .dtype = dtype,
        .options = options.text,
        .kernel = "planar_forward_bundles",
        .global = {fans, rd_ceil_div(g->views, fan_views), run->groups},
        .local = {1, 1, 1},
        RD_ARGS(RD_BUF(packed), RD_BUF(x->out->buffer), RD_BUF(self->views), RD_U64(g->views),
                RD_U64(g->bins), RD_U64(g->depth), RD_U64(g->height), RD_U64(g->width),
                RD_U64(run->first), RD_U64(p->size), RD_BITS(p->starts), RD_BITS(p->pitches),
                RD_I32(fan_views), RD_REAL(dtype, x->alpha), RD_REAL(dtype, x->beta))};
    return rd_launch(projection->queue, &project, err);
}

static rd_status forward(const cpu *self, const slice_run *run, const operands *x, rd_error *err) {
    rd_status st = RD_OK;
    const packing p = packing_for(self, run->together);
    const size_t group_bytes = p.size * rd_dtype_size(self->projection->dtype);
    const size_t batch = RD_MAX(1, RD_MIN(run->groups, PACKED_BYTES / group_bytes));
    rd_buffer *packed = NULL;
    RD_CHECK(rd_buffer_new(self->projection->queue, batch * group_bytes, "packed", &packed, err));
    for (size_t group = 0; group < run->groups; group += batch) {
        const slice_run part = {run->first + group * run->together,
                                RD_MIN(batch, run->groups - group), run->together};
        RD_TRY(forward_batch(self, &part, x, &p, packed, err));
    }
done:
    rd_buffer_release(packed);
    return st;
}

static bool is_suited(const cpu *self, rd_direction direction) {
    if (!self->survey.is_regular)
        return false;
    if (direction == RD_ADJOINT)
        return largest_tile(self) > 0;
    return self->survey.pixels_per_bin <= MAX_PIXELS_PER_BIN &&
           self->survey.radians_per_bin <= max_radians_per_bin;
}

static rd_status apply_cpu(void *state, rd_direction direction, double alpha, const rd_array *in,
                           double beta, rd_array *out, rd_error *err) {
    cpu *self = state;
    if (!is_suited(self, direction)) {
        if (!self->plain)
            RD_CHECK(rd_planar_plain.open(self->projection, &self->plain, err));
        return rd_planar_plain.apply(self->plain, direction, alpha, in, beta, out, err);
    }
    const operands x = {alpha * rd_planar_unit(self->projection), beta, in, out};
    const size_t depth = self->projection->geometry->depth;
    const size_t stacks = (depth + 1) / STACK; /* one slice short is still worth it */
    const size_t stacked = RD_MIN(depth, stacks * STACK);
    const slice_run runs[] = {{0, stacks, STACK}, {stacked, depth - stacked, 1}};
    for (const slice_run *run = runs; run < runs + RD_COUNT(runs); run++)
        if (run->groups > 0)
            RD_CHECK((direction == RD_FORWARD ? forward : adjoint)(self, run, &x, err));
    return RD_OK;
}

static void close_cpu(void *state) {
    cpu *self = state;
    if (self->plain)
        rd_planar_plain.close(self->plain);
    rd_buffer_release(self->views);
    free(self);
}

const rd_backend rd_planar_cpu = {open_cpu, apply_cpu, close_cpu};
