#pragma once

#include <pthread.h>
#include <time.h>

/* Waits for a signal, or until rd_now() reaches `deadline`. */
static inline void rd_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock,
                                 double deadline) {
    const time_t seconds = (time_t)deadline;
    const struct timespec until = {seconds, (long)(1e9 * (deadline - (double)seconds))};
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}
