/* A verdict's file holds the format's line, the trial's name, and the fault or an empty line. */
#include "operators/runtime/verdict.h"

#include "operators/base/clock.h"
#include "operators/base/file.h"
#include "operators/runtime/compiled.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#define FORMAT_LINE "radond verdict 1\n"
#define MAX_FILE_BYTES 4096

struct rd_known_verdict {
    rd_known_verdict *next;
    rd_verdict verdict;
    char name[];
};

static rd_digest kernels_digest;

static void hash_kernels(void) {
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_string(&hash, PACKAGE_VERSION);
    for (const rd_embedded *file = rd_kernel_files; file->path; file++)
        rd_hash_string(&hash, file->data);
    kernels_digest = rd_hash_finish(&hash);
}

/* False if the device has no cache. */
static bool path_of(const rd_device *device, const char *name, char path[PATH_MAX]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    rd_hash hash;
    pthread_once(&once, hash_kernels);
    rd_hash_init(&hash);
    rd_hash_string(&hash, kernels_digest.hex);
    rd_hash_string(&hash, device->info.is_gpu ? "gpu" : "cpu"); /* RADOND_AS_GPU changes it */
    rd_hash_string(&hash, name);
    return device->cache_dir && snprintf(path, PATH_MAX, "%s/%s" RD_VERDICT_SUFFIX,
                                         device->cache_dir, rd_hash_finish(&hash).hex) < PATH_MAX;
}

static rd_text file_text(const char *name, const rd_verdict *verdict) {
    rd_text text = {0};
    rd_text_printf(&text, FORMAT_LINE "%s\n%s\n", name, verdict->fault);
    return text;
}

static bool load(const rd_device *device, const char *name, rd_verdict *verdict) {
    const size_t fault_at = strlen(FORMAT_LINE) + strlen(name) + 1;
    char path[PATH_MAX];
    rd_text stored = {0};
    rd_error ignored;
    bool is_whole = path_of(device, name, path) &&
                    rd_file_read(path, MAX_FILE_BYTES, &stored, &ignored) == RD_OK &&
                    stored.size > fault_at;
    if (is_whole) {
        const char *fault = stored.data + fault_at;
        snprintf(verdict->fault, sizeof verdict->fault, "%.*s", (int)strcspn(fault, "\n"), fault);
        rd_text expected = file_text(name, verdict);
        is_whole = strcmp(stored.data, rd_text_string(&expected)) == 0;
        rd_text_free(&expected);
    }
    rd_text_free(&stored);
    return is_whole;
}

static void store(const rd_device *device, const char *name, const rd_verdict *verdict) {
    char path[PATH_MAX];
    rd_text text = file_text(name, verdict);
    if (path_of(device, name, path))
        rd_disk_cache_write(device, path, &text);
    rd_text_free(&text);
}

static bool recall(rd_device *device, const char *name, rd_verdict *verdict) {
    pthread_mutex_lock(&device->lock);
    const rd_known_verdict *known = device->verdicts;
    while (known && strcmp(known->name, name) != 0)
        known = known->next;
    if (known)
        *verdict = known->verdict;
    pthread_mutex_unlock(&device->lock);
    return known != NULL;
}

static rd_status remember(rd_device *device, const char *name, const rd_verdict *verdict,
                          rd_error *err) {
    rd_known_verdict *known = malloc(sizeof *known + strlen(name) + 1);
    if (!known)
        return rd_fail_memory(err);
    known->verdict = *verdict;
    memcpy(known->name, name, strlen(name) + 1);
    pthread_mutex_lock(&device->lock);
    known->next = device->verdicts;
    device->verdicts = known;
    pthread_mutex_unlock(&device->lock);
    return RD_OK;
}

void rd_device_forget_verdicts(rd_device *device) {
    pthread_mutex_lock(&device->lock);
    while (device->verdicts) {
        rd_known_verdict *known = device->verdicts;
        device->verdicts = known->next;
        free(known);
    }
    pthread_mutex_unlock(&device->lock);
}

