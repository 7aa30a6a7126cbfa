/* A request's way through the service: headers, body, handler, answer, log. */
#include "server/http/exchange.h"

#include "operators/base/clock.h"
#include "operators/schema/schema.h"
#include "server/http/access.h"
#include "server/http/body.h"
#include "server/http/metrics.h"
#include "server/http/peers.h"
#include "server/http/reply.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

/* No answer can be sent in the middle of a body, so after a fault the rest is let pass, up to this
 * much beyond --max-body-size. */
enum { DISCARD_BYTES = 256 << 20 };
#define LINGER_SECONDS 2.0

#define CONTENT_POLICY                                                                             \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "        \
    "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; "                   \
    "frame-ancestors 'none'"

bool rd_socket_is_closed(int socket) {
    struct pollfd hang_up = {.fd = socket, .events = POLLRDHUP};
    return poll(&hang_up, 1, 0) > 0;
}

static rd_status handle_preflight(rd_exchange *exchange, rd_error *err) {
    RD_CHECK(rd_reply_nothing(exchange, err));
    rd_reply_header(exchange, "Access-Control-Allow-Methods", "%s",
                    rd_route_methods(exchange).text);
    rd_reply_header(exchange, "Access-Control-Allow-Headers",
                    "Authorization, Content-Type, Idempotency-Key, If-Match, If-None-Match, Range");
    return RD_OK;
}

static rd_status read_parameters(rd_exchange *exchange, rd_error *err) {
    const rd_route *route = &exchange->route;
    RD_CHECK(rd_request_new(route->operation, &exchange->request, err));
    return route->any_query && !route->operation ? RD_OK : rd_body_read_query(exchange, err);
}

/* All that can be refused before the body comes. */
static rd_status begin(rd_exchange *exchange, rd_error *err) {
    const rd_route *route = &exchange->route;
    RD_CHECK(rd_access_check_site(exchange, err));
    if (strcmp(exchange->method, "OPTIONS") == 0 && rd_access_shared_origin(exchange))
        exchange->route = (rd_route){.method = "OPTIONS",
                                     .path = "*",
                                     .id = "preflight",
                                     .handle = handle_preflight,
                                     .open = true,
                                     .any_query = true};
    else
        RD_CHECK(rd_route_match(exchange, err));
    if (!route->open) {
        RD_CHECK(rd_access_check_client(exchange, err));
        RD_CHECK(rd_peer_admit(exchange->peer, err));
    }
    if (route->starts_work && exchange->server->draining)
        return rd_fail(err, RD_EBUSY, NULL, "the service is stopping; try again when it is back");
    RD_CHECK(read_parameters(exchange, err));
    const bool takes_body = route->body != RD_BODY_NONE && rd_body_is_expected(exchange);
    return takes_body ? rd_body_begin(exchange, err) : RD_OK;
}

static rd_status handle(rd_exchange *exchange, rd_error *err) {
    if (exchange->body)
        RD_CHECK(rd_body_finish(exchange->body, err));
    if (!exchange->route.any_query)
        RD_CHECK(rd_settings_check_names(&exchange->request->settings,
                                         (const rd_param_group *[]){exchange->route.query, NULL},
                                         err));
    return exchange->route.handle(exchange, err);
}

static void add_common_headers(rd_exchange *exchange) {
    rd_reply_header(exchange, "X-Request-Id", "%s", exchange->id);
    rd_reply_header(exchange, "Server-Timing", "%s%stotal;dur=%.3f", exchange->timing,
                    *exchange->timing ? ", " : "", 1e3 * (rd_now() - exchange->began));
    rd_reply_header(exchange, "Content-Security-Policy", CONTENT_POLICY);
    rd_reply_header(exchange, "X-Content-Type-Options", "nosniff");
    rd_reply_header(exchange, "Cache-Control", "no-store");
    const char *origin = rd_access_shared_origin(exchange);
    if (origin) {
        rd_reply_header(exchange, "Access-Control-Allow-Origin", "%s", origin);
        rd_reply_header(exchange, "Access-Control-Expose-Headers", "*");
    }
}

