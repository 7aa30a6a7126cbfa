#include "server/jobs/runner.h"

#include "operators/base/clock.h"
#include "server/store/wait.h"

/* A task is quick below this many voxel updates: about a second on a small processor. */
#define QUICK_UPDATES 1e9
/* A task is light when it needs less than this share of the memory. */
enum { LIGHT_SHARE = 16 };
/* So is a preview of this size, however small the budget. */
enum { PREVIEW_BYTES = 64 << 20 };
#define CANCEL_POLL_SECONDS 0.05

typedef enum { LINE_QUICK, LINE_PLAIN, LINE_BACKGROUND, LINE_COUNT } line_kind;

typedef struct ticket {
    struct ticket *next;
    const rd_work *work;
    line_kind line;
    size_t memory;
    size_t device;
} ticket;

typedef struct {
    size_t running, started;
} device_load;

struct rd_runner {
    const rd_task_env *env;
    rd_runner_options options;
    size_t slots[LINE_COUNT];
    pthread_mutex_t lock;
    pthread_cond_t changed;
    ticket *waiting; /* the earliest first */
    size_t running[LINE_COUNT];
    size_t memory;
    device_load *load;
    size_t devices;
};

rd_status rd_runner_new(const rd_task_env *env, const rd_runner_options *options, rd_runner **out,
                        rd_error *err) {
    const size_t devices = rd_runtime_device_count(env->runtime);
    rd_runner *runner = NULL;
    RD_CHECK(RD_ALLOC(runner, 1, err));
    *runner = (rd_runner){.env = env,
                          .options = *options,
                          .slots = {[LINE_QUICK] = 16 * devices,
                                    [LINE_PLAIN] = 2 * devices,
                                    [LINE_BACKGROUND] = options->workers},
                          .devices = devices};
    pthread_mutex_init(&runner->lock, NULL);
    pthread_cond_init(&runner->changed, NULL);
    const rd_status st = RD_ALLOC(runner->load, devices, err);
    if (st == RD_OK)
        *out = runner;
    else
        rd_runner_free(runner);
    return st;
}

void rd_runner_free(rd_runner *runner) {
    if (!runner)
        return;
    pthread_cond_destroy(&runner->changed);
    pthread_mutex_destroy(&runner->lock);
    free(runner->load);
    free(runner);
}

static bool is_light(const rd_runner *runner, size_t memory) {
    return memory <= runner->options.memory / LIGHT_SHARE;
}

static size_t count_running(const rd_runner *runner) {
    return runner->running[LINE_QUICK] + runner->running[LINE_PLAIN] +
           runner->running[LINE_BACKGROUND];
}

static bool fits(const rd_runner *runner, const ticket *t) {
    const size_t budget = runner->options.memory;
    /* One light task per line may pass the budget, which a single long job can fill alone. */
    const bool is_preview = t->line != LINE_BACKGROUND && t->memory <= PREVIEW_BYTES;
    if ((is_preview || is_light(runner, t->memory)) && runner->running[t->line] == 0)
        return true;
    /* Nor may a stream of light tasks keep out, for ever, one that needs the whole budget. */
    return runner->memory + t->memory <= budget || is_light(runner, runner->memory);
}

static bool may_start(const rd_runner *runner, const ticket *t) {
    for (const ticket *ahead = runner->waiting; ahead != t; ahead = ahead->next)
        if (ahead->line == t->line && (fits(runner, ahead) || !is_light(runner, t->memory)))
            return false;
    return runner->running[t->line] < runner->slots[t->line] && fits(runner, t);
}

static rd_status join_line(rd_runner *runner, ticket *t, rd_error *err) {
    size_t plain = 0;
    ticket **place = &runner->waiting;
    for (ticket *other = runner->waiting; other; other = other->next) {
        plain += !other->work->background;
        if (other->work->submitted <= t->work->submitted)
            place = &other->next;
    }
    t->next = *place;
    *place = t;
    if (t->work->background || plain < runner->options.max_queue || may_start(runner, t))
        return RD_OK;
    return rd_fail(err, RD_EBUSY, NULL,
                   "%zu requests are waiting already, the limit of --max-queue; try again shortly",
                   plain);
}

