#include "server/http/metrics.h"

#include "operators/base/clock.h"
#include "operators/runtime/program.h"
#include "operators/runtime/transfers.h"
#include "server/http/log.h"
#include "server/http/peers.h"
#include "server/http/reply.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* What nginx made the custom for a client that left before its answer. */
enum { STATUS_CLIENT_GONE = 499 };

static const double bucket_seconds[] = {0.005, 0.02, 0.1, 0.5, 2, 10, 60, 600};

/* The labels come from the route table, never from a request, so there are only so many. */
typedef struct series {
    struct series *next;
    char labels[128];
    double count, seconds, within[RD_COUNT(bucket_seconds)];
} series;

struct rd_metrics {
    pthread_mutex_t lock;
    series *first;
    double bytes_in, bytes_out, lines_dropped;
};

rd_status rd_metrics_new(rd_metrics **out, rd_error *err) {
    RD_CHECK(RD_ALLOC(*out, 1, err));
    pthread_mutex_init(&(*out)->lock, NULL);
    return RD_OK;
}

void rd_metrics_free(rd_metrics *metrics) {
    if (!metrics)
        return;
    while (metrics->first) {
        series *first = metrics->first;
        metrics->first = first->next;
        free(first);
    }
    pthread_mutex_destroy(&metrics->lock);
    free(metrics);
}

static void observe(rd_metrics *metrics, const series *key, double seconds) {
    series **link = &metrics->first;
    while (*link && strcmp((*link)->labels, key->labels) != 0)
        link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof **link)))
        **link = *key;
    if (!*link)
        return;
    (*link)->count++;
    (*link)->seconds += seconds;
    for (size_t i = 0; i < RD_COUNT(bucket_seconds); i++)
        (*link)->within[i] += seconds <= bucket_seconds[i];
}

void rd_metrics_record(const rd_exchange *exchange, bool delivered) {
    rd_metrics *metrics = exchange->server->metrics;
    const rd_route *route = exchange->route.handle ? &exchange->route : NULL;
    const bool cancelled = exchange->error.status == RD_ECANCELLED;
    const unsigned status = delivered && !cancelled ? exchange->status : STATUS_CLIENT_GONE;
    const double seconds = rd_now() - exchange->began;
    series key = {0};
    snprintf(key.labels, sizeof key.labels, "method=\"%s\",route=\"%s\",status=\"%u\"",
             route ? route->method : "", route ? rd_route_get_path(route).text : "", status);
    const bool logged =
        exchange->server->options.quiet || rd_log_request(exchange, status, seconds);
    pthread_mutex_lock(&metrics->lock);
    observe(metrics, &key, seconds);
    metrics->bytes_in += (double)exchange->bytes_in;
    metrics->bytes_out += (double)exchange->bytes_out;
    metrics->lines_dropped += !logged;
    pthread_mutex_unlock(&metrics->lock);
}

static void declare(rd_text *text, const char *name, const char *type, const char *help) {
    rd_text_printf(text, "# HELP radond_%s %s.\n# TYPE radond_%s %s\n", name, help, name, type);
}

/* By Prometheus's custom, a name that ends in _total is a counter's. */
static void single(rd_text *text, const char *name, const char *help, double value) {
    declare(text, name, strstr(name, "_total") ? "counter" : "gauge", help);
    rd_text_printf(text, "radond_%s %.15g\n", name, value);
}

static void add_requests(rd_text *text, rd_metrics *metrics) {
    pthread_mutex_lock(&metrics->lock);
    declare(text, "requests_total", "counter", "Requests that have ended");
    for (const series *s = metrics->first; s; s = s->next)
        rd_text_printf(text, "radond_requests_total{%s} %.0f\n", s->labels, s->count);
    declare(text, "request_seconds", "histogram", "Time from the headers to the answer's end");
    for (const series *s = metrics->first; s; s = s->next) {
        for (size_t i = 0; i < RD_COUNT(bucket_seconds); i++)
            rd_text_printf(text, "radond_request_seconds_bucket{%s,le=\"%g\"} %.0f\n", s->labels,
                           bucket_seconds[i], s->within[i]);
        rd_text_printf(text, "radond_request_seconds_bucket{%s,le=\"+Inf\"} %.0f\n", s->labels,
                       s->count);
        rd_text_printf(text, "radond_request_seconds_sum{%s} %.6f\n", s->labels, s->seconds);
        rd_text_printf(text, "radond_request_seconds_count{%s} %.0f\n", s->labels, s->count);
    }
    single(text, "received_bytes_total", "Bytes in request bodies", metrics->bytes_in);
    single(text, "sent_bytes_total", "Bytes in answers", metrics->bytes_out);
    single(text, "log_lines_dropped_total", "Log lines that stderr had no room for",
           metrics->lines_dropped);
    pthread_mutex_unlock(&metrics->lock);
}

