#include "server/jobs/runner.h"

#include "operators/base/clock.h"
#include "server/store/wait.h"

/* Work is quick below this many voxel updates: about a second on a small processor. */
#define QUICK_UPDATES 1e9
/* Work is light when it needs less than this share of the memory. */
enum { LIGHT_SHARE = 16 };
/* So is a preview of this size, however small the budget. */
enum { PREVIEW_BYTES = 64 << 20 };
/* Each job that is with the cluster has a thread that watches it. */
enum { MOST_JOBS_ELSEWHERE = 100 };
#define CANCEL_POLL_SECONDS 0.05

typedef struct {
    size_t running, started;
    size_t memory, capacity;
} device_load;

TAILQ_HEAD(ticket_list, rd_ticket);

struct rd_runner {
    const rd_runtime *runtime;
    rd_runner_options options;
    size_t places[RD_LINE_COUNT];
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct ticket_list waiting[RD_LINE_COUNT]; /* the earliest first */
    size_t waiting_count, waiting_requests;
    size_t running[RD_LINE_COUNT];
    size_t memory;
    device_load *load;
    size_t devices;
    bool holds_jobs;
};

rd_status rd_runner_new(const rd_runtime *runtime, const rd_runner_options *options,
                        rd_runner **out, rd_error *err) {
    const size_t devices = rd_runtime_device_count(runtime);
    rd_runner *runner = NULL;
    RD_CHECK(RD_ALLOC(runner, 1, err));
    *runner = (rd_runner){.runtime = runtime,
                          .options = *options,
                          .places = {[RD_LINE_QUICK] = 16 * devices,
                                     [RD_LINE_PLAIN] = 2 * devices,
                                     [RD_LINE_BACKGROUND] = options->workers,
                                     [RD_LINE_ELSEWHERE] = MOST_JOBS_ELSEWHERE},
                          .devices = devices};
    pthread_mutex_init(&runner->lock, NULL);
    pthread_cond_init(&runner->changed, NULL);
    for (size_t line = 0; line < RD_LINE_COUNT; line++)
        TAILQ_INIT(&runner->waiting[line]);
    if (RD_ALLOC(runner->load, devices, err) != RD_OK) {
        rd_runner_free(runner);
        return rd_error_status(err);
    }
    for (size_t i = 0; i < devices; i++)
        runner->load[i].capacity = rd_device_get_info(rd_runtime_device(runtime, i))->memory_bytes;
    *out = runner;
    return RD_OK;
}

void rd_runner_free(rd_runner *runner) {
    if (!runner)
        return;
    pthread_cond_destroy(&runner->changed);
    pthread_mutex_destroy(&runner->lock);
    free(runner->load);
    free(runner);
}

/* The functions down to the next public one need the lock. */
static size_t memory_of(const rd_runner *runner, const rd_ticket *t) {
    return RD_MIN(t->demand.memory, runner->options.memory);
}

static bool is_light(size_t bytes, size_t budget) {
    return bytes <= budget / LIGHT_SHARE;
}

/* A stream of light work must not keep out, for ever, work that needs the whole budget. */
static bool has_room(size_t used, size_t wanted, size_t budget) {
    return used + wanted <= budget || is_light(used, budget);
}

static bool fits_host(const rd_runner *runner, const rd_ticket *t) {
    const size_t memory = memory_of(runner, t);
    /* One light ticket per line may pass the budget, which a single long job can fill alone. */
    const bool is_preview = t->line != RD_LINE_BACKGROUND && memory <= PREVIEW_BYTES;
    if ((is_preview || is_light(memory, runner->options.memory)) && runner->running[t->line] == 0)
        return true;
    return has_room(runner->memory, memory, runner->options.memory);
}

/* The least busy device; among those, the one that holds the input, else the least used. */
static bool is_better_device(const rd_runner *runner, const rd_ticket *t, size_t i, size_t other) {
    if (runner->load[i].running != runner->load[other].running)
        return runner->load[i].running < runner->load[other].running;
    return rd_runtime_device(runner->runtime, i) == t->preferred ||
           (rd_runtime_device(runner->runtime, other) != t->preferred &&
            runner->load[i].started < runner->load[other].started);
}

/* False when the devices have no room. */
static bool pick_device(const rd_runner *runner, rd_ticket *t) {
    size_t with_room = 0;
    for (size_t i = 0; i < runner->devices; i++) {
        const device_load *load = &runner->load[i];
        if (has_room(load->memory, t->demand.device_memory, load->capacity) &&
            (with_room++ == 0 || is_better_device(runner, t, i, t->device)))
            t->device = i;
    }
    return with_room >= (t->demand.all_devices ? runner->devices : 1);
}

/* `sign` is 1 when the ticket starts, and -1 when it ends. */
static void book(rd_runner *runner, const rd_ticket *t, int sign) {
    runner->running[t->line] += (size_t)sign;
    if (t->demand.elsewhere)
        return;
    runner->memory += (size_t)sign * memory_of(runner, t);
    runner->load[t->device].running += (size_t)sign;
    runner->load[t->device].started += sign > 0;
    for (size_t i = 0; i < runner->devices; i++)
        if (t->demand.all_devices || i == t->device)
            runner->load[i].memory += (size_t)sign * t->demand.device_memory;
}

