#include "server/http/server.h"

#include "operators/base/file.h"
#include "server/http/access.h"
#include "server/http/metrics.h"
#include "server/http/peers.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_PEM_BYTES = 1 << 20,
    CONNECTION_BYTES = 256 << 10, /* holds the headers, and so a query with a long list of angles */
    SPARE_CONNECTIONS = 1024      /* beyond --max-connections: to be refused in words, or dropped */
};

static const rd_param params[] = {
    {RD_TEXT(rd_server_options, host), .fallback = "127.0.0.1",
     .help = "The address to listen on; any but this machine's own needs token_file or no_auth"},
    {RD_INT(rd_server_options, port), .fallback = "8750", RD_RANGE(0, 65535),
     .help = "The port to listen on; 0 picks a free one"},
    {RD_TEXT(rd_server_options, token_file), .automatic = "no token",
     .help = "A file with the token that clients send as 'Authorization: Bearer TOKEN'"},
    {RD_FLAG(rd_server_options, no_auth), .fallback = "false",
     .help = "Let in anyone who can reach the address"},
    {RD_TEXT(rd_server_options, tls_cert), .automatic = "plain HTTP",
     .help = "A PEM file with the certificate and its chain, to serve HTTPS"},
    {RD_TEXT(rd_server_options, tls_key), .automatic = "in the certificate's file",
     .help = "A PEM file with the certificate's private key"},
    {RD_TEXT(rd_server_options, allow_host), .automatic = "only localhost and this machine's name",
     .help = "Further names by which clients reach the service, separated by commas"},
    {RD_TEXT(rd_server_options, allow_origin), .automatic = "only the service's own page",
     .help = "Web origins, such as https://lab.example, whose pages may call the service"},
    {RD_BYTES(rd_server_options, max_body_size), .fallback = "1T",
     .help = "The largest request body"},
    {RD_INT(rd_server_options, max_form_parts), .fallback = "100000", RD_RANGE(1, 1e9),
     .help = "The most files and fields in one form"},
    {RD_INT(rd_server_options, max_connections), .fallback = "512", RD_RANGE(1, 1e6),
     .help = "The most requests in hand at once; idle connections make way beyond it"},
    {RD_DOUBLE(rd_server_options, client_timeout), .fallback = "60", RD_RANGE(0.1, 1e6),
     .unit = "s", .help = "How long a client may be silent, or take over its headers"},
    {RD_BYTES(rd_server_options, min_upload_rate), .fallback = "4K",
     .help = "Bytes a second below which an upload is dropped, after client_timeout"},
    {RD_FLAG(rd_server_options, quiet), .fallback = "false",
     .help = "Write no log line for each request"},
    {0}};

const rd_param_group rd_server_params = {"network and access", params, sizeof(rd_server_options)};

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static rd_status listen_on(rd_server *server, const struct addrinfo *address, rd_error *err) {
    const rd_server_options *options = &server->options;
    const int on = 1;
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    server->listener = fd;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, SOMAXCONN) ||
        getsockname(fd, (struct sockaddr *)&bound, &size)) {
        if (errno == EADDRINUSE)
            return rd_fail(err, RD_EBUSY, "port",
                           "port %d is in use; give another --port, or 0 for a free one",
                           options->port);
        return rd_fail_errno(err, "cannot listen on --host %s --port %d", options->host,
                             options->port);
    }
    char port[NI_MAXSERV] = "";
    getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    const bool bracketed = strchr(options->host, ':');
    return rd_string_printf(&server->url, err, "%s://%s%s%s:%s",
                            options->tls_cert ? "https" : "http", bracketed ? "[" : "",
                            options->host, bracketed ? "]" : "", port);
}

static rd_status take_port(rd_server *server, rd_error *err) {
    const rd_server_options *options = &server->options;
    char port[16];
    snprintf(port, sizeof port, "%d", options->port);
    struct addrinfo *found = NULL;
    const int code =
        getaddrinfo(options->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0)
        return rd_fail(err, RD_EINVALID, "host", "--host %s is not an address: %s", options->host,
                       gai_strerror(code));
    rd_status st = rd_access_new(options, is_loopback(found->ai_addr), &server->access, err);
    if (st == RD_OK)
        st = listen_on(server, found, err);
    freeaddrinfo(found);
    return st;
}

