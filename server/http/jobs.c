/* /v1/jobs */
#include "operators/base/clock.h"
#include "operators/io/blocks/frames.h"
#include "operators/io/formats/zarr_pyramid.h"
#include "operators/io/scanners/scanner.h"
#include "server/http/export.h"
#include "server/http/reply.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_KEY = 255 };
/* How long a request waits for the job to heed it, before it answers with things as they stand. */
#define PATIENCE_SECONDS 2.0

typedef struct {
    int purge, state, limit;
    const char *label;
    double before, wait;
} options;

static const rd_param list_params[] = {
    {RD_CHOICE(options, state, rd_job_state_names), .automatic = "any",
     .help = "Only the jobs in this state"},
    {RD_TEXT(options, label), .automatic = "any", .help = "Only the jobs with this label"},
    {RD_INT(options, limit), RD_RANGE(1, 10000), .fallback = "1000",
     .help = "The most jobs on a page"},
    {RD_DOUBLE(options, before), .automatic = "the first page",
     .help = "The `next` of the page before"},
    {0}};

static const rd_param get_params[] = {
    {RD_DOUBLE(options, wait), RD_RANGE(0, 1e6), .fallback = "0", .unit = "s",
     .help = "Answer once the job has ended, or else after this long"},
    {0}};

const rd_param_group rd_job_list_params = {"list of jobs", list_params, sizeof(options)};
const rd_param_group rd_job_get_params = {"waiting", get_params, sizeof(options)};

static const rd_param delete_params[] = {
    {RD_FLAG(options, purge), .fallback = "false",
     .help = "Also remove the job and its result, rather than keep them for --retention"},
    {0}};

const rd_param_group rd_job_delete_params = {"removal", delete_params, sizeof(options)};

typedef rd_status job_action(rd_exchange *exchange, rd_job *job, rd_error *err);

static rd_status with_job(rd_exchange *exchange, job_action *act, rd_error *err) {
    rd_job *job = NULL;
    RD_CHECK(rd_jobs_find(rd_service_of(exchange)->jobs, exchange->argument[0], &job, err));
    snprintf(exchange->job, sizeof exchange->job, "%s", rd_job_id(job));
    const rd_status st = act(exchange, job, err);
    rd_job_release(job);
    return st;
}

static void add_kept(rd_exchange *exchange, rd_job *job) {
    const rd_kept kept = rd_job_get_kept(job);
    rd_reply_kept(exchange, &kept);
}

static rd_status send_job(rd_exchange *exchange, unsigned status, rd_job *job, rd_error *err) {
    RD_CHECK(rd_reply_json(exchange, status, rd_job_describe(job), err));
    add_kept(exchange, job);
    return RD_OK;
}

static bool is_usable_key(const char *key) {
    size_t length = 0;
    while (key[length] >= ' ' && key[length] <= '~')
        length++;
    return !key[length] && length <= LONGEST_KEY;
}

rd_status rd_handle_job_submit(rd_exchange *exchange, rd_error *err) {
    const char *key = rd_header(exchange, "Idempotency-Key");
    if (key && !is_usable_key(key))
        return rd_fail(err, RD_EINVALID, "Idempotency-Key",
                       "an Idempotency-Key is at most %d printable ASCII characters", LONGEST_KEY);
    rd_request *request = exchange->request;
    exchange->request = NULL;
    rd_job *job = NULL;
    bool repeated = false;
    RD_CHECK(rd_jobs_submit(rd_service_of(exchange)->jobs, request, key && *key ? key : NULL, &job,
                            &repeated, err));
    snprintf(exchange->job, sizeof exchange->job, "%s", rd_job_id(job));
    const rd_status st = send_job(exchange, MHD_HTTP_ACCEPTED, job, err);
    rd_job_release(job);
    rd_reply_header(exchange, "Location", "/v1/jobs/%s", exchange->job);
    if (repeated)
        rd_reply_header(exchange, "Idempotent-Replayed", "true");
    return st;
}

rd_status rd_handle_job_list(rd_exchange *exchange, rd_error *err) {
    options o;
    double next = 0;
    RD_CHECK(rd_read_query(exchange, &o, err));
    const rd_job_filter filter = {o.state == RD_UNSET ? ~0U : 1U << o.state, o.label,
                                  isnan(o.before) ? INFINITY : o.before, (size_t)o.limit};
    cJSON *page = cJSON_CreateObject();
    cJSON_AddItemToObject(page, "jobs",
                          rd_jobs_list(rd_service_of(exchange)->jobs, &filter, &next));
    if (next > 0)
        cJSON_AddNumberToObject(page, "next", next);
    return rd_reply_json(exchange, MHD_HTTP_OK, page, err);
}

static rd_status describe(rd_exchange *exchange, rd_job *job, rd_error *err) {
    options o;
    RD_CHECK(rd_read_query(exchange, &o, err));
    const double deadline = rd_now() + o.wait;
    while (rd_now() < deadline && !exchange->server->draining &&
           !rd_socket_is_closed(exchange->socket))
        if (rd_job_wait(job, fmin(deadline - rd_now(), 0.25)))
            break;
    return send_job(exchange, MHD_HTTP_OK, job, err);
}

rd_status rd_handle_job_get(rd_exchange *exchange, rd_error *err) {
    return with_job(exchange, describe, err);
}

