/* How thick a pass's blocks are, how many are in flight, and where arrays wait between passes. */
#include "operators/engine/plan.h"

#include "operators/base/parallel.h"

#include <math.h>

#define MIB 1048576.0
/* Work below this size is not worth splitting. */
#define SMALL_BYTES (4 * MIB)
/* A thin block's largest array: enough to fill a GPU, and quick to pin. */
#define THIN_BYTES (64 * MIB)

enum { THICK_BLOCKS = 4, LEAST_THICK = 128 };

/* What the plan's holdings leave. */
typedef struct {
    double shared;     /* of --max-memory, for all lanes */
    double per_device; /* on the smallest device */
    double per_buffer;
    size_t devices;
    bool gpu;
} budget;

static budget budget_of(const rd_plan *plan) {
    const rd_engine *engine = plan->spec->engine;
    const size_t cap = engine->options.max_device_memory;
    budget b = {(double)engine->options.max_memory - plan->held_on_host - plan->held_on_device,
                cap ? (double)cap : INFINITY, INFINITY, rd_runtime_device_count(engine->runtime),
                false};
    for (size_t i = 0; i < b.devices; i++) {
        const rd_device_info *device = rd_device_get_info(rd_runtime_device(engine->runtime, i));
        b.per_device = fmin(b.per_device, 0.8 * (double)device->memory_bytes);
        /* The projectors pad their copies of an array. */
        b.per_buffer = fmin(b.per_buffer, 0.75 * (double)device->max_buffer_bytes);
        b.gpu = b.gpu || device->is_gpu;
    }
    b.per_device -= plan->held_on_device;
    return b;
}

rd_cost rd_plan_room(const rd_plan *plan) {
    const budget b = budget_of(plan);
    return (rd_cost){fmin(b.shared, b.per_device), b.per_buffer};
}

const rd_device_info *rd_plan_device(const rd_plan *plan) {
    return rd_device_get_info(rd_runtime_device(plan->spec->engine->runtime, 0));
}

void rd_plan_hold(rd_plan *plan, rd_holding *holding) {
    const budget b = budget_of(plan);
    const double bytes =
        (double)rd_box_count(&holding->box) * (double)rd_dtype_size(holding->dtype);
    holding->place = bytes > b.shared / 2 ? RD_IN_SCRATCH
                     : b.devices == 1 && bytes <= fmin(b.per_device / 2, b.per_buffer)
                         ? RD_ON_DEVICE
                         : RD_IN_MEMORY;
    if (holding->place != RD_IN_SCRATCH)
        *(holding->place == RD_ON_DEVICE ? &plan->held_on_device : &plan->held_on_host) += bytes;
}

static bool fits(const budget *b, const rd_cost *cost, size_t lanes) {
    return cost->total * (double)lanes <= b->shared && cost->largest <= b->per_buffer &&
           cost->total * (double)rd_ceil_div(lanes, b->devices) <= b->per_device;
}

static rd_status refuse(const rd_plan *plan, const rd_cost *cost, const char *what, rd_error *err) {
    const budget b = budget_of(plan);
    const bool capped = cost->total > b.shared, one_buffer = !capped && cost->total <= b.per_device;
    const double held = plan->held_on_device + (capped ? plan->held_on_host : 0);
    return rd_fail(
        err, RD_ETOOBIG, NULL, "%s needs %s%s, and %s is available%s", what,
        rd_bytes_text(one_buffer ? cost->largest : cost->total + held).text,
        one_buffer ? " in one buffer" : " of memory",
        rd_bytes_text(one_buffer ? b.per_buffer : held + (capped ? b.shared : b.per_device)).text,
        capped ? " (--max-memory)" : " on the device");
}

static size_t wanted_thickness(const rd_plan *plan, const rd_pass *pass, const budget *b,
                               const rd_cost *whole) {
    if (whole->largest < SMALL_BYTES)
        return pass->length;
    const size_t per_device = rd_round_up(rd_ceil_div(pass->length, b->devices), pass->granule);
    if (pass->blocking == RD_BLOCKS_FEWEST || (plan->keeps_result && !pass->to))
        return per_device;
    const size_t thin = (size_t)ceil((double)pass->length * THIN_BYTES / whole->largest);
    const size_t thick = RD_MAX(rd_ceil_div(pass->length, THICK_BLOCKS), (size_t)LEAST_THICK);
    return RD_MIN(
        per_device,
        rd_round_up(pass->blocking == RD_BLOCKS_THIN ? thin : RD_MAX(thin, thick), pass->granule));
}

static size_t wanted_lanes(const rd_pass *pass, const budget *b) {
    if (pass->blocking == RD_BLOCKS_FEWEST)
        return b->devices;
    /* A GPU outruns many cores that read and write for it. */
    const size_t feeders =
        RD_MIN(RD_MAX(2 * rd_host_cores() / (3 * b->devices), (size_t)3), (size_t)10);
    return b->devices * (b->gpu ? feeders : 2);
}