static void leave_line(rd_runner *runner, const ticket *t) {
    ticket **link = &runner->waiting;
    while (*link != t)
        link = &(*link)->next;
    *link = t->next;
    pthread_cond_broadcast(&runner->changed);
}

/* The least busy device; among those, the one that holds the input, else the least used. */
static size_t pick_device(const rd_runner *runner, const rd_device *holder) {
    size_t best = 0;
    for (size_t i = 1; i < runner->devices; i++) {
        const device_load *load = &runner->load[i];
        if (load->running != runner->load[best].running)
            best = load->running < runner->load[best].running ? i : best;
        else if (rd_runtime_device(runner->env->runtime, i) == holder ||
                 (rd_runtime_device(runner->env->runtime, best) != holder &&
                  load->started < runner->load[best].started))
            best = i;
    }
    return best;
}

static rd_status enter(rd_runner *runner, ticket *t, rd_error *err) {
    const char *input = rd_settings_get(rd_task_settings(t->work->task), "input");
    const rd_device *holder = input ? rd_store_device_of(runner->env->store, input) : NULL;
    pthread_mutex_lock(&runner->lock);
    rd_status st = join_line(runner, t, err);
    while (st == RD_OK) {
        if (rd_monitor_directive(t->work->options.monitor) == RD_CANCEL)
            st = rd_fail(err, RD_ECANCELLED, NULL, "the job was cancelled");
        else if (may_start(runner, t))
            break;
        else
            rd_wait_until(&runner->changed, &runner->lock, rd_now() + CANCEL_POLL_SECONDS);
    }
    leave_line(runner, t);
    if (st == RD_OK) {
        t->device = pick_device(runner, holder);
        runner->load[t->device].running++;
        runner->load[t->device].started++;
        runner->running[t->line]++;
        runner->memory += t->memory;
    }
    pthread_mutex_unlock(&runner->lock);
    return st;
}

static void leave(rd_runner *runner, const ticket *t) {
    pthread_mutex_lock(&runner->lock);
    runner->load[t->device].running--;
    runner->running[t->line]--;
    runner->memory -= t->memory;
    pthread_cond_broadcast(&runner->changed);
    pthread_mutex_unlock(&runner->lock);
}

rd_status rd_runner_run(rd_runner *runner, const rd_work *work, rd_result *result, rd_error *err) {
    const rd_task_estimate estimate = rd_task_get_estimate(work->task);
    ticket t = {.work = work,
                .line = work->background ? LINE_BACKGROUND : LINE_PLAIN,
                .memory = RD_MIN(estimate.memory_bytes, runner->options.memory)};
    if (estimate.updates < QUICK_UPDATES)
        t.line = LINE_QUICK;
    RD_CHECK(enter(runner, &t, err));
    if (work->started)
        work->started(work->options.monitor->context);
    rd_run_options options = work->options;
    options.first_device = t.device;
    options.is_long = t.line != LINE_QUICK;
    const rd_status st = rd_task_run(work->task, &options, result, err);
    leave(runner, &t);
    return st;
}

rd_runner_counts rd_runner_get_counts(rd_runner *runner) {
    pthread_mutex_lock(&runner->lock);
    rd_runner_counts counts = {.running = count_running(runner), .memory = runner->memory};
    for (const ticket *t = runner->waiting; t; t = t->next)
        counts.waiting++;
    pthread_mutex_unlock(&runner->lock);
    return counts;
}

size_t rd_runner_started_on(rd_runner *runner, size_t position) {
    pthread_mutex_lock(&runner->lock);
    const size_t started = runner->load[position].started;
    pthread_mutex_unlock(&runner->lock);
    return started;
}
