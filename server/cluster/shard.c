#include "server/cluster/shard.h"

#include "operators/base/clock.h"
#include "operators/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define PROGRESS "progress"
#define STOP_FILE "stop"
#define LAST_ITERATION "last-iteration"
/* Between a shard's visits to the shared folder. */
#define VISIT_SECONDS 1.0

/* Stands between a shard's computation and the caller's monitor.
 *
 * Shards that are stopped must all end at the same iteration, also those that have not begun. So
 * each posts a horizon, which it does not pass until it has posted another and then seen no stop
 * file. The first to see that file names the furthest horizon as the last iteration. */
typedef struct {
    const rd_shard_plan *plan;
    size_t shard;
    const rd_monitor *monitor;
    _Atomic double fraction;
    pthread_mutex_t lock; /* for the rest */
    double visited;
    long reached, reached_at_visit, horizon, last; /* iterations; `last` is 0 until a stop */
    bool orphaned;
} shard_monitor;

static long furthest_horizon(const rd_shard_plan *plan) {
    rd_shard_state states[RD_MOST_SHARDS] = {0};
    rd_error ignored;
    if (rd_shards_survey(plan, states, &ignored) != RD_OK)
        return LONG_MAX;
    long furthest = 1;
    for (size_t i = 0; i < plan->shards; i++)
        furthest = RD_MAX(furthest, states[i].horizon);
    return furthest;
}

/* Only one shard can make a symbolic link, and it appears with its text, also over NFS. */
static long agree_on_last(const rd_shard_plan *plan) {
    char text[32];
    const rd_path path = rd_shard_plan_path(plan, LAST_ITERATION);
    snprintf(text, sizeof text, "%ld", furthest_horizon(plan));
    if (symlink(text, path.text) != 0 && errno == EEXIST) {
        const ssize_t size = readlink(path.text, text, sizeof text - 1);
        text[RD_MAX(size, 0)] = '\0';
    }
    return strtol(text, NULL, 10);
}

static void visit(shard_monitor *l) {
    l->orphaned =
        access(rd_shard_plan_path(l->plan, RD_PLAN_FILE).text, F_OK) != 0 && errno == ENOENT;
    if (l->orphaned)
        return;
    l->horizon = RD_MAX(l->horizon, l->reached + 2 * (l->reached - l->reached_at_visit) + 1);
    l->reached_at_visit = l->reached;
    char text[64];
    const int size = snprintf(text, sizeof text, "%.4f %ld\n", (double)l->fraction, l->horizon);
    rd_error ignored;
    rd_file_write(rd_shard_path(l->plan, l->shard, PROGRESS).text, text, (size_t)size, false,
                  &ignored);
    if (!l->last && access(rd_shard_plan_path(l->plan, STOP_FILE).text, F_OK) == 0)
        l->last = agree_on_last(l->plan);
    l->visited = rd_now();
}

static rd_directive directive(void *context) {
    shard_monitor *l = context;
    pthread_mutex_lock(&l->lock);
    if (rd_now() - l->visited >= VISIT_SECONDS || l->reached >= l->horizon)
        visit(l);
    const rd_directive told = l->orphaned                        ? RD_CANCEL
                              : l->last && l->reached >= l->last ? RD_STOP_AND_KEEP
                                                                 : RD_CONTINUE;
    pthread_mutex_unlock(&l->lock);
    return rd_monitor_directive(l->monitor) == RD_CANCEL ? RD_CANCEL : told;
}

static void iteration(void *context, int number, double residual, double objective) {
    (void)residual, (void)objective;
    shard_monitor *l = context;
    pthread_mutex_lock(&l->lock);
    l->reached = RD_MAX(l->reached, number);
    pthread_mutex_unlock(&l->lock);
}

static void progress(void *context, double fraction) {
    shard_monitor *l = context;
    l->fraction = fraction;
    if (l->monitor && l->monitor->progress)
        l->monitor->progress(l->monitor->context, fraction);
}

bool rd_shard_is_done(const rd_shard_plan *plan, size_t shard) {
    return access(rd_shard_path(plan, shard, RD_SHARD_DATA).text, F_OK) == 0;
}

rd_status rd_shard_run(const rd_shard_plan *plan, size_t shard, rd_computation *computation,
                       const rd_monitor *monitor, rd_result *result, rd_error *err) {
    const rd_part_of part = rd_shard_plan_part(plan, shard);
    RD_CHECK(rd_computation_narrow(computation, &plan->whole, &part, err));
    shard_monitor l = {plan, shard, monitor, .lock = PTHREAD_MUTEX_INITIALIZER,
                       .visited = -INFINITY};
    const rd_monitor watching = {
        .context = &l, .directive = directive, .progress = progress, .iteration = iteration};
    const rd_path path = rd_shard_path(plan, shard, RD_SHARD_DATA);
    const rd_run_options options = {.monitor = &watching, .path = path.text, .durable = true};
    const rd_status st = rd_computation_run(computation, &options, result, err);
    unlink(rd_shard_path(plan, shard, PROGRESS).text);
    return st;
}

rd_status rd_shards_stop(const rd_shard_plan *plan, rd_error *err) {
    return rd_file_write(rd_shard_plan_path(plan, STOP_FILE).text, "", 0, false, err);
}

/* A file that has just gone belongs to a shard that has ended. */
static rd_shard_state read_progress(const rd_shard_plan *plan, size_t shard) {
    rd_text text = {0};
    rd_error ignored;
    char *rest = NULL;
    const bool is_gone =
        rd_file_read(rd_shard_path(plan, shard, PROGRESS).text, 64, &text, &ignored) != RD_OK;
    const double fraction = strtod(rd_text_string(&text), &rest);
    const long horizon = is_gone ? LONG_MAX : strtol(rest, NULL, 10);
    rd_text_free(&text);
    return (rd_shard_state){
        .started = true, .fraction = fmin(fmax(fraction, 0), 1), .horizon = horizon};
}

/* Lists the folder, because NFS remembers for a while that a name was missing. */
rd_status rd_shards_survey(const rd_shard_plan *plan, rd_shard_state *states, rd_error *err) {
    DIR *listing = opendir(plan->folder);
    if (!listing)
        return rd_fail_errno(err, "cannot read the shards' folder");
    for (size_t i = 0; i < plan->shards; i++)
        states[i] = (rd_shard_state){0};
    for (const struct dirent *item = NULL; (item = readdir(listing));) {
        size_t i = 0;
        if (rd_is_shard_file(plan, item->d_name, RD_SHARD_DATA, &i))
            states[i] =
                (rd_shard_state){.started = true, .done = true, .fraction = 1, .horizon = LONG_MAX};
        else if (rd_is_shard_file(plan, item->d_name, PROGRESS, &i) && !states[i].done)
            states[i] = read_progress(plan, i);
    }
    closedir(listing);
    return RD_OK;
}
