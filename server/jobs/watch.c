/* What a running job tells, and what it is told. */
#include "server/jobs/job.h"

#include "operators/base/clock.h"
#include "server/store/wait.h"

#include <math.h>
#include <string.h>

enum { ITERATION_STEP = 64, MAX_ITERATIONS_KEPT = 1 << 14 };

static rd_directive on_directive(void *context) {
    const rd_job *job = context;
    return job->interrupted ? RD_CANCEL : (rd_directive)job->directive;
}

static void on_progress(void *context, double fraction) {
    rd_job *job = context;
    rd_job_watch *watch = &job->watch;
    pthread_mutex_lock(&job->jobs->lock);
    watch->progress = fmin(1, fmax(watch->progress, fraction));
    if (watch->first_progress == 0) {
        watch->first_progress = watch->progress;
        watch->first_at = rd_wall_time();
    }
    pthread_mutex_unlock(&job->jobs->lock);
}

static bool make_room(rd_job_watch *watch) {
    if (watch->iteration_count == MAX_ITERATIONS_KEPT) {
        watch->iteration_count /= 2;
        watch->iterations_dropped += watch->iteration_count;
        memcpy(watch->iterations, watch->iterations + watch->iteration_count,
               watch->iteration_count * sizeof *watch->iterations);
    }
    if (watch->iteration_count % ITERATION_STEP != 0)
        return true;
    rd_iteration *grown =
        reallocarray(watch->iterations, watch->iteration_count + ITERATION_STEP, sizeof *grown);
    watch->iterations = grown ? grown : watch->iterations;
    return grown;
}

static void on_iteration(void *context, int iteration, double residual, double objective) {
    rd_job *job = context;
    rd_job_watch *watch = &job->watch;
    pthread_mutex_lock(&job->jobs->lock);
    if (make_room(watch))
        watch->iterations[watch->iteration_count++] =
            (rd_iteration){iteration, residual, objective};
    pthread_mutex_unlock(&job->jobs->lock);
}

static bool wants_preview(void *context) {
    rd_job *job = context;
    pthread_mutex_lock(&job->jobs->lock);
    const bool wanted = job->watch.wants_picture;
    pthread_mutex_unlock(&job->jobs->lock);
    return wanted;
}

static float *copy_pixels(const float *pixels, const rd_space *space) {
    float *copy = malloc(rd_space_bytes(space));
    return copy ? memcpy(copy, pixels, rd_space_bytes(space)) : NULL;
}

static void on_preview(void *context, const float *pixels, size_t height, size_t width) {
    rd_job *job = context;
    const rd_space space = {RD_FLOAT32, 2, {height, width}};
    float *copy = copy_pixels(pixels, &space);
    pthread_mutex_lock(&job->jobs->lock);
    free(job->watch.pixels);
    job->watch.pixels = copy;
    job->watch.picture = space;
    job->watch.pictures++;
    job->watch.wants_picture = false;
    pthread_cond_broadcast(&job->jobs->changed);
    pthread_mutex_unlock(&job->jobs->lock);
}

rd_monitor rd_job_monitor(rd_job *job) {
    return (rd_monitor){.context = job,
                        .directive = on_directive,
                        .progress = on_progress,
                        .iteration = on_iteration,
                        .wants_preview = wants_preview,
                        .preview = on_preview};
}

void rd_job_add_progress(const rd_job *job, cJSON *description) {
    const rd_job_watch *watch = &job->watch;
    cJSON_AddNumberToObject(description, "progress",
                            job->state == RD_JOB_DONE ? 1 : watch->progress);
    if (job->state == RD_JOB_RUNNING && watch->progress > 0) {
        const bool has_pace = watch->progress > watch->first_progress;
        const double pace = has_pace ? (rd_wall_time() - watch->first_at) /
                                           (watch->progress - watch->first_progress)
                                     : (watch->first_at - job->started) / watch->progress;
        cJSON_AddNumberToObject(description, "seconds_left",
                                fmax(0, round(10 * pace * (1 - watch->progress)) / 10));
    }
    if (watch->iteration_count > 0) {
        const rd_iteration *latest = &watch->iterations[watch->iteration_count - 1];
        cJSON_AddNumberToObject(description, "iteration", latest->iteration);
        cJSON_AddNumberToObject(description, "residual", latest->residual);
        cJSON_AddNumberToObject(description, "objective", latest->objective);
    }
}

bool rd_job_next_iteration(rd_job *job, size_t *cursor, rd_iteration *next) {
    const rd_job_watch *watch = &job->watch;
    pthread_mutex_lock(&job->jobs->lock);
    *cursor = RD_MAX(*cursor, watch->iterations_dropped);
    const bool has_next = *cursor < watch->iterations_dropped + watch->iteration_count;
    if (has_next)
        *next = watch->iterations[(*cursor)++ - watch->iterations_dropped];
    pthread_mutex_unlock(&job->jobs->lock);
    return has_next;
}

float *rd_job_preview(rd_job *job, double seconds, rd_space *space) {
    rd_job_watch *watch = &job->watch;
    const double deadline = rd_now() + seconds;
    pthread_mutex_lock(&job->jobs->lock);
    const size_t seen = watch->pictures;
    watch->wants_picture = true;
    while (watch->pictures == seen && !rd_job_state_is_final(job->state) && rd_now() < deadline)
        rd_wait_until(&job->jobs->changed, &job->jobs->lock, deadline);
    *space = watch->picture;
    float *pixels = watch->pixels ? copy_pixels(watch->pixels, space) : NULL;
    pthread_mutex_unlock(&job->jobs->lock);
    return pixels;
}