/* The trial's queue has no capture and no profile; its whole time counts as the caller's build. */
static rd_status run(rd_queue *caller, const rd_trial *trial, rd_verdict *verdict, rd_error *err) {
    const double started = rd_now();
    rd_status st = RD_OK;
    rd_device_info one_unit = caller->device->info;
    rd_queue *queue = NULL;
    one_unit.compute_units = 1;
    *verdict = (rd_verdict){""};
    RD_CHECK(rd_queue_open(caller->device, &queue, err));
    queue->info = &one_unit;
    queue->monitor = caller->monitor;
    RD_TRY(trial->run(trial->context, queue, verdict, err));
    RD_TRY(rd_queue_finish(queue, err)); /* a terminated command may be a mishap, so no verdict */
    store(caller->device, trial->name, verdict);
    RD_TRY(remember(caller->device, trial->name, verdict, err));
done:
    queue->info = &caller->device->info;
    rd_queue_close(queue);
    rd_profile_host_time(caller, RD_PHASE_BUILD, "(trial)", started);
    return st;
}

rd_status rd_trial_verdict(rd_queue *queue, const rd_trial *trial, rd_verdict *verdict,
                           rd_error *err) {
    rd_device *device = queue->device;
    const char *wanted = getenv("RADOND_TRIALS"); /* tests turn them off, so that no fault hides */
    *verdict = (rd_verdict){0};
    if ((wanted && strcmp(wanted, "0") == 0) || recall(device, trial->name, verdict))
        return RD_OK;
    if (load(device, trial->name, verdict))
        return remember(device, trial->name, verdict, err);
    pthread_mutex_lock(&device->trial_lock);
    const rd_status st =
        recall(device, trial->name, verdict) ? RD_OK : run(queue, trial, verdict, err);
    pthread_mutex_unlock(&device->trial_lock);
    return st;
}

rd_status rd_trial_repeat(rd_queue *queue, const rd_trial *trial, rd_verdict *verdict,
                          rd_error *err) {
    return run(queue, trial, verdict, err);
}

rd_status rd_verdict_blame(rd_verdict *verdict, rd_status status, const rd_error *err) {
    if (status != RD_EDEVICE && status != RD_EINVALID)
        return status;
    snprintf(verdict->fault, sizeof verdict->fault, "%.255s", err->detail);
    for (char *end = verdict->fault; (end = strchr(end, '\n'));)
        *end = ' ';
    return RD_OK;
}

rd_status rd_trial_read(rd_queue *queue, rd_buffer *buffer, rd_dtype dtype, size_t count,
                        double **values, rd_error *err) {
    RD_CHECK(RD_ALLOC(*values, count, err));
    RD_CHECK(rd_buffer_read_scalars(queue, buffer, count * rd_dtype_size(dtype), *values, err));
    for (size_t i = count; dtype == RD_FLOAT32 && i-- > 0;) { /* in place, so from the end */
        float narrow = 0;
        memcpy(&narrow, (const char *)*values + i * sizeof narrow, sizeof narrow);
        (*values)[i] = narrow;
    }
    return RD_OK;
}

/* By the largest error, since a fault may spoil a single sample at a tile's edge. */
rd_status rd_verdict_compare(rd_verdict *verdict, rd_queue *queue, rd_buffer *actual,
                             rd_dtype dtype, const double *expected, size_t count, double tolerance,
                             rd_error *err) {
    double *values = NULL;
    double largest = 0;
    double worst = 0;
    const rd_status st = rd_trial_read(queue, actual, dtype, count, &values, err);
    for (size_t i = 0; st == RD_OK && i < count; i++) {
        const double error = fabs(values[i] - expected[i]);
        largest = fmax(largest, fabs(expected[i]));
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    if (st == RD_OK && !(worst < tolerance * largest))
        snprintf(verdict->fault, sizeof verdict->fault,
                 "its values are off by %.2g of the largest, where %g is allowed", worst / largest,
                 tolerance);
    free(values);
    return st;
}

void rd_queue_warn_of_slower_kernels(const rd_queue *queue) {
    const rd_device_info *info = &queue->device->info;
    rd_report_warn(queue->report,
                   "a fast kernel gives wrong values or does not build with the driver %s %s, so "
                   "radond uses a slower one that is right; `radond doctor` tells more",
                   info->platform, info->driver);
}
