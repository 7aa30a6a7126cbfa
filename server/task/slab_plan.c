/* How thick the slabs are, and how many are in flight. */
#include "server/task/slabs.h"

#include "operators/base/parallel.h"

#include <math.h>

#define MIB 1048576.0
/* Work below this size is not worth splitting. */
#define SMALL_BYTES (4 * MIB)
/* A thin slab's largest array: enough to fill a GPU, and quick to pin. */
#define THIN_BYTES (64 * MIB)

enum { THICK_SLABS = 4, LEAST_THICK = 128 };

typedef struct {
    double shared;     /* --max-memory, for all lanes */
    double per_device; /* on the smallest device */
    double per_buffer;
    size_t devices;
    bool gpu;
} budget;

static budget budget_of(const rd_task *task) {
    const rd_runtime *runtime = task->env->runtime;
    budget b = {(double)task->env->options.max_memory, INFINITY, INFINITY,
                rd_runtime_device_count(runtime), false};
    for (size_t i = 0; i < b.devices; i++) {
        const rd_device_info *device = rd_device_get_info(rd_runtime_device(runtime, i));
        b.per_device = fmin(b.per_device, 0.8 * (double)device->memory_bytes);
        /* The projectors pad their copies of an array. */
        b.per_buffer = fmin(b.per_buffer, 0.75 * (double)device->max_buffer_bytes);
        b.gpu = b.gpu || device->is_gpu;
    }
    return b;
}

static bool fits(const budget *b, const rd_slab_cost *cost, size_t lanes) {
    return cost->total * (double)lanes <= b->shared && cost->largest <= b->per_buffer &&
           cost->total * (double)rd_ceil_div(lanes, b->devices) <= b->per_device;
}

static rd_status refuse(const budget *b, const rd_slab_cost *cost, const char *what,
                        rd_error *err) {
    const bool capped = cost->total > b->shared;
    const bool one_buffer = !capped && cost->total <= b->per_device;
    return rd_fail(err, RD_ETOOBIG, NULL, "%s needs %s%s, and %s is available%s", what,
                   rd_bytes_text(one_buffer ? cost->largest : cost->total).text,
                   one_buffer ? " in one buffer" : " of memory",
                   rd_bytes_text(capped       ? b->shared
                                 : one_buffer ? b->per_buffer
                                              : b->per_device)
                       .text,
                   capped ? " (--max-memory)" : " on the device");
}

rd_status rd_task_reserve(rd_task *task, const rd_slab_cost *cost, rd_error *err) {
    const budget b = budget_of(task);
    if (!fits(&b, cost, 1))
        return refuse(&b, cost, "this job cannot be split into slabs; it", err);
    task->estimate.memory_bytes = (size_t)cost->total;
    return RD_OK;
}

rd_status rd_task_reserve_geometry(rd_task *task, const rd_geometry *geometry, rd_dtype dtype,
                                   double copies, rd_error *err) {
    const rd_space voxels = rd_geometry_volume(geometry, dtype);
    const rd_space rays = rd_geometry_projections(geometry, dtype);
    const double volume = (double)rd_space_bytes(&voxels);
    const double data = (double)rd_space_bytes(&rays);
    task->estimate.updates = 2 * (double)rd_space_count(&voxels) * (double)geometry->views;
    return rd_task_reserve(task, &(rd_slab_cost){copies * (volume + data), fmax(volume, data)},
                           err);
}

/* Kernels work on this many slices at once. */
static size_t vector_slices(const budget *b) {
    return b->gpu ? 8 : 16;
}

static size_t wanted_thickness(const rd_task *task, const rd_slabs *slabs, const budget *b,
                               const rd_slab_cost *whole) {
    if (whole->largest < SMALL_BYTES)
        return slabs->slices;
    const size_t per_device = rd_round_up(rd_ceil_div(slabs->slices, b->devices), vector_slices(b));
    /* A result that is kept stays on the device if it comes in one piece. */
    if (slabs->style == RD_SLABS_FEWEST || rd_settings_get(&task->settings, "output"))
        return per_device;
    const size_t thin = (size_t)ceil((double)slabs->slices * THIN_BYTES / whole->largest);
    const size_t thick = RD_MAX(rd_ceil_div(slabs->slices, THICK_SLABS), (size_t)LEAST_THICK);
    const size_t wanted = slabs->style == RD_SLABS_THIN ? thin : RD_MAX(thin, thick);
    return RD_MIN(per_device, rd_round_up(wanted, vector_slices(b)));
}

static size_t wanted_lanes(const rd_slabs *slabs, const budget *b) {
    if (slabs->style == RD_SLABS_FEWEST)
        return b->devices;
    /* A GPU outruns many cores that read and write for it. */
    const size_t feeders =
        RD_MIN(RD_MAX(2 * rd_host_cores() / (3 * b->devices), (size_t)3), (size_t)10);
    return b->devices * (b->gpu ? feeders : 2);
}

/* The most slices, up to `wanted`, with which `lanes` slabs fit; 0 if none. */
static rd_status thickest(const rd_slabs *slabs, const budget *b, size_t wanted, size_t lanes,
                          size_t *thickness, rd_error *err) {
    size_t fitting = 0;
    for (size_t trial = wanted, too_many = wanted + 1; trial > fitting;) {
        rd_slab_cost cost;
        RD_CHECK(slabs->cost(slabs->context, trial, &cost, err));
        *(fits(b, &cost, lanes) ? &fitting : &too_many) = trial;
        trial = (fitting + too_many) / 2;
    }
    const size_t step = vector_slices(b);
    *thickness = fitting < wanted && fitting > step ? fitting / step * step : fitting;
    return RD_OK;
}

rd_status rd_slabs_plan(rd_task *task, rd_slabs *slabs, rd_error *err) {
    const budget b = budget_of(task);
    rd_slab_cost cost;
    RD_CHECK(slabs->cost(slabs->context, slabs->slices, &cost, err));
    slabs->thickness = slabs->slices;
    slabs->lanes = 1;
    if (slabs->style == RD_SLABS_ONE)
        return rd_task_reserve(task, &cost, err);

    const size_t wanted = RD_MIN(slabs->slices, wanted_thickness(task, slabs, &b, &cost));
    const size_t count = slabs->items * rd_ceil_div(slabs->slices, wanted);
    /* When memory is short, full vectors of slices gain more than further lanes do. */
    for (slabs->lanes = RD_MIN(count, wanted_lanes(slabs, &b));; slabs->lanes--) {
        RD_CHECK(thickest(slabs, &b, wanted, slabs->lanes, &slabs->thickness, err));
        if (slabs->lanes == 1 || slabs->thickness >= RD_MIN(wanted, vector_slices(&b)))
            break;
    }
    RD_CHECK(slabs->cost(slabs->context, RD_MAX(slabs->thickness, (size_t)1), &cost, err));
    if (slabs->thickness == 0)
        return refuse(&b, &cost, "one slice", err);
    task->estimate.memory_bytes = (size_t)cost.total * slabs->lanes;
    task->estimate.slices = slabs->items == 1 ? slabs->slices : 1;
    return RD_OK;
}
