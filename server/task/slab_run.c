/* Runs the slabs, and merges their progress into the task's. */
#include "server/task/slabs.h"

#include "operators/base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    const rd_task *task;
    const rd_slabs *slabs;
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
} lane;

/* After a stop, each slab goes on as far as the furthest, so that all slices are alike. */
static rd_directive lane_directive(void *context) {
    const lane *l = context;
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
    lane *l = context;
    team *t = l->team;
    if (!t->monitor || !t->monitor->progress || fraction <= l->fraction)
        return;
    pthread_mutex_lock(&t->lock);
    t->slices_done += (fraction - l->fraction) * (double)l->slices;
    l->fraction = fraction;
    const double all = (double)t->slabs->slices * (double)t->slabs->items;
    t->monitor->progress(t->monitor->context, RD_MIN(t->slices_done / all, 1.0));
    pthread_mutex_unlock(&t->lock);
}

static void lane_iteration(void *context, int iteration, double residual, double objective) {
    lane *l = context;
    const rd_monitor *monitor = l->team->monitor;
    l->iterations = iteration;
    if (monitor && monitor->iteration)
        monitor->iteration(monitor->context, iteration, residual, objective);
}

static bool lane_wants_preview(void *context) {
    return rd_monitor_wants_preview(((lane *)context)->team->monitor);
}

static void lane_preview(void *context, const float *pixels, size_t height, size_t width) {
    const rd_monitor *monitor = ((lane *)context)->team->monitor;
    if (monitor && monitor->preview)
        monitor->preview(monitor->context, pixels, height, width);
}

static rd_status run_slab(team *t, size_t index, rd_queue *queue, rd_error *err) {
    const rd_slabs *slabs = t->slabs;
    const size_t first = index % t->per_item * slabs->thickness;
    lane l = {t, RD_MIN(slabs->thickness, slabs->slices - first), 0, 0};
    const rd_monitor monitor = {
        &l, lane_directive, lane_progress, lane_iteration, lane_wants_preview, lane_preview};
    const rd_slab slab = {index / t->per_item, first, l.slices, queue, &monitor};
    RD_CHECK(rd_monitor_step(&monitor, 0, err));
    RD_CHECK(slabs->work(slabs->context, &slab, err));
    RD_CHECK(rd_queue_finish(queue, err));
    return rd_monitor_step(&monitor, 1, err);
}

static rd_status run_lane(void *context, size_t number, rd_error *err) {
    team *t = context;
    rd_queue *queue = NULL;
    rd_status st = rd_task_queue(t->task, number, &queue, err);
    /* Each lane starts with a slab of its own, so that every device gets work. */
    for (size_t index = number; st == RD_OK && index < t->count; index = t->next++)
        st = run_slab(t, index, queue, err);
    rd_queue_close(queue);
    /* Only the first failure is the cause; it cancels the other lanes. */
    return st != RD_OK && !atomic_exchange(&t->failed, true) ? st : RD_OK;
}

rd_status rd_slabs_run(const rd_task *task, const rd_slabs *slabs, rd_error *err) {
    team t = {.task = task, .slabs = slabs, .monitor = task->run->monitor, .next = slabs->lanes};
    t.per_item = rd_ceil_div(slabs->slices, slabs->thickness);
    t.count = t.per_item * slabs->items;
    pthread_mutex_init(&t.lock, NULL);
    const rd_status st = rd_parallel_for(slabs->lanes, slabs->lanes, run_lane, &t, err);
    pthread_mutex_destroy(&t.lock);
    if (t.count > 1)
        rd_report_number(task->report, "slabs", (double)t.count);
    return st;
}
