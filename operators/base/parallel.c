#include "operators/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MAX_THREADS = 64 };

struct team {
    rd_item_fn *work;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
    rd_error *err;
};

size_t rd_host_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static void *take_items(void *argument) {
    struct team *team = argument;
    rd_error err;
    for (size_t item = team->next++; item < team->count && !team->failed; item = team->next++)
        if (team->work(team->context, item, &err) && !atomic_exchange(&team->failed, true))
            *team->err = err;
    return NULL;
}

rd_status rd_parallel_for(size_t count, size_t threads, rd_item_fn *work, void *context,
                          rd_error *err) {
    struct team team = {.work = work, .context = context, .count = count, .err = err};
    pthread_t helpers[MAX_THREADS];
    const size_t wanted = RD_MIN(RD_MIN(threads, count), (size_t)MAX_THREADS);
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, take_items, &team) == 0)
        started++;
    take_items(&team);
    for (size_t i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
    return team.failed ? rd_error_status(err) : RD_OK;
}
