/* Shares out the slices of a stack among the CPU kernels. */
#include "operators/projectors/planar/cpu.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    STACK = RD_FOLD_COPIES, /* slices that share their weights in the shallow kernels */
    ITEMS_PER_CORE = 8,
    /* A fold must save more than its copies cost, and those must stay small. */
    MIN_FOLD_VIEWS = 96,
    MIN_FOLD_SIDE = 64,
    MAX_FOLD_SLICE_BYTES = 16 << 20
};

typedef struct {
    const rd_projection *projection;
    rd_planar_survey survey;
    rd_cpu_views views, folded;
    void *plain; /* for what these kernels cannot do; opened on demand */
} cpu;

rd_label rd_cpu_options(const rd_cpu_job *job, const char *name, int value) {
    const rd_projection *projection = job->projection;
    const rd_device_info *device = rd_queue_info(projection->queue);
    const long version = strtol(device->driver, NULL, 10);
    const bool takes_hints = strcmp(device->platform, "Portable Computing Language") == 0 &&
                             (version == 3 || version == 7);
    rd_label options;
    snprintf(options.text, sizeof options.text,
             "-DWEIGHTS=%d -DDIVERGENT=%d -DSLICES=%zu -DSIMD_BITS=%d -DHINTS=%d -D%s=%d",
             (int)projection->weights, projection->geometry->divergent, job->together,
             rd_variant_simd_bits(projection->variant), takes_hints, name, value);
    return options;
}

size_t rd_cpu_items_wanted(const rd_cpu_job *job) {
    return ITEMS_PER_CORE * rd_queue_info(job->projection->queue)->compute_units;
}

double rd_cpu_work(const rd_cpu_job *job, size_t slices) {
    const rd_geometry *g = job->projection->geometry;
    return (double)job->views->count * (double)(g->height * g->width) * (double)slices *
           rd_cpu_most_taps(job) / 2;
}

size_t rd_cpu_fan_views(const rd_cpu_job *job, size_t items_per_view) {
    const size_t spare = items_per_view * job->views->count / rd_cpu_items_wanted(job);
    return spare > RD_PLANAR_FAN_VIEWS ? RD_PLANAR_FAN_VIEWS : RD_MAX(spare, 1);
}

int rd_cpu_most_taps(const rd_cpu_job *job) {
    if (job->projection->weights != RD_WEIGHTS_JOSEPH)
        return 2;
    return (int)fmin(fmax(2, ceil(2 * job->survey->bins_per_pixel - 1e-14)), 1e6);
}

/* Marks the copies that forward.cl will read for this view; in doubt, both. */
static void note_copies(const cpu *self, const rd_planar_view *v, rd_cpu_views *table) {
    const rd_geometry *g = self->projection->geometry;
    const double last = (double)g->bins - 1;
    const bool is_wide = self->survey.radians_per_bin * last > 1.5;
    for (int end = 0; end < 2; end++) {
        const double x = fabs(v->bin[0] - end * last * v->depth[0]);
        const double y = fabs(v->bin[1] - end * last * v->depth[1]);
        table->uses_copy[RD_PLANAR_IS_FLAT(x, y)] = true;
        if (is_wide || (g->divergent && fabs(x - y) < 1e-3 * x))
            table->uses_copy[0] = table->uses_copy[1] = true;
    }
}

/* Of all the views, or with `fold` of its base views. */
static rd_status make_table(const cpu *self, const rd_planar_view *views, const rd_fold *fold,
                            rd_cpu_views *table, rd_error *err) {
    enum { GROUP = RD_PLANAR_VIEW_GROUP };
    table->count = fold ? fold->count : self->projection->geometry->views;
    const size_t count = rd_ceil_div(table->count, GROUP);
    rd_planar_view_group *groups = NULL;
    RD_CHECK(RD_ALLOC(groups, count, err));
    for (size_t i = 0; i < count * GROUP; i++) {
        const size_t index = RD_MIN(i, table->count - 1);
        const rd_planar_view *view = &views[fold ? (size_t)fold->members[index][0] : index];
        note_copies(self, view, table);
        for (size_t k = 0; k < 3; k++) {
            groups[i / GROUP].bin[k][i % GROUP] = view->bin[k];
            groups[i / GROUP].depth[k][i % GROUP] = view->depth[k];
        }
    }
    const rd_status st = rd_buffer_new_table(self->projection->queue, groups,
                                             count * sizeof *groups, "views", &table->groups, err);
    free(groups);
    return st;
}

/* One slice short of a stack is still worth doing as one. */
static size_t lone_slices(size_t depth) {
    return depth % STACK == STACK - 1 ? 0 : depth % STACK;
}