static void drop_inputs(rd_exchange *exchange) {
    rd_body_free(exchange->body);
    rd_request_free(exchange->request);
    exchange->body = NULL;
    exchange->request = NULL;
}

static enum MHD_Result answer(rd_exchange *exchange) {
    rd_error err;
    drop_inputs(exchange);
    /* A handler that fails may have answered already, to put headers on its problem. */
    if (exchange->error.status != RD_OK && exchange->status < MHD_HTTP_BAD_REQUEST &&
        rd_reply_problem(exchange, &err) != RD_OK)
        return MHD_NO;
    add_common_headers(exchange);
    return MHD_queue_response(exchange->connection, exchange->status, exchange->response);
}

/* Callees may write to their rd_error and still succeed, so only a failure is kept. */
static void note(rd_exchange *exchange, rd_status st, const rd_error *err) {
    if (st == RD_OK)
        return;
    exchange->error = *err;
    exchange->error.status = st;
}

static rd_exchange *open_exchange(rd_server *server, struct MHD_Connection *connection,
                                  const char *method, const char *path) {
    rd_peer *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    rd_exchange *exchange = peer ? calloc(1, sizeof *exchange) : NULL;
    if (!exchange)
        return NULL;
    exchange->server = server;
    exchange->connection = connection;
    exchange->peer = peer;
    exchange->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    exchange->began = rd_now();
    snprintf(exchange->id, sizeof exchange->id, "%s-%lu", server->id_prefix, ++server->requests);
    snprintf(exchange->method, sizeof exchange->method, "%s", method);
    snprintf(exchange->path, sizeof exchange->path, "%s", path);
    return exchange;
}

static enum MHD_Result take_body(rd_exchange *exchange, const char *bytes, size_t size) {
    rd_error err;
    exchange->bytes_in += size;
    rd_peer_received(exchange->peer, size);
    if (exchange->body)
        note(exchange, rd_body_feed(exchange->body, bytes, size, &err), &err);
    if (exchange->error.status != RD_OK)
        drop_inputs(exchange);
    const bool endless =
        exchange->bytes_in > exchange->server->options.max_body_size + DISCARD_BYTES;
    return endless ? MHD_NO : MHD_YES;
}

enum MHD_Result rd_exchange_step(void *server, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *bytes,
                                 size_t *size, void **state) {
    (void)version;
    rd_exchange *exchange = *state;
    rd_error err;
    if (!exchange) {
        if (!(*state = exchange = open_exchange(server, connection, method, path)))
            return MHD_NO;
        note(exchange, begin(exchange, &err), &err);
        exchange->body_left_unread = exchange->error.status && rd_body_is_expected(exchange);
        return exchange->body_left_unread ? answer(exchange) : MHD_YES;
    }
    if (*size > 0) {
        const size_t taken = *size;
        *size = 0;
        return take_body(exchange, bytes, taken);
    }
    if (exchange->error.status == RD_OK) {
        rd_peer_enter(exchange->peer, exchange->route.open ? RD_PEER_IDLE : RD_PEER_SERVED);
        note(exchange, handle(exchange, &err), &err);
    }
    return answer(exchange);
}

/* Closing on unread bytes resets the connection, and a client that is still sending would never
 * see the refusal. */
static void linger(int socket) {
    char bytes[65536];
    struct pollfd readable = {.fd = socket, .events = POLLIN};
    const double deadline = rd_now() + LINGER_SECONDS;
    while (rd_now() < deadline && poll(&readable, 1, (int)(1e3 * LINGER_SECONDS)) > 0)
        if (recv(socket, bytes, sizeof bytes, 0) <= 0)
            return;
}

void rd_exchange_end(void *server, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode reason) {
    (void)server, (void)connection;
    rd_exchange *exchange = *state;
    if (!exchange)
        return;
    drop_inputs(exchange);
    rd_metrics_record(exchange, reason == MHD_REQUEST_TERMINATED_COMPLETED_OK);
    rd_peer_enter(exchange->peer, RD_PEER_IDLE);
    if (exchange->body_left_unread)
        linger(exchange->socket);
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    free(exchange);
    *state = NULL;
}
