#include "server/http/access.h"

#include "operators/base/file.h"
#include "operators/base/hash.h"
#include "server/http/owner.h"
#include "server/http/reply.h"

#include <arpa/inet.h>
#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SPACES " \t\r\n"
enum { MAX_TOKEN_BYTES = 4096, SESSION_SECONDS = 7 * 24 * 3600 };

struct rd_access {
    const rd_server_options *options;
    bool loopback;
    char machine[256];
    rd_digest token; /* the token itself is not kept */
};

typedef struct {
    char text[24 + 2 * SHA256_DIGEST_SIZE];
} session;

static rd_digest digest_of(const char *text) {
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_string(&hash, text);
    return rd_hash_finish(&hash);
}

/* The time that this takes says nothing about the secret. */
static bool is_same(const char *text, const rd_digest *secret) {
    return memeql_sec(digest_of(text).hex, secret->hex, sizeof secret->hex);
}

static rd_status read_token(const char *path, rd_digest *digest, rd_error *err) {
    rd_text file = {0};
    rd_status st = rd_file_read(path, MAX_TOKEN_BYTES, &file, err);
    char *token = file.data ? file.data + strspn(file.data, SPACES) : NULL;
    char *end = token ? token + strcspn(token, SPACES) : NULL;
    if (st == RD_OK && (end == token || end[strspn(end, SPACES)]))
        st = rd_fail(err, RD_EINVALID, "token_file", "%s must hold one word, the token", path);
    if (st == RD_OK) {
        *end = '\0';
        *digest = digest_of(token);
    }
    rd_text_free(&file);
    return st == RD_OK ? st : rd_error_within(err, "--token-file");
}

rd_status rd_access_new(const rd_server_options *options, bool loopback, rd_access **out,
                        rd_error *err) {
    if (options->token_file && options->no_auth)
        return rd_fail(err, RD_EINVALID, "no_auth", "give --token-file or --no-auth, not both");
    if (!loopback && !options->token_file && !options->no_auth)
        return rd_fail(err, RD_EFORBIDDEN, "host",
                       "other machines can reach --host %s; give --token-file FILE, or --no-auth "
                       "to let anyone in",
                       options->host);
    rd_access access = {.options = options, .loopback = loopback};
    gethostname(access.machine, sizeof access.machine - 1);
    if (options->token_file)
        RD_CHECK(read_token(options->token_file, &access.token, err));
    RD_CHECK(RD_ALLOC(*out, 1, err));
    **out = access;
    return RD_OK;
}

void rd_access_free(rd_access *access) {
    free(access);
}

/* `list` is separated by commas, and may be NULL. */
static bool is_listed(const char *list, const char *word) {
    for (size_t length = 0; list && *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        if (length == strlen(word) && strncasecmp(list, word, length) == 0)
            return true;
    }
    return false;
}

/* DNS rebinding needs a name, so a service on the network accepts any bare address: behind NAT it
 * cannot know its own. */
static bool is_our_host(const rd_access *access, const char *host) {
    char name[256];
    const bool bracketed = *host == '[';
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + bracketed, bracketed ? "]" : ":"),
             host + bracketed);
    struct in_addr v4;
    struct in6_addr v6;
    if (is_listed(access->options->allow_host, name))
        return true;
    if (inet_pton(AF_INET, name, &v4) == 1)
        return !access->loopback || ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, name, &v6) == 1)
        return !access->loopback || IN6_IS_ADDR_LOOPBACK(&v6);
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, access->options->host) == 0 ||
           strcasecmp(name, access->machine) == 0;
}

const char *rd_access_shared_origin(const rd_exchange *exchange) {
    const char *origin = rd_header(exchange, "Origin");
    return origin && is_listed(exchange->server->options.allow_origin, origin) ? origin : NULL;
}

rd_status rd_access_check_site(const rd_exchange *exchange, rd_error *err) {
    const char *host = rd_header(exchange, "Host");
    if (host && !is_our_host(exchange->server->access, host))
        return rd_fail(err, RD_EFORBIDDEN, NULL,
                       "the Host '%.100s' is not this service's; if it is, add it to --allow-host",
                       host);
    const char *origin = rd_header(exchange, "Origin");
    const char *site = origin ? strstr(origin, "://") : NULL;
    if (!origin || (host && site && strcasecmp(site + 3, host) == 0) ||
        rd_access_shared_origin(exchange))
        return RD_OK;
    return rd_fail(err, RD_EFORBIDDEN, NULL,
                   "pages of the Origin '%.100s' may not use this service; if they should, add it "
                   "to --allow-origin",
                   origin);
}