static void leave_line(rd_runner *runner, rd_ticket *t) {
    TAILQ_REMOVE(&runner->waiting[t->line], t, link);
    t->is_waiting = false;
    runner->waiting_count--;
    runner->waiting_requests -= !t->start;
}

static bool try_to_start(rd_runner *runner, rd_ticket *t) {
    if (!t->demand.elsewhere && !(fits_host(runner, t) && pick_device(runner, t)))
        return false;
    if (t->start && !t->start(t->context))
        return false;
    leave_line(runner, t);
    book(runner, t, 1);
    pthread_cond_broadcast(&runner->changed);
    return true;
}

/* Starts what can start. Only light work may overtake a ticket that waits for memory. */
static void dispatch(rd_runner *runner) {
    for (size_t line = 0; line < RD_LINE_COUNT; line++) {
        bool is_blocked = false;
        rd_ticket *next = TAILQ_FIRST(&runner->waiting[line]);
        while (next && runner->running[line] < runner->places[line]) {
            rd_ticket *t = next;
            next = TAILQ_NEXT(t, link);
            if ((t->start && runner->holds_jobs) ||
                (is_blocked && !is_light(memory_of(runner, t), runner->options.memory)))
                continue;
            is_blocked |= !try_to_start(runner, t);
        }
    }
}

static rd_waiting_line line_for(const rd_ticket *t) {
    if (t->demand.elsewhere)
        return RD_LINE_ELSEWHERE;
    if (t->demand.updates < QUICK_UPDATES)
        return RD_LINE_QUICK;
    return t->start ? RD_LINE_BACKGROUND : RD_LINE_PLAIN;
}

static void join_line(rd_runner *runner, rd_ticket *t) {
    t->line = line_for(t);
    t->is_waiting = true;
    struct ticket_list *line = &runner->waiting[t->line];
    rd_ticket *before = TAILQ_LAST(line, ticket_list);
    while (before && before->submitted > t->submitted)
        before = TAILQ_PREV(before, ticket_list, link);
    if (before)
        TAILQ_INSERT_AFTER(line, before, t, link);
    else
        TAILQ_INSERT_HEAD(line, t, link);
    runner->waiting_count++;
    runner->waiting_requests += !t->start;
    dispatch(runner);
}

rd_status rd_runner_wait(rd_runner *runner, rd_ticket *ticket, const rd_monitor *monitor,
                         rd_error *err) {
    rd_status st = RD_OK;
    pthread_mutex_lock(&runner->lock);
    join_line(runner, ticket);
    if (ticket->is_waiting && runner->waiting_requests > runner->options.max_queue)
        st =
            rd_fail(err, RD_EBUSY, NULL,
                    "%zu requests are waiting already, the limit of --max-queue; try again shortly",
                    runner->options.max_queue);
    while (st == RD_OK && ticket->is_waiting)
        if (rd_monitor_directive(monitor) == RD_CANCEL)
            st = rd_fail(err, RD_ECANCELLED, NULL, "the request was cancelled");
        else
            rd_wait_until(&runner->changed, &runner->lock, rd_now() + CANCEL_POLL_SECONDS);
    if (st != RD_OK) {
        leave_line(runner, ticket);
        dispatch(runner);
    }
    pthread_mutex_unlock(&runner->lock);
    return st;
}

void rd_runner_enqueue(rd_runner *runner, rd_ticket *ticket) {
    pthread_mutex_lock(&runner->lock);
    join_line(runner, ticket);
    pthread_mutex_unlock(&runner->lock);
}

bool rd_runner_withdraw(rd_runner *runner, rd_ticket *ticket) {
    pthread_mutex_lock(&runner->lock);
    const bool was_waiting = ticket->is_waiting;
    if (was_waiting)
        leave_line(runner, ticket);
    if (was_waiting && !runner->holds_jobs)
        dispatch(runner);
    pthread_mutex_unlock(&runner->lock);
    return was_waiting;
}

void rd_runner_leave(rd_runner *runner, const rd_ticket *ticket) {
    pthread_mutex_lock(&runner->lock);
    book(runner, ticket, -1);
    dispatch(runner);
    pthread_mutex_unlock(&runner->lock);
}

void rd_runner_retry(rd_runner *runner) {
    pthread_mutex_lock(&runner->lock);
    dispatch(runner);
    pthread_mutex_unlock(&runner->lock);
}

void rd_runner_hold_jobs(rd_runner *runner) {
    pthread_mutex_lock(&runner->lock);
    runner->holds_jobs = true;
    dispatch(runner);
    pthread_mutex_unlock(&runner->lock);
}

rd_runner_counts rd_runner_get_counts(rd_runner *runner) {
    pthread_mutex_lock(&runner->lock);
    rd_runner_counts counts = {.waiting = runner->waiting_count, .memory = runner->memory};
    for (size_t i = 0; i < runner->devices; i++)
        counts.running += runner->load[i].running;
    pthread_mutex_unlock(&runner->lock);
    return counts;
}

size_t rd_runner_started_on(rd_runner *runner, size_t position) {
    pthread_mutex_lock(&runner->lock);
    const size_t started = runner->load[position].started;
    pthread_mutex_unlock(&runner->lock);
    return started;
}