static void add_work(rd_text *text, const rd_service *service) {
    size_t jobs[RD_JOB_STATE_COUNT];
    rd_jobs_count(service->jobs, jobs);
    declare(text, "jobs", "gauge", "Background jobs on record");
    for (size_t i = 0; i < RD_COUNT(jobs); i++)
        rd_text_printf(text, "radond_jobs{state=\"%s\"} %zu\n", rd_job_state_names[i], jobs[i]);
    const rd_runner_counts tasks = rd_runner_get_counts(service->runner);
    single(text, "tasks_waiting", "Requests and jobs that wait their turn", (double)tasks.waiting);
    single(text, "tasks_running", "Requests and jobs being computed", (double)tasks.running);
    single(text, "tasks_memory_bytes", "The memory estimated for those", (double)tasks.memory);
    declare(text, "tasks_started_total", "counter", "Requests and jobs started on each device");
    for (size_t i = 0; i < rd_runtime_device_count(service->engine->runtime); i++)
        rd_text_printf(text, "radond_tasks_started_total{device=\"%d\"} %zu\n",
                       rd_device_get_info(rd_runtime_device(service->engine->runtime, i))->index,
                       rd_runner_started_on(service->runner, i));
}

static void add_storage(rd_text *text, const rd_service *service) {
    const rd_store_counts store = rd_store_get_counts(service->store);
    single(text, "arrays", "Named arrays", (double)store.arrays);
    single(text, "arrays_unsaved", "Named arrays that await a checkpoint", (double)store.unsaved);
    single(text, "arrays_resident_bytes", "Named arrays on devices", (double)store.resident_bytes);
    single(text, "array_evictions_total", "Arrays moved off a device", (double)store.evictions);
    single(text, "disk_used_bytes", "What counts against the quota",
           (double)service->directory->used);
    single(text, "disk_quota_bytes", "The quota, or 0", (double)service->directory->quota);
}

static double resident_memory(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    const char *second = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (file)
        fclose(file);
    return second ? strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) : 0;
}

static void add_process(rd_text *text, rd_server *server) {
    rd_runtime *runtime = server->service.engine->runtime;
    const rd_traffic moved = rd_runtime_transfers(runtime, NULL, NULL).of[RD_TRAFFIC_ARRAYS];
    single(text, "h2d_bytes_total", "Array data sent to devices", (double)moved.h2d_bytes);
    single(text, "d2h_bytes_total", "Array data fetched from devices", (double)moved.d2h_bytes);
    single(text, "program_builds_total", "OpenCL programs compiled",
           (double)rd_runtime_programs(runtime, NULL, NULL).builds);
    size_t connections = 0;
    for (rd_peer_phase phase = RD_PEER_IDLE; phase < RD_PEER_DROPPED; phase++)
        connections += rd_peers_count(server->peers, phase);
    single(text, "connections", "Open connections", (double)connections);
    single(text, "resident_memory_bytes", "The process's memory", resident_memory());
}

rd_status rd_handle_metrics(rd_exchange *exchange, rd_error *err) {
    rd_text text = {0};
    add_requests(&text, exchange->server->metrics);
    add_work(&text, rd_service_of(exchange));
    add_storage(&text, rd_service_of(exchange));
    add_process(&text, exchange->server);
    return rd_reply_text(exchange, MHD_HTTP_OK, &text, "text/plain; version=0.0.4; charset=utf-8",
                         err);
}
