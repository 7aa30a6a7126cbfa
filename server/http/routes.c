#include "server/http/routes.h"

#include "server/http/exchange.h"
#include "server/http/export.h"

#include <stdio.h>
#include <string.h>

static const rd_route routes[] = {
    {"GET", "/", "page", "The browser page", rd_handle_page, .answers = {"200 Page"}, .open = true,
     .any_query = true},
    {"GET", "/web/{file}", "pageFile", "A file of the browser page", rd_handle_page,
     .answers = {"200 File"}, .open = true, .any_query = true},
    {"GET", "/v1/health", "health", "Whether the service is alive and takes work", rd_handle_health,
     .answers = {"200 Health"}, .open = true, .any_query = true},
    {"GET", "/v1/methods", "methods", "The methods and operations, with their parameters",
     rd_handle_methods, .answers = {"200 Methods"}},
    {"GET", "/v1/openapi.json", "openapi", "This document", rd_handle_openapi,
     .answers = {"200 Document"}},
    {"GET", "/metrics", "metrics", "Metrics for Prometheus", rd_handle_metrics,
     .answers = {"200 Text"}},

    {"GET", "/v1/login", "loginState", "Whether a token is needed, and whether this client has it",
     rd_handle_login_state, .answers = {"200 Login"}, .open = true},
    {"POST", "/v1/login", "login", "Trade the token for a session cookie", rd_handle_login,
     .answers = {"200 Login"}},
    {"DELETE", "/v1/login", "logout", "Drop the session cookie", rd_handle_logout,
     .answers = {"204 Nothing"}, .open = true},

    {"GET", "/v1/arrays", "listArrays", "The named arrays", rd_handle_array_list,
     .answers = {"200 ArrayList"}},
    {"PUT", "/v1/arrays/{name}", "putArray", "Store an array or a whole scan under a name",
     rd_handle_array_put, &rd_array_put_params, RD_BODY_DATA,
     .answers = {"200 ArrayInfo", "201 ArrayInfo"}, .starts_work = true},
    {"GET", "/v1/arrays/{name}", "getArray", "A named array, or one slice of it",
     rd_handle_array_get, &rd_export_params, .answers = {"200 Array"}},
    {"DELETE", "/v1/arrays/{name}", "deleteArray", "Remove a named array", rd_handle_array_delete,
     .answers = {"204 Nothing"}},
    {"GET", "/v1/arrays/{name}/info", "describeArray",
     "An array's shape and metadata, and where it is", rd_handle_array_info,
     .answers = {"200 ArrayInfo"}},

    {"GET", "/v1/files", "listFiles", "A folder under --data-root, a page at a time",
     rd_handle_file_list, &rd_file_list_params, .answers = {"200 Document"}},

    {"GET", "/v1/jobs", "listJobs", "The jobs, the newest first", rd_handle_job_list,
     &rd_job_list_params, .answers = {"200 JobList"}},
    {"GET", "/v1/jobs/{id}", "getJob", "A job's state and progress", rd_handle_job_get,
     &rd_job_get_params, .answers = {"200 Job"}},
    {"DELETE", "/v1/jobs/{id}", "cancelJob", "Cancel a job, and with purge remove it",
     rd_handle_job_delete, &rd_job_delete_params, .answers = {"200 Job", "202 Job", "204 Nothing"}},
    {"POST", "/v1/jobs/{id}/stop", "stopJob", "End an iterative job early, and keep its iterate",
     rd_handle_job_stop, .answers = {"200 Job", "202 Job"}},
    {"GET", "/v1/jobs/{id}/result", "getJobResult", "The answer of a job that is done",
     rd_handle_job_result, &rd_export_params, .answers = {"200 Array"}},
    {"GET", "/v1/jobs/{id}/preview", "getJobPreview", "One slice of a job's work so far",
     rd_handle_job_preview, &rd_preview_params, .answers = {"200 Array", "204 Nothing"}},
    {"GET", "/v1/jobs/{id}/events", "getJobEvents", "A job's progress as server-sent events",
     rd_handle_job_events, .answers = {"200 Events"}},

    {"GET", "/v1/devices", "devices", "The OpenCL devices, with their limits and extensions",
     rd_handle_devices, .answers = {"200 Devices"}},
    {"GET", "/v1/debug/programs", "getPrograms", "The cache of built programs", rd_handle_programs,
     .answers = {"200 Programs"}},
    {"DELETE", "/v1/debug/programs", "clearPrograms", "Empty the cache of built programs",
     rd_handle_programs_clear, .answers = {"204 Nothing"}},
    {"GET", "/v1/debug/transfers", "getTransfers", "What has moved between host and devices",
     rd_handle_transfers, .answers = {"200 Transfers"}},
    {"DELETE", "/v1/debug/transfers", "resetTransfers", "Reset the counts of transfers",
     rd_handle_transfers_reset, .answers = {"204 Nothing"}},
    {"GET", "/v1/captures/{id}", "getCapture", "The kernel calls that a request made",
     rd_handle_record, .answers = {"200 Capture"}},
    {"DELETE", "/v1/captures/{id}", "deleteCapture", "Remove a capture", rd_handle_record_delete,
     .answers = {"204 Nothing"}},
    {"GET", "/v1/captures/{id}/{call}", "getCapturedCall",
     "One call, as a C program, a PyOpenCL script or JSON for radond replay", rd_handle_record,
     .answers = {"200 File"}},
    {"GET", "/v1/profiles/{id}", "getProfile",
     "The trace of a request with profile=true, for Perfetto", rd_handle_record,
     .answers = {"200 Document"}},
    {"POST", "/v1/kernels", "runKernel",
     "Build a kernel and run it on named arrays; needs --allow-kernel-upload", rd_handle_kernel,
     .body = RD_BODY_JSON, .answers = {"200 Document"}, .starts_work = true},
};