static rd_status send_when_ended(rd_exchange *exchange, rd_job *job, rd_error *err) {
    const bool ended = rd_job_wait(job, PATIENCE_SECONDS);
    return send_job(exchange, ended ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED, job, err);
}

static rd_status cancel(rd_exchange *exchange, rd_job *job, rd_error *err) {
    options o;
    RD_CHECK(rd_read_query(exchange, &o, err));
    RD_CHECK(rd_job_cancel(job, err));
    if (!o.purge)
        return send_when_ended(exchange, job, err);
    rd_job_wait(job, PATIENCE_SECONDS);
    RD_CHECK(rd_job_purge(job, err));
    return rd_reply_nothing(exchange, err);
}

rd_status rd_handle_job_delete(rd_exchange *exchange, rd_error *err) {
    return with_job(exchange, cancel, err);
}

static rd_status stop(rd_exchange *exchange, rd_job *job, rd_error *err) {
    RD_CHECK(rd_job_stop(job, err));
    return send_when_ended(exchange, job, err);
}

rd_status rd_handle_job_stop(rd_exchange *exchange, rd_error *err) {
    return with_job(exchange, stop, err);
}

static rd_status export_file(rd_exchange *exchange, const char *path, const char *version,
                             const char *stem, rd_exporter *send, rd_error *err) {
    const rd_read_options reading = rd_engine_read_options(rd_service_of(exchange)->engine);
    rd_dataset *dataset = NULL;
    RD_CHECK(rd_dataset_open(&(rd_source){.name = "the job's result", .path = path}, 1, &reading,
                             NULL, &dataset, err));
    if (version)
        snprintf(dataset->version.hex, sizeof dataset->version.hex, "%s", version);
    const rd_status st = send(exchange, dataset, stem, err);
    rd_dataset_close(dataset);
    return st;
}

/* The file as it is now, under --output-root. */
static rd_status export_written(rd_exchange *exchange, const char *file, const char *stem,
                                rd_exporter *send, rd_error *err) {
    const char *root = rd_service_of(exchange)->engine->output_root;
    rd_status st = RD_OK;
    rd_dataset pyramid = {.format = "npy"};
    char *path = NULL;
    if (!root)
        return rd_fail(err, RD_ECONFLICT, NULL,
                       "the result is a file, and the service has no --output-root now");
    RD_CHECK(rd_path_within(root, file + strspn(file, "/"), &path, err));
    if (rd_patterns_match("*.zarr", path)) {
        RD_TRY(rd_zarr_open(path, &pyramid.data, err));
        RD_TRY(send(exchange, &pyramid, stem, err));
    } else {
        RD_TRY(export_file(exchange, path, NULL, stem, send, err));
    }
done:
    rd_frames_close(pyramid.data);
    free(path);
    return st;
}

static rd_status export_result(rd_exchange *exchange, rd_job *job, rd_exporter *send,
                               rd_error *err) {
    rd_job_result result;
    RD_CHECK(rd_job_get_result(job, &result, err));
    if (result.file)
        return export_written(exchange, result.file, rd_job_id(job), send, err);
    if (!result.output) /* a job's own result never changes, so its id is its version */
        return export_file(exchange, result.path, rd_job_id(job), rd_job_id(job), send, err);
    rd_dataset *dataset = NULL;
    RD_CHECK(rd_store_open_array(rd_service_of(exchange)->store, result.output, &dataset, err));
    const rd_status st = send(exchange, dataset, rd_job_id(job), err);
    rd_dataset_close(dataset);
    return st;
}

static rd_status send_result(rd_exchange *exchange, rd_job *job, rd_error *err) {
    if (exchange->request->settings.count > 0)
        return export_result(exchange, job, rd_export_dataset, err);
    rd_job_result result;
    RD_CHECK(rd_job_get_result(job, &result, err));
    if (rd_entity_is_known(exchange, rd_job_id(job)))
        return rd_reply_not_modified(exchange, err);
    RD_CHECK(rd_reply_file(exchange, result.path, result.media_type, err));
    rd_reply_file_name(exchange, rd_job_id(job), result.extension);
    cJSON *info = rd_job_info(job);
    rd_reply_info(exchange, info);
    cJSON_Delete(info);
    add_kept(exchange, job);
    snprintf(exchange->timing, sizeof exchange->timing, "%s", result.server_timing);
    return RD_OK;
}

rd_status rd_handle_job_result(rd_exchange *exchange, rd_error *err) {
    return with_job(exchange, send_result, err);
}

static rd_status preview(rd_exchange *exchange, rd_job *job, rd_error *err) {
    rd_space space;
    float *pixels = rd_job_preview(job, PATIENCE_SECONDS, &space);
    if (rd_job_wait(job, 0)) {
        free(pixels);
        return export_result(exchange, job, rd_export_preview, err);
    }
    if (!pixels)
        return rd_fail(err, RD_ECONFLICT, NULL, "the job has no picture yet; ask again shortly");
    rd_frames *frames = NULL;
    RD_CHECK(rd_frames_in_memory(&space, pixels, &frames, err));
    const rd_status st =
        rd_export_preview(exchange, &(rd_dataset){.data = frames}, rd_job_id(job), err);
    rd_frames_close(frames);
    return st;
}

rd_status rd_handle_job_preview(rd_exchange *exchange, rd_error *err) {
    const rd_status st = with_job(exchange, preview, err);
    return st == RD_ECONFLICT ? rd_export_no_preview(exchange, err) : st;
}
