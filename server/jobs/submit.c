/* Accepting a job. */
#include "server/jobs/state.h"

#include "operators/base/file.h"
#include "operators/operations/operation.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void hash_source(rd_hash *hash, const rd_source *source) {
    if (!source->path) {
        rd_hash_bytes(hash, source->bytes, source->size);
        return;
    }
    const int fd = open(source->path, O_RDONLY | O_CLOEXEC);
    char piece[65536];
    for (ssize_t got = 0; fd >= 0 && (got = read(fd, piece, sizeof piece)) > 0;)
        rd_hash_bytes(hash, piece, (size_t)got);
    if (fd >= 0)
        close(fd);
}

/* Equal for requests that differ only in the order of their parameters, which it sorts. */
static rd_digest fingerprint(rd_request *request) {
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_string(&hash, request->operation->name);
    rd_hash_string(&hash, request->preferred_format);
    rd_settings *settings = &request->settings;
    rd_settings_sort(settings);
    for (size_t i = 0; i < settings->count; i++) {
        rd_hash_string(&hash, settings->items[i].name);
        rd_hash_string(&hash, settings->items[i].value);
    }
    for (size_t i = 0; i < request->input_count; i++) {
        rd_hash_string(&hash, request->inputs[i].role);
        hash_source(&hash, &request->inputs[i].source);
    }
    return rd_hash_finish(&hash);
}

/* Leaves *out NULL when the key is new. */
static rd_status find_earlier(const rd_job *job, rd_job **out, rd_error *err) {
    pthread_mutex_lock(&job->jobs->lock);
    rd_job *earlier = rd_jobs_with_same_key(job);
    const bool clashes = earlier && strcmp(earlier->fingerprint.hex, job->fingerprint.hex) != 0;
    if (earlier && !clashes) {
        earlier->references++;
        *out = earlier;
    }
    pthread_mutex_unlock(&job->jobs->lock);
    if (!clashes)
        return RD_OK;
    return rd_fail(err, RD_EINVALID, "Idempotency-Key",
                   "this Idempotency-Key was used for a different request; give each request a key "
                   "of its own");
}

static rd_status check_queue(rd_jobs *jobs, rd_error *err) {
    size_t counts[RD_JOB_STATE_COUNT];
    rd_jobs_count(jobs, counts);
    if (counts[RD_JOB_QUEUED] < jobs->options.max_queue)
        return RD_OK;
    return rd_fail(err, RD_EBUSY, NULL,
                   "%zu jobs are queued already, the limit of --max-queue; try again later",
                   counts[RD_JOB_QUEUED]);
}

/* The input is the name that the request gives, or else that of the first file that it sends. */
static cJSON *describe_subject(const rd_request *request, const rd_settings *settings) {
    const char *label = rd_settings_get(settings, "label");
    const char *input = rd_settings_get(settings, "input");
    size_t files = 0;
    for (size_t i = 0; i < request->input_count; i++) {
        const char *role = request->inputs[i].role;
        if (strcmp(role, "data") != 0 && strcmp(role, RD_ROLE_BODY) != 0)
            continue;
        input = input ? input : request->inputs[i].source.name;
        files++;
    }
    cJSON *subject = cJSON_CreateObject();
    if (label)
        cJSON_AddStringToObject(subject, "label", label);
    if (input)
        cJSON_AddStringToObject(subject, "input", input);
    if (files > 1)
        cJSON_AddNumberToObject(subject, "input_files", (double)files);
    return subject;
}

/* Opens the task from the saved files. It then holds snapshots of the arrays that it names. */
static rd_status save(rd_job *job, rd_error *err) {
    const rd_jobs_options *options = &job->jobs->options;
    if (mkdir(job->folder, 0700) != 0)
        return rd_fail_errno(err, "cannot create the job's folder in --data-dir");
    RD_CHECK(rd_request_save(job->request, job->folder, err));
    RD_CHECK(rd_path_sync(options->directory->jobs, err));
    RD_CHECK(rd_pins_new(options->store, NULL, &job->pins, err));
    RD_CHECK(rd_job_open(job, err));
    RD_CHECK(rd_pins_save(job->pins, err));
    job->files = rd_inputs_digest(rd_computation_inputs(job->computation));
    job->ticket.demand = rd_job_demand(job);
    job->is_priced = true;
    job->subject = describe_subject(job->request, rd_computation_settings(job->computation));

    const rd_settings *settings = rd_computation_settings(job->computation);
    size_t bytes = rd_folder_bytes(job->folder);
    if (!rd_settings_get(settings, "output"))
        bytes += rd_computation_estimate(job->computation).result_bytes;
    RD_CHECK(rd_directory_reserve(options->directory, bytes, err));
    job->disk_bytes = bytes;
    return RD_OK;
}

static rd_status enrol(rd_job *job, rd_error *err) {
    rd_jobs *jobs = job->jobs;
    rd_status st = RD_OK;
    pthread_mutex_lock(&jobs->recording);
    RD_TRY(check_queue(jobs, err));
    pthread_mutex_lock(&jobs->lock);
    const rd_job *newest = TAILQ_LAST(&jobs->all, rd_job_list);
    job->created = fmax(rd_wall_time(), newest ? newest->created + 1e-6 : 0);
    st = rd_jobs_add(job, err);
    pthread_mutex_unlock(&jobs->lock);
    if (st == RD_OK && (st = rd_job_add_record(job, err)) == RD_OK) {
        rd_job_enqueue(job);
    } else {
        pthread_mutex_lock(&jobs->lock);
        rd_jobs_remove(job);
        pthread_mutex_unlock(&jobs->lock);
    }
done:
    pthread_mutex_unlock(&jobs->recording);
    return st;
}

static rd_status take_on(rd_job *job, rd_error *err) {
    rd_status st = RD_OK;
    RD_CHECK(check_queue(job->jobs, err)); /* before the slow part too, for a quick refusal */
    RD_TRY(save(job, err));
    RD_TRY(enrol(job, err));
    return RD_OK;
done:
    rd_directory_release(job->jobs->options.directory, job->disk_bytes);
    rd_path_remove(job->folder);
    return rd_directory_explain(st, err);
}

static rd_status take_on_once(rd_job *job, const char *key, rd_job **earlier, rd_error *err) {
    RD_CHECK(rd_string_printf(&job->key, err, "%s", key));
    job->fingerprint = fingerprint(job->request);
    pthread_mutex_lock(&job->jobs->keying);
    rd_status st = find_earlier(job, earlier, err);
    if (st == RD_OK && !*earlier)
        st = take_on(job, err);
    pthread_mutex_unlock(&job->jobs->keying);
    return st;
}

rd_status rd_jobs_submit(rd_jobs *jobs, rd_request *request, const char *key, rd_job **out,
                         bool *repeated, rd_error *err) {
    rd_job *job = NULL;
    rd_job *earlier = NULL;
    char id[sizeof job->id];
    if (rd_random_hex(id, sizeof id, err) || rd_job_new(jobs, id, &job, err)) {
        rd_request_free(request);
        return rd_error_status(err);
    }
    job->request = request;
    snprintf(job->operation, sizeof job->operation, "%s", request->operation->name);
    const rd_status st = key ? take_on_once(job, key, &earlier, err) : take_on(job, err);
    *repeated = earlier;
    if (st == RD_OK)
        *out = earlier ? earlier : job;
    if (st != RD_OK || earlier)
        rd_job_release(job);
    return st;
}