bool rd_route_at(size_t index, rd_route *route) {
    if (index < RD_COUNT(routes)) {
        *route = routes[index];
        return true;
    }
    const rd_operation *const *place = rd_operations;
    for (size_t i = RD_COUNT(routes); i < index && *place; i++)
        place++;
    const rd_operation *operation = *place;
    if (operation)
        *route = (rd_route){
            .method = operation->takes_data ? "POST" : "GET",
            .id = operation->name,
            .summary = operation->summary,
            .handle = rd_handle_compute,
            .body = operation->takes_data ? RD_BODY_DATA : RD_BODY_NONE,
            .answers = {operation->gives_array ? "200 Array" : "200 Document", "202 Job"},
            .any_query = true,
            .starts_work = true,
            .operation = operation};
    return operation;
}

rd_route_path rd_route_get_path(const rd_route *route) {
    rd_route_path path;
    snprintf(path.text, sizeof path.text, "%s%s", route->path ? "" : "/v1/",
             route->path ? route->path : route->id);
    return path;
}

enum { ARGUMENT_SIZE = sizeof((rd_exchange *)0)->argument[0] };

/* `argument` may be NULL. */
static bool matches(const rd_route *route, const char *path, char (*argument)[ARGUMENT_SIZE]) {
    const rd_route_path pattern = rd_route_get_path(route);
    const char *at = pattern.text;
    while (*at && *path) {
        if (*at != '{') {
            if (*at++ != *path++)
                return false;
            continue;
        }
        const size_t length = strcmp(at, "{file}") == 0 ? strlen(path) : strcspn(path, "/");
        if (argument)
            snprintf(*argument++, ARGUMENT_SIZE, "%.*s", (int)length, path);
        path += length;
        at += strcspn(at, "}") + 1;
    }
    return !*at && !*path;
}

rd_label rd_route_methods(const rd_exchange *exchange) {
    rd_label list = {""};
    rd_route route;
    for (size_t i = 0, used = 0; rd_route_at(i, &route); i++)
        if (matches(&route, exchange->path, NULL))
            used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%s%s",
                                     used ? ", " : "", route.method,
                                     strcmp(route.method, "GET") == 0 ? ", HEAD" : "");
    return list;
}

static rd_status refuse_path(const char *path, rd_error *err) {
    rd_route_path nearest = {""};
    size_t least = SIZE_MAX;
    rd_route route;
    for (size_t i = 0; rd_route_at(i, &route); i++) {
        const rd_route_path candidate = rd_route_get_path(&route);
        const size_t distance = rd_string_distance(path, candidate.text);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return rd_fail(err, RD_ENOTFOUND, NULL,
                   "there is no route %.100s; the nearest is %s, and /v1/openapi.json lists all",
                   path, nearest.text);
}

rd_status rd_route_match(rd_exchange *exchange, rd_error *err) {
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
    rd_route route;
    for (size_t i = 0; rd_route_at(i, &route); i++)
        if (strcmp(route.method, method) == 0 &&
            matches(&route, exchange->path, exchange->argument)) {
            exchange->route = route;
            return RD_OK;
        }
    const rd_label allowed = rd_route_methods(exchange);
    if (!*allowed.text)
        return refuse_path(exchange->path, err);
    exchange->error_status = MHD_HTTP_METHOD_NOT_ALLOWED;
    return rd_fail(err, RD_EINVALID, NULL, "%.100s takes %s, not %s", exchange->path, allowed.text,
                   exchange->method);
}