static rd_status make_fold(cpu *self, const rd_planar_view *views, rd_error *err) {
    const rd_projection *projection = self->projection;
    const rd_geometry *g = projection->geometry;
    if (lone_slices(g->depth) == 0 || g->views < MIN_FOLD_VIEWS || g->width < MIN_FOLD_SIDE ||
        g->width * g->height * rd_dtype_size(projection->dtype) > MAX_FOLD_SLICE_BYTES)
        return RD_OK;
    rd_status st = RD_OK;
    rd_fold fold = {0};
    RD_TRY(rd_fold_find(g, views, projection->dtype, &fold, err));
    if (fold.count == 0)
        goto done;
    for (int i = 0; i < RD_FOLD_COPIES; i++)
        self->folded.maps[i] = fold.maps[i];
    RD_TRY(make_table(self, views, &fold, &self->folded, err));
    RD_TRY(rd_buffer_new_table(projection->queue, fold.members, fold.count * sizeof *fold.members,
                               "fold", &self->folded.members, err));
done:
    free(fold.members);
    return st;
}

static rd_status open_cpu(const rd_projection *projection, void **state, rd_error *err) {
    rd_status st = RD_OK;
    const rd_geometry *g = projection->geometry;
    const rd_device_info *device = rd_queue_info(projection->queue);
    rd_planar_view *views = NULL;
    cpu *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *state = self;
    self->projection = projection;
    if (!device->is_gpu && device->has_float64) /* the kernels need a large stack, and doubles */
        self->survey = rd_planar_survey_of(g, RD_PLANAR_PATCH);
    if (!self->survey.is_regular)
        return RD_OK;
    RD_TRY(RD_ALLOC(views, g->views, err));
    for (size_t i = 0; i < g->views; i++)
        views[i] = rd_planar_view_of(g, i);
    RD_TRY(make_table(self, views, NULL, &self->views, err));
    RD_TRY(make_fold(self, views, err));
done:
    free(views);
    return st;
}

/* Runs `groups` of `together` slices, and moves the job on past them. */
static rd_status run(rd_cpu_job *job, rd_direction direction, size_t groups, size_t together,
                     rd_error *err) {
    job->groups = groups;
    job->together = together;
    if (groups == 0)
        return RD_OK;
    if (together > STACK)
        RD_CHECK(rd_cpu_deep(job, direction, err));
    else
        RD_CHECK((direction == RD_FORWARD ? rd_cpu_forward : rd_cpu_adjoint)(job, err));
    job->first += job->views->members ? 1 : groups * together;
    return RD_OK;
}

static rd_status run_stack(const cpu *self, rd_cpu_job *job, rd_direction direction,
                           rd_error *err) {
    const size_t depth = self->projection->geometry->depth;
    const size_t deep = RD_CPU_DEEP_BYTES / rd_dtype_size(self->projection->dtype);
    job->together = deep;
    if (rd_cpu_deep_suits(job, direction))
        RD_CHECK(run(job, direction, (depth + deep / 8) / deep, deep, err));
    if (job->first >= depth)
        return RD_OK;
    const size_t lone = lone_slices(depth);
    RD_CHECK(run(job, direction, rd_ceil_div(depth - lone - job->first, STACK), STACK, err));
    if (!self->folded.members)
        return run(job, direction, lone, 1, err);
    job->views = &self->folded;
    for (size_t i = 0; i < lone; i++)
        RD_CHECK(run(job, direction, 1, RD_FOLD_COPIES, err));
    return RD_OK;
}

static rd_status apply_cpu(void *state, rd_direction direction, double alpha, const rd_array *in,
                           double beta, rd_array *out, rd_error *err) {
    cpu *self = state;
    rd_cpu_job job = {.projection = self->projection,
                      .survey = &self->survey,
                      .views = &self->views,
                      .alpha = alpha * rd_planar_unit(self->projection),
                      .beta = beta,
                      .in = in->buffer,
                      .out = out->buffer};
    if (self->survey.is_regular &&
        (direction == RD_FORWARD ? rd_cpu_forward_suits : rd_cpu_adjoint_suits)(&job))
        return run_stack(self, &job, direction, err);
    if (!self->plain)
        RD_CHECK(rd_planar_plain.open(self->projection, &self->plain, err));
    return rd_planar_plain.apply(self->plain, direction, alpha, in, beta, out, err);
}

static void close_cpu(void *state) {
    cpu *self = state;
    if (self->plain)
        rd_planar_plain.close(self->plain);
    rd_buffer_release(self->folded.members);
    rd_buffer_release(self->folded.groups);
    rd_buffer_release(self->views.groups);
    free(self);
}

const rd_backend rd_planar_cpu = {open_cpu, apply_cpu, close_cpu};
