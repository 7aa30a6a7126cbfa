#include "server/http/body.h"

#include "operators/base/file.h"
#include "server/http/form.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MEMORY_BYTES = 16 << 20 }; /* of one request's parts together */

typedef struct {
    char *field;     /* NULL between parts */
    char *file_name; /* NULL for a parameter */
    rd_text bytes;
    char *path; /* once it has gone to disk */
    int fd;
    uint64_t size;
} part;

struct rd_body {
    rd_exchange *exchange;
    bool is_form;
    rd_form form;
    part part;
    size_t parts, memory_left;
    uint64_t received;
};

typedef struct {
    rd_request *request;
    rd_error *err;
    rd_status status;
} query_reader;

static enum MHD_Result read_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value) {
    (void)kind;
    query_reader *reader = context;
    if (*name) /* a bare name switches a flag on */
        reader->status = rd_request_set(reader->request, name, value ? value : "true", reader->err);
    return reader->status == RD_OK ? MHD_YES : MHD_NO;
}

rd_status rd_body_read_query(rd_exchange *exchange, rd_error *err) {
    query_reader reader = {exchange->request, err, RD_OK};
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, read_argument, &reader);
    return reader.status;
}

static uint64_t stated_length(const rd_exchange *exchange) {
    const char *length = rd_header(exchange, "Content-Length");
    return length ? strtoull(length, NULL, 10) : 0;
}

bool rd_body_is_expected(const rd_exchange *exchange) {
    return stated_length(exchange) > 0 || rd_header(exchange, "Transfer-Encoding");
}

static void clear_part(part *p) {
    if (p->path) {
        close(p->fd);
        unlink(p->path);
    }
    free(p->path);
    free(p->field);
    free(p->file_name);
    rd_text_free(&p->bytes);
    *p = (part){0};
}

static rd_status begin_part(rd_body *body, const char *field, const char *file_name,
                            rd_error *err) {
    const int limit = body->exchange->server->options.max_form_parts;
    if (++body->parts > (size_t)limit)
        return rd_fail(err, RD_ETOOBIG, NULL,
                       "the form has more than %d parts, the limit of --max-form-parts", limit);
    RD_CHECK(rd_string_printf(&body->part.field, err, "%s", field));
    return file_name ? rd_string_printf(&body->part.file_name, err, "%s", file_name) : RD_OK;
}

static rd_status move_to_disk(rd_body *body, rd_error *err) {
    part *p = &body->part;
    char *prefix = NULL;
    RD_CHECK(rd_string_printf(&prefix, err, "%s/upload",
                              rd_service_of(body->exchange)->engine->options.scratch_dir));
    rd_status st = rd_file_temporary(prefix, &p->path, &p->fd, err);
    free(prefix);
    if (st == RD_OK)
        st = rd_file_pwrite(p->fd, p->bytes.data, p->bytes.size, 0, err);
    rd_text_free(&p->bytes);
    return st;
}

static rd_status append(void *context, const char *bytes, size_t size, rd_error *err) {
    rd_body *body = context;
    part *p = &body->part;
    const uint64_t offset = p->size;
    p->size += size;
    /* Files leave half of the memory to the parameters, which cannot go to disk. */
    const size_t kept_back = p->file_name && body->is_form ? MEMORY_BYTES / 2 : 0;
    if (!p->path && p->size + kept_back <= body->memory_left) {
        rd_text_append(&p->bytes, bytes, size);
        return rd_text_check(&p->bytes, err);
    }
    if (!p->file_name)
        return rd_fail(err, RD_ETOOBIG, p->field,
                       "the value of %.60s is too long; send it as a file", p->field);
    if ((!p->path && move_to_disk(body, err)) || rd_file_pwrite(p->fd, bytes, size, offset, err))
        return rd_error_within(err, "cannot keep the upload");
    return RD_OK;
}

static rd_status hand_over(rd_body *body, rd_error *err) {
    rd_request *request = body->exchange->request;
    part *p = &body->part;
    body->memory_left -= p->bytes.size;
    if (!p->file_name) {
        if (strlen(rd_text_string(&p->bytes)) != p->size)
            return rd_fail(err, RD_ESYNTAX, p->field, "the value of %.60s is not text", p->field);
        return rd_request_set(request, p->field, rd_text_string(&p->bytes), err);
    }
    /* An empty body, or a browser's file field with no file chosen. */
    if (p->size == 0 && (!body->is_form || !*p->file_name))
        return RD_OK;
    const rd_source source = {.name = *p->file_name ? p->file_name : p->field,
                              .path = p->path,
                              .bytes = p->bytes.data,
                              .size = p->size};
    p->bytes = (rd_text){0};
    RD_CHECK(rd_request_add(request, p->field, &source, p->path != NULL, err));
    if (p->path)
        close(p->fd);
    free(p->path);
    p->path = NULL;
    return RD_OK;
}

static rd_status end_part(rd_body *body, rd_error *err) {
    const rd_status st = body->part.field ? hand_over(body, err) : RD_OK;
    clear_part(&body->part);
    return st;
}

static rd_status next_part(void *body, const char *field, const char *file_name, rd_error *err) {
    RD_CHECK(end_part(body, err));
    return begin_part(body, field, !file_name && rd_request_is_file_role(field) ? field : file_name,
                      err);
}

static rd_status check_size(const rd_exchange *exchange, uint64_t bytes, rd_error *err) {
    const size_t limit = exchange->server->options.max_body_size;
    if (bytes <= limit)
        return RD_OK;
    return rd_fail(err, RD_ETOOBIG, NULL,
                   "the body is larger than %s, the limit of --max-body-size; raise it, or name "
                   "the file under --data-root",
                   rd_bytes_text((double)limit).text);
}

rd_status rd_body_begin(rd_exchange *exchange, rd_error *err) {
    const uint64_t length = stated_length(exchange);
    RD_CHECK(check_size(exchange, length, err));
    const char *encoding = rd_header(exchange, "Content-Encoding");
    if (encoding && strcasecmp(encoding, "identity") != 0)
        return rd_fail(err, RD_EFORMAT, NULL, "send the body without Content-Encoding");
    RD_CHECK(RD_ALLOC(exchange->body, 1, err));
    rd_body *body = exchange->body;
    *body = (rd_body){.exchange = exchange, .memory_left = MEMORY_BYTES};
    static const char form_type[] = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
    const char *type = rd_header(exchange, "Content-Type");
    if (type && strncasecmp(type, form_type, strlen(form_type)) == 0) {
        body->is_form = true;
        body->form = (rd_form){body, next_part, .take = append};
        return rd_form_open(&body->form, type, err);
    }
    if (length > MEMORY_BYTES)
        body->memory_left = 0;
    else
        rd_text_reserve(&body->part.bytes, length);
    return begin_part(body, RD_ROLE_BODY, "the body", err);
}

rd_status rd_body_feed(rd_body *body, const char *bytes, size_t size, rd_error *err) {
    body->received += size;
    RD_CHECK(check_size(body->exchange, body->received, err));
    return body->is_form ? rd_form_feed(&body->form, bytes, size, err)
                         : append(body, bytes, size, err);
}

rd_status rd_body_finish(rd_body *body, rd_error *err) {
    if (body->is_form)
        RD_CHECK(rd_form_finish(&body->form, err));
    return end_part(body, err);
}

void rd_body_free(rd_body *body) {
    if (!body)
        return;
    rd_form_close(&body->form);
    clear_part(&body->part);
    free(body);
}
