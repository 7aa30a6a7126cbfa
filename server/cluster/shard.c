#include "server/cluster/shard.h"

#include "operators/base/clock.h"
#include "operators/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define PROGRESS "progress"
#define STOP_FILE "stop"
/* Between a shard's visits to the shared folder. */
#define VISIT_SECONDS 1.0

/* Stands between a shard's computation and the caller's monitor. */
typedef struct {
    const rd_plan *plan;
    size_t shard;
    const rd_monitor *monitor;
    _Atomic double fraction;
    atomic_int told;
    pthread_mutex_t visiting;
    double visited;
} liaison;

static void visit(liaison *l) {
    char text[32];
    const int size = snprintf(text, sizeof text, "%.4f\n", (double)l->fraction);
    rd_error ignored;
    if (access(rd_plan_path(l->plan, RD_PLAN_FILE).text, F_OK) != 0 && errno == ENOENT) {
        l->told = RD_CANCEL;
        return;
    }
    if (access(rd_plan_path(l->plan, STOP_FILE).text, F_OK) == 0)
        l->told = RD_STOP_AND_KEEP;
    rd_file_write(rd_plan_shard_path(l->plan, l->shard, PROGRESS).text, text, (size_t)size, false,
                  &ignored);
}

static rd_directive directive(void *context) {
    liaison *l = context;
    if (pthread_mutex_trylock(&l->visiting) == 0) {
        if (rd_now() - l->visited >= VISIT_SECONDS) {
            visit(l);
            l->visited = rd_now();
        }
        pthread_mutex_unlock(&l->visiting);
    }
    return rd_monitor_directive(l->monitor) == RD_CANCEL ? RD_CANCEL : (rd_directive)l->told;
}

static void progress(void *context, double fraction) {
    liaison *l = context;
    l->fraction = fraction;
    if (l->monitor && l->monitor->progress)
        l->monitor->progress(l->monitor->context, fraction);
}

bool rd_shard_is_done(const rd_plan *plan, size_t shard) {
    return access(rd_plan_shard_path(plan, shard, RD_SHARD_DATA).text, F_OK) == 0;
}

rd_status rd_shard_run(const rd_plan *plan, size_t shard, rd_task *task, const rd_monitor *monitor,
                       rd_result *result, rd_error *err) {
    const rd_part_of part = rd_plan_part(plan, shard);
    RD_CHECK(rd_task_narrow(task, &plan->whole, &part, err));
    liaison l = {plan, shard, monitor, .visiting = PTHREAD_MUTEX_INITIALIZER, .visited = -INFINITY};
    const rd_monitor watching = {.context = &l, .directive = directive, .progress = progress};
    const rd_path path = rd_plan_shard_path(plan, shard, RD_SHARD_DATA);
    const rd_run_options options = {.monitor = &watching, .path = path.text, .durable = true};
    const rd_status st = rd_task_run(task, &options, result, err);
    unlink(rd_plan_shard_path(plan, shard, PROGRESS).text);
    return st;
}

rd_status rd_shards_stop(const rd_plan *plan, rd_error *err) {
    return rd_file_write(rd_plan_path(plan, STOP_FILE).text, "", 0, false, err);
}

static double read_progress(const rd_plan *plan, size_t shard) {
    rd_text text = {0};
    rd_error ignored;
    rd_file_read(rd_plan_shard_path(plan, shard, PROGRESS).text, 64, &text, &ignored);
    const double fraction = strtod(rd_text_string(&text), NULL);
    rd_text_free(&text);
    return fmin(fmax(fraction, 0), 1);
}

/* Lists the folder, because NFS remembers for a while that a name was missing. */
rd_status rd_shards_survey(const rd_plan *plan, rd_shard_state *states, rd_error *err) {
    DIR *listing = opendir(plan->folder);
    if (!listing)
        return rd_fail_errno(err, "cannot read the shards' folder");
    for (size_t i = 0; i < plan->shards; i++)
        states[i] = (rd_shard_state){0};
    for (const struct dirent *item = NULL; (item = readdir(listing));) {
        size_t i = 0;
        if (rd_plan_is_shard_file(plan, item->d_name, RD_SHARD_DATA, &i))
            states[i] = (rd_shard_state){.started = true, .done = true, .fraction = 1};
        else if (rd_plan_is_shard_file(plan, item->d_name, PROGRESS, &i) && !states[i].done)
            states[i] = (rd_shard_state){.started = true, .fraction = read_progress(plan, i)};
    }
    closedir(listing);
    return RD_OK;
}