static rd_status read_certificate(rd_server *server, rd_error *err) {
    const rd_server_options *options = &server->options;
    if (!options->tls_cert)
        return options->tls_key ? rd_fail(err, RD_EINVALID, "tls_key", "--tls-key needs --tls-cert")
                                : RD_OK;
    if (rd_file_read(options->tls_cert, MAX_PEM_BYTES, &server->certificate, err))
        return rd_error_within(err, "--tls-cert");
    if (rd_file_read(options->tls_key ? options->tls_key : options->tls_cert, MAX_PEM_BYTES,
                     &server->key, err))
        return rd_error_within(err, "--tls-key");
    return RD_OK;
}

rd_status rd_server_open(const rd_server_options *options, rd_server **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_server *server = NULL;
    RD_CHECK(RD_ALLOC(server, 1, err));
    server->options = *options;
    server->listener = -1;
    RD_TRY(rd_random_hex(server->id_prefix, sizeof server->id_prefix, err));
    RD_TRY(rd_metrics_new(&server->metrics, err));
    RD_TRY(rd_peers_new(&server->options, &server->peers, err));
    RD_TRY(read_certificate(server, err));
    RD_TRY(take_port(server, err));
    *out = server;
    return RD_OK;
done:
    rd_server_close(server);
    return st;
}

/* %00 would cut a name or a value short without a word, so it becomes a character that is
 * refused. */
static size_t unescape(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    const size_t length = MHD_http_unescape(text);
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\0')
            text[i] = '?';
    return length;
}

rd_status rd_server_start(rd_server *server, const rd_service *service, rd_error *err) {
    const rd_server_options *options = &server->options;
    server->service = *service;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)rd_text_string(&server->certificate)},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)rd_text_string(&server->key)},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL}};
    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
            (options->tls_cert ? MHD_USE_TLS : 0),
        0, NULL, NULL, rd_exchange_step, server,
        MHD_OPTION_LISTEN_SOCKET, server->listener,
        MHD_OPTION_NOTIFY_COMPLETED, rd_exchange_end, server,
        MHD_OPTION_NOTIFY_CONNECTION, rd_peers_notify, server->peers,
        MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)options->max_connections + SPARE_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)ceil(options->client_timeout),
        MHD_OPTION_ARRAY, options->tls_cert ? tls : &tls[RD_COUNT(tls) - 1],
        MHD_OPTION_END);
    /* clang-format on */
    server->listener = -1;
    if (server->daemon)
        return RD_OK;
    if (options->tls_cert)
        return rd_fail(err, RD_EINVALID, "tls_cert",
                       "cannot serve HTTPS; --tls-cert and --tls-key must be a matching "
                       "certificate and unencrypted key, in PEM");
    return rd_fail_errno(err, "cannot start the HTTP server");
}

const char *rd_server_url(const rd_server *server) {
    return server->url;
}

void rd_server_tick(rd_server *server) {
    rd_peers_tick(server->peers);
}

size_t rd_server_drain(rd_server *server, bool cancel) {
    server->draining = true;
    server->cancelling = cancel;
    const size_t in_hand = rd_peers_count(server->peers, RD_PEER_SENDING) +
                           rd_peers_count(server->peers, RD_PEER_SERVED);
    const size_t streams = cancel ? 0 : server->streams; /* they end only when told to */
    return in_hand - RD_MIN(in_hand, streams);
}

void rd_server_close(rd_server *server) {
    if (!server)
        return;
    server->cancelling = true;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    if (server->listener >= 0)
        close(server->listener);
    rd_access_free(server->access);
    rd_peers_free(server->peers);
    rd_metrics_free(server->metrics);
    rd_text_free(&server->certificate);
    rd_text_free(&server->key);
    free(server->url);
    free(server);
}
