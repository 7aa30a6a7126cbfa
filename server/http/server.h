/* The HTTP service: a thread for each connection, over one table of routes. */
#pragma once

#include "server/jobs/jobs.h"
#include "server/sandbox/upload.h"

typedef struct rd_server rd_server;

typedef struct {
    const char *host, *token_file, *tls_cert, *tls_key, *allow_host, *allow_origin;
    int port, no_auth, max_connections, max_form_parts, quiet;
    size_t max_body_size, min_upload_rate;
    double client_timeout;
} rd_server_options;

extern const rd_param_group rd_server_params;

/* What the routes work with. All of it outlives the server. */
typedef struct {
    const rd_engine *engine;
    rd_store *store;
    rd_directory *directory;
    rd_runner *runner;
    rd_jobs *jobs;
    rd_records *records;
    rd_upload_options kernel_upload;
} rd_service;

/* Checks the settings and takes the port, so that a mistake shows before any work is started. */
rd_status rd_server_open(const rd_server_options *options, rd_server **out, rd_error *err);
rd_status rd_server_start(rd_server *server, const rd_service *service, rd_error *err);
const char *rd_server_url(const rd_server *server);
/* Drops clients that are too slow. Call it a few times a second. */
void rd_server_tick(rd_server *server);
/* Refuses new work from now on, and with `cancel` ends the work in hand. Gives the number of
 * requests that are still being computed or answered. */
size_t rd_server_drain(rd_server *server, bool cancel);
void rd_server_close(rd_server *server);

/* The OpenAPI document; it needs no server. NULL when memory runs out. */
cJSON *rd_openapi_document(void);
