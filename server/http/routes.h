/* The one table of routes, from which requests are matched and the OpenAPI document is made. */
#pragma once

#include "operators/operations/computation.h"

typedef struct rd_exchange rd_exchange;
/* Sets the exchange's answer through reply.h, or fails. */
typedef rd_status rd_handler(rd_exchange *exchange, rd_error *err);

typedef enum {
    RD_BODY_NONE,
    RD_BODY_DATA, /* a file, a form or JSON */
    RD_BODY_JSON
} rd_body_kind;

typedef struct {
    const char *method;
    const char *path; /* a {name} stands for one segment, and a last {file} for all that is left */
    const char *id, *summary;
    rd_handler *handle;
    const rd_param_group *query; /* or NULL */
    rd_body_kind body;
    bool open;                     /* needs no token */
    bool any_query;                /* the handler checks the names, or has no use for them */
    bool starts_work;              /* refused while the service drains */
    const char *answers[3];        /* "STATUS NAME" of a response in openapi.json */
    const rd_operation *operation; /* then `path` is NULL, and stands for /v1/NAME */
} rd_route;

typedef struct {
    char text[64];
} rd_route_path;

/* False past the end. */
bool rd_route_at(size_t index, rd_route *route);
rd_route_path rd_route_get_path(const rd_route *route);
/* Sets the exchange's route and arguments; refuses a path or a method that no route has. */
rd_status rd_route_match(rd_exchange *exchange, rd_error *err);
/* The methods of the exchange's path, as an Allow header lists them. */
rd_label rd_route_methods(const rd_exchange *exchange);

/* The handlers, by file. */
rd_handler rd_handle_compute;
rd_handler rd_handle_page, rd_handle_health, rd_handle_methods, rd_handle_openapi;
rd_handler rd_handle_metrics;
rd_handler rd_handle_file_list;
rd_handler rd_handle_login_state, rd_handle_login, rd_handle_logout;
rd_handler rd_handle_array_list, rd_handle_array_put, rd_handle_array_get, rd_handle_array_info,
    rd_handle_array_delete;
rd_handler rd_handle_job_list, rd_handle_job_get, rd_handle_job_delete, rd_handle_job_stop,
    rd_handle_job_result, rd_handle_job_preview;
rd_handler rd_handle_job_events;
rd_handler rd_handle_devices, rd_handle_programs, rd_handle_programs_clear, rd_handle_transfers,
    rd_handle_transfers_reset, rd_handle_record, rd_handle_record_delete, rd_handle_kernel;

/* jobs.c: answers 202, or with the earlier job of the same Idempotency-Key. */
rd_handler rd_handle_job_submit;

extern const rd_param_group rd_array_put_params, rd_job_delete_params, rd_job_list_params,
    rd_job_get_params, rd_file_list_params;
