/* Runs a plan's blocks, and merges their progress into the run's. */
#include "operators/engine/plan.h"

#include "operators/base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

/* The share of the progress that each pass before the last stands for. */
#define PREPARING 0.1
#define PIECE_SECONDS 0.05 /* that a lane's short kernels wait behind another's long ones */

typedef struct {
    rd_plan *plan;
    const rd_pass *pass;
    const rd_context *context;
    rd_outcome *outcome;
    const rd_monitor *monitor;
    size_t per_item, count;
    atomic_size_t next;
    atomic_bool failed;
    pthread_mutex_t lock;
    double slices_done;
    int furthest; /* the highest iteration that a slab has been allowed to begin */
} team;

typedef struct {
    team *team;
    size_t slices;
    double fraction;
    int iterations;
} watch;

/* After a stop, each slab goes on as far as the furthest, so that all slices are alike. */
static rd_directive lane_directive(void *context) {
    const watch *l = context;
    team *t = l->team;
    pthread_mutex_lock(&t->lock);
    rd_directive directive = t->failed ? RD_CANCEL : rd_monitor_directive(t->monitor);
    if (directive == RD_CONTINUE)
        t->furthest = RD_MAX(t->furthest, l->iterations + 1);
    else if (directive == RD_STOP_AND_KEEP && l->iterations < t->furthest)
        directive = RD_CONTINUE;
    pthread_mutex_unlock(&t->lock);
    return directive;
}

static void lane_progress(void *context, double fraction) {
    watch *l = context;
    team *t = l->team;
    if (!t->monitor || !t->monitor->progress || fraction <= l->fraction)
        return;
    pthread_mutex_lock(&t->lock);
    t->slices_done += (fraction - l->fraction) * (double)l->slices;
    l->fraction = fraction;
    const double done = RD_MIN(t->slices_done / (double)(t->pass->length * t->pass->items), 1.0);
    const double start = PREPARING * (double)(t->pass - t->plan->passes);
    t->monitor->progress(t->monitor->context, start + done * (t->pass->to ? PREPARING : 1 - start));
    pthread_mutex_unlock(&t->lock);
}

static void lane_iteration(void *context, int iteration, double residual, double objective) {
    watch *l = context;
    const rd_monitor *monitor = l->team->monitor;
    l->iterations = iteration;
    if (monitor && monitor->iteration)
        monitor->iteration(monitor->context, iteration, residual, objective);
}

static bool lane_wants_preview(void *context) {
    return rd_monitor_wants_preview(((watch *)context)->team->monitor);
}

static rd_status lane_preview(void *context, const rd_array *slice, rd_error *err) {
    const rd_monitor *monitor = ((watch *)context)->team->monitor;
    return monitor->preview(monitor->context, slice, err);
}

static rd_status run_block(team *t, size_t index, rd_lane *own, rd_error *err) {
    const rd_pass *pass = t->pass;
    const size_t first = index % t->per_item * pass->thickness;
    watch w = {t, RD_MIN(pass->thickness, pass->length - first), 0, 0};
    const rd_monitor monitor = {&w,
                                lane_directive,
                                lane_progress,
                                lane_iteration,
                                lane_wants_preview,
                                .preview = lane_preview};
    rd_context context = *t->context;
    context.monitor = &monitor;
    const rd_block block = {t->plan->spec, pass,     index / t->per_item, first, w.slices,
                            own,           &context, t->outcome};
    RD_CHECK(rd_monitor_step(&monitor, 0, err));
    RD_CHECK(pass->work(&block, err));
    RD_CHECK(rd_queue_finish(own->queue, err));
    return rd_monitor_step(&monitor, 1, err);
}

void rd_lane_clear(rd_lane *lane) {
    for (size_t i = 0; i < RD_STEP_COUNT; i++)
        rd_reusable_clear(&lane->steps[i]);
    rd_reusable_clear(&lane->work);
}

static rd_status run_lane(void *context, size_t number, rd_error *err) {
    team *t = context;
    const bool is_callers = t->context->queue && t->plan->count == 1 && t->count == 1;
    rd_lane fresh = {0}, *lane = is_callers ? &t->plan->own_lane : &fresh;
    rd_status st = is_callers ? RD_OK : rd_context_queue(t->context, number, &lane->queue, err);
    if (is_callers)
        rd_context_attach(t->context, lane->queue = t->context->queue);
    if (st == RD_OK)
        rd_queue_mix_precision(lane->queue, t->plan->spec->mixes_precision);
    if (st == RD_OK && t->pass->lanes > 1 && t->count > 1)
        rd_queue_share_device(lane->queue, PIECE_SECONDS);
    /* Each lane starts with a block of its own, so that every device gets work. */
    for (size_t index = number; st == RD_OK && index < t->count; index = t->next++)
        st = run_block(t, index, lane, err);
    if (is_callers)
        rd_context_attach(&(rd_context){0}, lane->queue);
    rd_lane_clear(&fresh);
    rd_queue_close(fresh.queue);
    /* Only the first failure is the cause; it cancels the other lanes. */
    return st != RD_OK && !atomic_exchange(&t->failed, true) ? st : RD_OK;
}

static rd_status run_pass(rd_plan *plan, const rd_pass *pass, const rd_context *context,
                          rd_outcome *outcome, rd_error *err) {
    team t = {plan, pass, context, outcome, context->monitor, .next = pass->lanes};
    t.per_item = rd_ceil_div(pass->length, pass->thickness);
    t.count = t.per_item * pass->items;
    if (pass->to)
        RD_CHECK(rd_holding_open(pass->to, context, err));
    pthread_mutex_init(&t.lock, NULL);
    const rd_status st = rd_parallel_for(pass->lanes, pass->lanes, run_lane, &t, err);
    pthread_mutex_destroy(&t.lock);
    if (pass->from)
        rd_holding_close(pass->from);
    if (t.count > 1 && !pass->to)
        rd_report_number(context->report, "slabs", (double)t.count);
    return st;
}

rd_status rd_plan_run(rd_plan *plan, const rd_context *context, rd_outcome *outcome,
                      rd_error *err) {
    rd_status st = RD_OK;
    if (plan->spec->mixes_precision)
        rd_report_text(context->report, "precision", "full"); /* until a kernel says otherwise */
    for (size_t i = 0; i < plan->count && st == RD_OK; i++)
        st = run_pass(plan, &plan->passes[i], context, outcome, err);
    for (size_t i = 0; i < plan->count; i++)
        rd_holding_close(&plan->holdings[i]);
    if (plan->count > 1)
        rd_report_number(context->report, "passes", (double)plan->count);
    return st;
}
