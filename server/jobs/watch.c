/* What a running job tells, and what it is told. */
#include "server/jobs/state.h"

#include "operators/base/clock.h"
#include "operators/text/json.h"
#include "server/store/wait.h"

#include <math.h>
#include <stdio.h>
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
    rd_job_iteration *grown =
        reallocarray(watch->iterations, watch->iteration_count + ITERATION_STEP, sizeof *grown);
    watch->iterations = grown ? grown : watch->iterations;
    return grown;
}

static void on_iteration(void *context, int iteration, double residual, double objective) {
    rd_job *job = context;
    rd_job_watch *watch = &job->watch;
    pthread_mutex_lock(&job->jobs->lock);
    watch->latest = (rd_job_iteration){iteration, residual, objective};
    if (make_room(watch))
        watch->iterations[watch->iteration_count++] = watch->latest;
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

static rd_status on_preview(void *context, const rd_array *slice, rd_error *err) {
    rd_job *job = context;
    const rd_space space = {RD_FLOAT32, 2, {slice->space.dim[1], slice->space.dim[2]}};
    float *copy = NULL;
    RD_CHECK(RD_ALLOC(copy, rd_space_count(&space), err));
    if (rd_array_read(slice, copy, err) != RD_OK) {
        free(copy);
        return rd_error_status(err);
    }
    pthread_mutex_lock(&job->jobs->lock);
    free(job->watch.pixels);
    job->watch.pixels = copy;
    job->watch.picture = space;
    job->watch.pictures++;
    job->watch.wants_picture = false;
    pthread_cond_broadcast(&job->jobs->changed);
    pthread_mutex_unlock(&job->jobs->lock);
    return RD_OK;
}

static void on_notice(void *context, const char *text) {
    rd_job *job = context;
    pthread_mutex_lock(&job->jobs->lock);
    snprintf(job->watch.notice.text, sizeof job->watch.notice.text, "%s", text);
    pthread_mutex_unlock(&job->jobs->lock);
}

rd_monitor rd_job_monitor(rd_job *job) {
    return (rd_monitor){.context = job,
                        .directive = on_directive,
                        .progress = on_progress,
                        .iteration = on_iteration,
                        .wants_preview = wants_preview,
                        .preview = on_preview,
                        .notice = on_notice};
}

void rd_job_add_progress(const rd_job *job, cJSON *description) {
    const rd_job_watch *watch = &job->watch;
    cJSON_AddNumberToObject(description, "progress",
                            job->state == RD_JOB_DONE ? 1 : watch->progress);
    if (*watch->notice.text && job->state <= RD_JOB_RUNNING && watch->progress == 0)
        cJSON_AddStringToObject(description, "notice", watch->notice.text);
    if (job->state == RD_JOB_RUNNING && watch->progress > 0) {
        const bool has_pace = watch->progress > watch->first_progress;
        const double pace = has_pace ? (rd_wall_time() - watch->first_at) /
                                           (watch->progress - watch->first_progress)
                                     : (watch->first_at - job->started) / watch->progress;
        cJSON_AddNumberToObject(description, "seconds_left",
                                fmax(0, round(10 * pace * (1 - watch->progress)) / 10));
    }
    if (watch->latest.iteration > 0) {
        cJSON_AddNumberToObject(description, "iteration", watch->latest.iteration);
        cJSON_AddNumberToObject(description, "residual", watch->latest.residual);
        cJSON_AddNumberToObject(description, "objective", watch->latest.objective);
    }
}

/* Call it under the jobs' lock. */
static cJSON *iterations_in_memory(const rd_job_watch *watch, size_t *cursor) {
    cJSON *list = cJSON_CreateArray();
    *cursor = RD_MAX(*cursor, watch->iterations_dropped);
    for (; list && *cursor < watch->iterations_dropped + watch->iteration_count; ++*cursor) {
        const rd_job_iteration *step = &watch->iterations[*cursor - watch->iterations_dropped];
        const double values[] = {step->iteration, step->residual, step->objective};
        cJSON_AddItemToArray(list, cJSON_CreateDoubleArray(values, RD_COUNT(values)));
    }
    return list;
}

rd_status rd_job_write_history(rd_job *job, cJSON *info, rd_error *err) {
    if (!info)
        return RD_OK;
    cJSON *history = cJSON_CreateObject();
    if (!history)
        return rd_fail_memory(err);
    cJSON_AddItemReferenceToObject(history, "info", info);
    pthread_mutex_lock(&job->jobs->lock);
    cJSON_AddNumberToObject(history, "dropped", (double)job->watch.iterations_dropped);
    cJSON_AddItemToObject(history, "iterations", iterations_in_memory(&job->watch, &(size_t){0}));
    pthread_mutex_unlock(&job->jobs->lock);
    const rd_status st = rd_record_write(job->history_path, history, err);
    cJSON_Delete(history);
    return st;
}

static cJSON *read_history(const rd_job *job) {
    rd_error ignored;
    cJSON *history = NULL;
    return rd_record_read(job->history_path, &history, &ignored) == RD_OK ? history : NULL;
}

cJSON *rd_job_info(rd_job *job) {
    /* It is in the record if the history could not be written, and in those of format 1. */
    if (rd_json_get(job->outcome, "info"))
        return cJSON_Duplicate(rd_json_get(job->outcome, "info"), true);
    cJSON *history = read_history(job);
    cJSON *info = cJSON_DetachItemFromObjectCaseSensitive(history, "info");
    cJSON_Delete(history);
    return info;
}

static cJSON *iterations_on_disk(const rd_job *job, size_t *cursor) {
    cJSON *history = read_history(job);
    cJSON *list = cJSON_DetachItemFromObjectCaseSensitive(history, "iterations");
    size_t first = (size_t)rd_record_number(history, "dropped");
    for (; first < *cursor && list && list->child; first++)
        cJSON_DeleteItemFromArray(list, 0);
    *cursor = RD_MAX(*cursor, first + (size_t)cJSON_GetArraySize(list));
    cJSON_Delete(history);
    return list;
}

cJSON *rd_job_iterations(rd_job *job, size_t *cursor) {
    pthread_mutex_lock(&job->jobs->lock);
    const bool ended = rd_job_state_is_final(job->state);
    cJSON *list = ended ? NULL : iterations_in_memory(&job->watch, cursor);
    pthread_mutex_unlock(&job->jobs->lock);
    return ended ? iterations_on_disk(job, cursor) : list;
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