/* Sets the greatest thickness, up to `wanted`, with which the pass's lanes fit; 0 if none. */
static rd_status thickest(const rd_plan *plan, rd_pass *pass, const budget *b, size_t wanted,
                          rd_error *err) {
    size_t fitting = 0, step = pass->granule;
    for (size_t trial = wanted, too_many = wanted + 1; trial > fitting;) {
        rd_cost cost;
        RD_CHECK(pass->cost(plan->spec, pass, trial, &cost, err));
        *(fits(b, &cost, pass->lanes) ? &fitting : &too_many) = trial;
        trial = (fitting + too_many) / 2;
    }
    while (step > RD_MAX(fitting, (size_t)1))
        step /= 2;
    pass->thickness = fitting < wanted ? fitting / step * step : fitting;
    return RD_OK;
}

rd_status rd_plan_add(rd_plan *plan, rd_pass pass, rd_error *err) {
    const budget b = budget_of(plan);
    rd_cost cost;
    RD_CHECK(pass.cost(plan->spec, &pass, pass.length, &cost, err));
    pass.granule = RD_MAX(pass.granule, (size_t)1);
    pass.thickness = pass.length;
    pass.lanes = 1;
    if (pass.blocking == RD_BLOCKS_ONE && !fits(&b, &cost, 1))
        return refuse(plan, &cost, "this job cannot be split into slabs; it", err);
    if (pass.blocking != RD_BLOCKS_ONE) {
        const size_t wanted = RD_MIN(pass.length, wanted_thickness(plan, &pass, &b, &cost));
        /* When memory is short, whole granules gain more than further lanes do. */
        for (pass.lanes =
                 RD_MIN(pass.items * rd_ceil_div(pass.length, wanted), wanted_lanes(&pass, &b));
             ; pass.lanes--) {
            RD_CHECK(thickest(plan, &pass, &b, wanted, err));
            if (pass.lanes == 1 || pass.thickness >= RD_MIN(wanted, pass.granule))
                break;
        }
        RD_CHECK(pass.cost(plan->spec, &pass, RD_MAX(pass.thickness, (size_t)1), &cost, err));
        if (pass.thickness == 0)
            return refuse(plan, &cost, pass.to && pass.axis == RD_VIEWS ? "one view" : "one slice",
                          err);
    }
    const double all = cost.total * (double)pass.lanes + plan->held_on_host + plan->held_on_device;
    const double on_one =
        cost.total * (double)rd_ceil_div(pass.lanes, b.devices) + plan->held_on_device;
    plan->memory_bytes = RD_MAX(plan->memory_bytes, (size_t)all);
    plan->device_bytes = RD_MAX(plan->device_bytes, (size_t)on_one);
    plan->uses_all_devices |= pass.lanes > 1 && b.devices > 1;
    plan->passes[plan->count++] = pass;
    return RD_OK;
}

void rd_plan_tile(rd_plan *plan, double array_bytes, double tile_bytes) {
    const budget b = budget_of(plan);
    const double devices = (double)b.devices, on_each = fmin(b.per_device, b.shared / devices);
    const double tiles = fmin(fmin(tile_bytes, on_each), 6 * b.per_buffer);
    /* An array on one device would be out of the others' reach. */
    const double on_device = b.devices == 1 ? fmin(on_each - tiles, array_bytes) : 0;
    const double on_host = fmin(b.shared - devices * tiles - on_device, array_bytes);
    plan->passes[plan->count - 1].pager =
        (rd_pager){(size_t)tiles, (size_t)on_device, (size_t)on_host,
                   .scratch_dir = plan->spec->engine->options.scratch_dir};
    plan->device_bytes =
        RD_MAX(plan->device_bytes, (size_t)(tiles + on_device + plan->held_on_device));
    plan->memory_bytes =
        RD_MAX(plan->memory_bytes, (size_t)(devices * tiles + on_device + on_host +
                                            plan->held_on_device + plan->held_on_host));
    plan->uses_all_devices |= b.devices > 1;
}

rd_status rd_plan_new(const rd_spec *spec, bool keeps_result, rd_plan **out, rd_error *err) {
    rd_plan *plan = NULL;
    RD_CHECK(RD_ALLOC(plan, 1, err));
    plan->spec = spec;
    plan->keeps_result = keeps_result;
    for (const rd_input_array *input = spec->order.inputs->first; input; input = input->next)
        plan->held_on_host += (double)input->dataset->data->decoding_bytes;
    const rd_status st = spec->order.work->schedule ? spec->order.work->schedule(plan, err) : RD_OK;
    if (st == RD_OK)
        *out = plan;
    else
        rd_plan_free(plan);
    return st;
}

void rd_plan_free(rd_plan *plan) {
    if (plan)
        rd_lane_clear(&plan->own_lane);
    free(plan);
}
