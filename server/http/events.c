/* A job as server-sent events: "iteration" for each one, "progress" when the job's description has
 * changed, and at the end one that is named after the final state. */
#include "operators/base/clock.h"
#include "operators/text/json.h"
#include "server/http/reply.h"

#include <string.h>

enum { BLOCK_BYTES = 32 << 10 };
#define POLL_SECONDS 0.05
#define HEARTBEAT_SECONDS 5.0

typedef struct {
    rd_server *server;
    int socket;
    rd_job *job;
    size_t cursor;
    rd_text pending;
    size_t sent;
    double progress, spoke_at;
    rd_job_state state;
    bool ended;
} stream;

/* Takes over the data. */
static void add_event(stream *s, const char *name, cJSON *data) {
    rd_text_printf(&s->pending, "event: %s\ndata: ", name);
    if (data)
        rd_json_print(&s->pending, data);
    rd_text_puts(&s->pending, "\n\n");
    s->pending.failed |= !data;
    cJSON_Delete(data);
}

static void add_iterations(stream *s, double progress) {
    cJSON *iterations = rd_job_iterations(s->job, &s->cursor);
    const cJSON *next = NULL;
    cJSON_ArrayForEach (next, iterations) {
        cJSON *data = cJSON_CreateObject();
        cJSON_AddStringToObject(data, "state", rd_job_state_names[RD_JOB_RUNNING]);
        cJSON_AddNumberToObject(data, "progress", progress);
        cJSON_AddNumberToObject(data, "iteration",
                                cJSON_GetNumberValue(cJSON_GetArrayItem(next, 0)));
        cJSON_AddNumberToObject(data, "residual",
                                cJSON_GetNumberValue(cJSON_GetArrayItem(next, 1)));
        cJSON_AddNumberToObject(data, "objective",
                                cJSON_GetNumberValue(cJSON_GetArrayItem(next, 2)));
        add_event(s, "iteration", data);
    }
    cJSON_Delete(iterations);
}

static void gather(stream *s) {
    const bool ended = rd_job_wait(s->job, s->spoke_at > 0 ? POLL_SECONDS : 0);
    const rd_job_state state = rd_job_get_state(s->job);
    cJSON *description = rd_job_describe(s->job);
    const double progress = rd_record_number(description, "progress");
    add_iterations(s, progress);
    if (ended || state != s->state || progress != s->progress)
        add_event(s, ended ? rd_job_state_names[state] : "progress", description);
    else
        cJSON_Delete(description);
    if (s->pending.size == 0 && rd_now() - s->spoke_at > HEARTBEAT_SECONDS)
        rd_text_puts(&s->pending, ": alive\n\n");
    s->ended = ended;
    s->state = state;
    s->progress = progress;
}

/* It blocks, for libmicrohttpd would spin on a reader that has nothing. */
static ssize_t read_events(void *context, uint64_t position, char *bytes, size_t room) {
    (void)position;
    stream *s = context;
    while (s->sent == s->pending.size && !s->pending.failed) {
        if (s->ended || s->server->cancelling || rd_socket_is_closed(s->socket))
            return MHD_CONTENT_READER_END_OF_STREAM;
        s->sent = s->pending.size = 0;
        gather(s);
    }
    if (s->pending.failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    const size_t size = RD_MIN(room, s->pending.size - s->sent);
    memcpy(bytes, s->pending.data + s->sent, size);
    s->sent += size;
    s->spoke_at = rd_now();
    return (ssize_t)size;
}

static void free_stream(void *context) {
    stream *s = context;
    s->server->streams--;
    rd_job_release(s->job);
    rd_text_free(&s->pending);
    free(s);
}

rd_status rd_handle_job_events(rd_exchange *exchange, rd_error *err) {
    stream *s = NULL;
    RD_CHECK(RD_ALLOC(s, 1, err));
    *s = (stream){.server = exchange->server, .socket = exchange->socket, .progress = -1};
    s->server->streams++;
    if (rd_jobs_find(rd_service_of(exchange)->jobs, exchange->argument[0], &s->job, err)) {
        free_stream(s);
        return rd_error_status(err);
    }
    struct MHD_Response *response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES,
                                                                      read_events, s, free_stream);
    if (!response)
        free_stream(s);
    RD_CHECK(rd_reply(exchange, MHD_HTTP_OK, response, "text/event-stream", err));
    rd_reply_header(exchange, "X-Accel-Buffering", "no"); /* or nginx holds the events back */
    /* The time between heartbeats must not count as a silent client. */
    MHD_set_connection_option(
        exchange->connection, MHD_CONNECTION_OPTION_TIMEOUT,
        (unsigned)(exchange->server->options.client_timeout + 2 * HEARTBEAT_SECONDS));
    return RD_OK;
}