/* "<end of validity>.<signature>": it needs no state, so it outlasts a restart, but not a new
 * token. */
static session make_session(const rd_access *access, long long expires) {
    session made = {""};
    const size_t length = (size_t)snprintf(made.text, sizeof made.text, "%lld.", expires);
    struct hmac_sha256_ctx context;
    uint8_t signature[SHA256_DIGEST_SIZE];
    hmac_sha256_set_key(&context, sizeof access->token.hex, (const uint8_t *)access->token.hex);
    hmac_sha256_update(&context, length, (const uint8_t *)made.text);
    hmac_sha256_digest(&context, sizeof signature, signature);
    base16_encode_update(made.text + length, sizeof signature, signature);
    return made;
}

/* Browsers share cookies between a host's ports, so each service has a name of its own. */
static rd_label cookie_name(const rd_server *server) {
    rd_label name;
    snprintf(name.text, sizeof name.text, "radond_%s", strrchr(server->url, ':') + 1);
    return name;
}

static bool has_session(const rd_exchange *exchange) {
    const char *cookie = MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND,
                                                     cookie_name(exchange->server).text);
    const long long expires = cookie ? strtoll(cookie, NULL, 10) : 0;
    if (!cookie || (double)expires < rd_wall_time())
        return false;
    const rd_digest expected = digest_of(make_session(exchange->server->access, expires).text);
    return is_same(cookie, &expected);
}

static bool is_authenticated(const rd_exchange *exchange) {
    static const char scheme[] = "Bearer ";
    const char *credentials = rd_header(exchange, "Authorization");
    uid_t owner = 0;
    if (!exchange->server->options.token_file)
        return exchange->server->options.no_auth ||
               (rd_socket_peer_owner(exchange->socket, &owner) &&
                (owner == 0 || owner == geteuid()));
    if (credentials && strncasecmp(credentials, scheme, strlen(scheme)) == 0)
        return is_same(credentials + strlen(scheme), &exchange->server->access->token);
    return has_session(exchange);
}

rd_status rd_access_check_client(rd_exchange *exchange, rd_error *err) {
    /* Another site's <img> or link sends no Origin, but the browser owns up to it here. */
    const char *site = rd_header(exchange, "Sec-Fetch-Site");
    if (site && is_listed("cross-site,same-site", site) && !rd_access_shared_origin(exchange))
        return rd_fail(err, RD_EFORBIDDEN, NULL,
                       "a page of another site made this request; open the address yourself, or "
                       "see --allow-origin");
    if (is_authenticated(exchange))
        return RD_OK;
    if (!exchange->server->options.token_file)
        return rd_fail(err, RD_EFORBIDDEN, NULL,
                       "this service is another account's; to let others in, start it with "
                       "--token-file FILE or --no-auth");
    exchange->error_status = MHD_HTTP_UNAUTHORIZED;
    return rd_fail(err, RD_EFORBIDDEN, NULL,
                   "the token is missing or wrong; send 'Authorization: Bearer TOKEN' with the "
                   "contents of the service's --token-file");
}

rd_status rd_handle_login_state(rd_exchange *exchange, rd_error *err) {
    cJSON *state = cJSON_CreateObject();
    cJSON_AddBoolToObject(state, "required", exchange->server->options.token_file != NULL);
    cJSON_AddBoolToObject(state, "authenticated", is_authenticated(exchange));
    return rd_reply_json(exchange, MHD_HTTP_OK, state, err);
}

static void set_cookie(rd_exchange *exchange, const char *value, int seconds) {
    rd_reply_header(exchange, "Set-Cookie",
                    "%s=%s; Max-Age=%d; Path=/; HttpOnly; SameSite=Strict%s",
                    cookie_name(exchange->server).text, value, seconds,
                    exchange->server->options.tls_cert ? "; Secure" : "");
}

rd_status rd_handle_login(rd_exchange *exchange, rd_error *err) {
    RD_CHECK(rd_handle_login_state(exchange, err));
    const long long expires = (long long)rd_wall_time() + SESSION_SECONDS;
    /* Only the token earns a session, or a session could renew itself for ever. */
    if (exchange->server->options.token_file && !has_session(exchange))
        set_cookie(exchange, make_session(exchange->server->access, expires).text, SESSION_SECONDS);
    return RD_OK;
}

rd_status rd_handle_logout(rd_exchange *exchange, rd_error *err) {
    RD_CHECK(rd_reply_nothing(exchange, err));
    set_cookie(exchange, "", 0);
    return RD_OK;
}
