#include "server/http/log.h"

#include "operators/text/json.h"
#include "server/http/reply.h"

#include <math.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void add_client(cJSON *line, const rd_exchange *exchange) {
    const struct sockaddr *address =
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr;
    const socklen_t size =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    char text[NI_MAXHOST];
    if (getnameinfo(address, size, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0)
        cJSON_AddStringToObject(line, "client", text);
}

/* Neither the query nor a header goes in: either could hold a secret. */
static cJSON *describe(const rd_exchange *exchange, unsigned status, double seconds) {
    cJSON *line = cJSON_CreateObject();
    if (!line)
        return NULL;
    cJSON_AddItemToObject(line, "time", rd_time_json(rd_wall_time()));
    cJSON_AddStringToObject(line, "id", exchange->id);
    add_client(line, exchange);
    cJSON_AddStringToObject(line, "method", exchange->method);
    cJSON_AddStringToObject(line, "path", exchange->path);
    cJSON_AddNumberToObject(line, "status", status);
    cJSON_AddNumberToObject(line, "seconds", round(1e6 * seconds) / 1e6);
    cJSON_AddNumberToObject(line, "bytes_in", (double)exchange->bytes_in);
    cJSON_AddNumberToObject(line, "bytes_out", (double)exchange->bytes_out);
    if (*exchange->job)
        cJSON_AddStringToObject(line, "job", exchange->job);
    if (status >= MHD_HTTP_INTERNAL_SERVER_ERROR) {
        char detail[300];
        snprintf(detail, sizeof detail, "%.*s", (int)sizeof detail - 1, exchange->error.detail);
        cJSON_AddStringToObject(line, "error", detail);
    }
    return line;
}

/* Takes over the line. */
static bool write_line(cJSON *line) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    rd_text json = {.failed = !line};
    rd_text text = {0};
    if (line)
        rd_json_print(&json, line);
    rd_text_ascii(&text, rd_text_string(&json));
    rd_text_puts(&text, "\n");
    struct pollfd room = {.fd = fileno(stderr), .events = POLLOUT};
    pthread_mutex_lock(&lock);
    const bool written = !json.failed && !text.failed && poll(&room, 1, 0) > 0 &&
                         write(fileno(stderr), text.data, text.size) > 0;
    pthread_mutex_unlock(&lock);
    rd_text_free(&text);
    rd_text_free(&json);
    cJSON_Delete(line);
    return written;
}

bool rd_log_request(const rd_exchange *exchange, unsigned status, double seconds) {
    return write_line(describe(exchange, status, seconds));
}

void rd_log_job(const cJSON *description) {
    static const char *const members[] = {"operation", "state", "label", "input",
                                          "output",    "file",  "error"};
    cJSON *line = cJSON_CreateObject();
    cJSON_AddItemToObject(line, "time", rd_time_json(rd_wall_time()));
    cJSON_AddStringToObject(line, "job", rd_json_text(description, "id"));
    for (size_t i = 0; line && i < RD_COUNT(members); i++)
        cJSON_AddItemToObject(line, members[i],
                              cJSON_Duplicate(rd_json_get(description, members[i]), true));
    write_line(line);
}
