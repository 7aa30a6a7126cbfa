/* One request and its answer, as the files of this folder share them. */
#pragma once

#include "server/http/routes.h"
#include "server/http/server.h"

#include <microhttpd.h>
#include <stdint.h>

typedef struct rd_access rd_access;
typedef struct rd_metrics rd_metrics;
typedef struct rd_peers rd_peers;
typedef struct rd_peer rd_peer;
typedef struct rd_body rd_body;

struct rd_server {
    rd_server_options options;
    rd_service service;
    rd_access *access;
    rd_metrics *metrics;
    rd_peers *peers;
    struct MHD_Daemon *daemon;
    int listener; /* until the daemon takes it over */
    rd_text certificate, key;
    char *url;
    char id_prefix[9];
    atomic_ulong requests;
    atomic_size_t streams; /* of events */
    atomic_bool draining, cancelling;
};

struct rd_exchange {
    rd_server *server;
    struct MHD_Connection *connection;
    rd_peer *peer;
    int socket;
    char id[32], method[16], path[512];
    double began;
    uint64_t bytes_in, bytes_out;

    rd_route route;        /* all zero until one is found */
    char argument[2][192]; /* the values of the path's {names} */
    rd_request *request;   /* the query, with the body or the form */
    rd_body *body;         /* while the body comes in */
    rd_error error;        /* the first fault, which is answered when the body has passed */
    unsigned error_status; /* where the error's kind does not imply the HTTP status */
    bool body_left_unread;

    struct MHD_Response *response;
    unsigned status;
    char tag[64];                                       /* the answer's ETag, or empty */
    char timing[sizeof((rd_result *)0)->server_timing]; /* the phases for Server-Timing, without the
                                                           total */
    char job[32];                                       /* for the log */
};

static inline const char *rd_header(const rd_exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static inline const rd_service *rd_service_of(const rd_exchange *exchange) {
    return &exchange->server->service;
}

/* Reads the route's own parameters. */
static inline rd_status rd_read_query(const rd_exchange *exchange, void *options, rd_error *err) {
    return rd_params_read(exchange->route.query, &exchange->request->settings, options, err);
}

/* exchange.c: libmicrohttpd's callbacks. */
enum MHD_Result rd_exchange_step(void *server, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *bytes,
                                 size_t *size, void **state);
void rd_exchange_end(void *server, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode reason);
/* Whether the client has hung up. */
bool rd_socket_is_closed(int socket);
