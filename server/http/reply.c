#include "server/http/reply.h"

#include "operators/operations/problem.h"
#include "operators/text/json.h"
#include "operators/text/unicode.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Longer texts stay out of Radond-Info, for proxies refuse large headers. */
enum { LONGEST_INFO_TEXT = 200 };

rd_status rd_reply(rd_exchange *exchange, unsigned status, struct MHD_Response *response,
                   const char *media_type, rd_error *err) {
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    exchange->response = response;
    exchange->status = status;
    if (!response)
        return rd_fail_memory(err);
    if (media_type)
        rd_reply_header(exchange, "Content-Type", "%s", media_type);
    return RD_OK;
}

/* `range` has the first byte that is sent, their number, and that of the whole. */
static rd_status reply_range(rd_exchange *exchange, unsigned status, struct MHD_Response *response,
                             const uint64_t range[3], const char *media_type, rd_error *err) {
    exchange->bytes_out = range[1];
    RD_CHECK(rd_reply(exchange, status, response, media_type, err));
    if (status == MHD_HTTP_PARTIAL_CONTENT)
        rd_reply_header(exchange, "Content-Range", "bytes %ju-%ju/%ju", (uintmax_t)range[0],
                        (uintmax_t)(range[0] + range[1] - 1), (uintmax_t)range[2]);
    if (status == MHD_HTTP_RANGE_NOT_SATISFIABLE)
        rd_reply_header(exchange, "Content-Range", "bytes */%ju", (uintmax_t)range[2]);
    if (*exchange->tag && status < MHD_HTTP_BAD_REQUEST) {
        rd_reply_header(exchange, "ETag", "%s", exchange->tag);
        rd_reply_header(exchange, "Accept-Ranges", "bytes");
    }
    return RD_OK;
}

static unsigned choose_range(const rd_exchange *exchange, unsigned status, uint64_t range[3]) {
    status = status == MHD_HTTP_OK ? rd_entity_range(exchange, &range[0], &range[1]) : status;
    range[1] = status == MHD_HTTP_RANGE_NOT_SATISFIABLE ? 0 : range[1];
    return status;
}

rd_status rd_reply_text(rd_exchange *exchange, unsigned status, rd_text *text,
                        const char *media_type, rd_error *err) {
    uint64_t range[3] = {0, text->size, text->size};
    status = choose_range(exchange, status, range);
    if (range[0] > 0)
        memmove(text->data, text->data + range[0], range[1]);
    struct MHD_Response *response =
        text->failed ? NULL
                     : MHD_create_response_from_buffer(range[1], text->data, MHD_RESPMEM_MUST_FREE);
    if (response)
        text->data = NULL;
    rd_text_free(text);
    return reply_range(exchange, status, response, range, media_type, err);
}

rd_status rd_reply_not_modified(rd_exchange *exchange, rd_error *err) {
    return rd_reply_text(exchange, MHD_HTTP_NOT_MODIFIED, &(rd_text){0}, NULL, err);
}

static rd_status reply_document(rd_exchange *exchange, unsigned status, cJSON *document,
                                const char *media_type, rd_error *err) {
    if (!document)
        return rd_fail_memory(err);
    rd_text text = {0};
    rd_json_print(&text, document);
    rd_text_puts(&text, "\n");
    cJSON_Delete(document);
    return rd_reply_text(exchange, status, &text, media_type, err);
}

rd_status rd_reply_json(rd_exchange *exchange, unsigned status, cJSON *document, rd_error *err) {
    return reply_document(exchange, status, document, "application/json", err);
}

rd_status rd_reply_list(rd_exchange *exchange, const char *name, cJSON *list, rd_error *err) {
    cJSON *document = cJSON_CreateObject();
    if (rd_json_set(document, name, list, err) == RD_OK)
        return rd_reply_json(exchange, MHD_HTTP_OK, document, err);
    cJSON_Delete(document);
    return rd_error_status(err);
}

rd_status rd_reply_file(rd_exchange *exchange, const char *path, const char *media_type,
                        rd_error *err) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return rd_fail_errno(err, "cannot open the result");
    const uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);
    uint64_t range[3] = {0, size, size};
    const unsigned status = choose_range(exchange, MHD_HTTP_OK, range);
    struct MHD_Response *response = MHD_create_response_from_fd_at_offset64(range[1], fd, range[0]);
    if (!response)
        close(fd);
    return reply_range(exchange, status, response, range, media_type, err);
}

rd_status rd_reply_nothing(rd_exchange *exchange, rd_error *err) {
    return rd_reply_text(exchange, MHD_HTTP_NO_CONTENT, &(rd_text){0}, NULL, err);
}

rd_status rd_reply_problem(rd_exchange *exchange, rd_error *err) {
    const rd_error *fault = &exchange->error;
    const unsigned status =
        exchange->error_status ? exchange->error_status : rd_http_status(fault->status);
    cJSON *problem = rd_problem_json(fault, status);
    cJSON_AddStringToObject(problem, "title", MHD_get_reason_phrase_for(status));
    RD_CHECK(reply_document(exchange, status, problem, "application/problem+json", err));
    if (status == MHD_HTTP_UNAUTHORIZED)
        rd_reply_header(exchange, "WWW-Authenticate", "Bearer realm=\"radond\"");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        rd_reply_header(exchange, "Allow", "%s", rd_route_methods(exchange).text);
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        rd_reply_header(exchange, "Retry-After", "1");
    return RD_OK;
}

static unsigned code_point(const unsigned char *bytes, size_t length) {
    if (length < 2)
        return length ? bytes[0] : 0xFFFD;
    unsigned code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (bytes[i] & 0x3FU);
    return code;
}

void rd_text_ascii(rd_text *text, const char *string) {
    while (*string) {
        const size_t length = rd_utf8_length(string);
        const unsigned code = code_point((const unsigned char *)string, length);
        if (code >= ' ' && code <= '~')
            rd_text_append(text, string, 1);
        else if (code <= 0xFFFF)
            rd_text_printf(text, "\\u%04x", code);
        else
            rd_text_printf(text, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
        string += RD_MAX(length, (size_t)1);
    }
}

void rd_reply_header(rd_exchange *exchange, const char *name, const char *format, ...) {
    char *value = NULL;
    va_list args;
    va_start(args, format);
    const int size = vasprintf(&value, format, args);
    va_end(args);
    if (size < 0)
        return;
    rd_text safe = {0};
    rd_text_ascii(&safe, value);
    if (exchange->response && !safe.failed && safe.size > 0)
        MHD_add_response_header(exchange->response, name, safe.data);
    rd_text_free(&safe);
    free(value);
}

/* A scalar, a short text, or a pair of numbers. */
static bool is_brief(const cJSON *fact) {
    if (cJSON_IsArray(fact))
        return cJSON_GetArraySize(fact) == 2 && cJSON_IsNumber(fact->child);
    return cJSON_IsString(fact) ? strlen(fact->valuestring) <= LONGEST_INFO_TEXT
                                : !cJSON_IsObject(fact);
}

void rd_reply_info(rd_exchange *exchange, const cJSON *info) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, rd_json_get(info, "warnings")) {
        if (cJSON_IsString(item))
            rd_reply_header(exchange, "Radond-Warning", "%s", item->valuestring);
    }
    cJSON_ArrayForEach (item, rd_json_get(info, "findings"))
        rd_reply_header(exchange, "Radond-Finding", "%s: %s", rd_json_text(item, "name"),
                        rd_json_text(item, "message"));
    cJSON *brief = cJSON_CreateObject();
    cJSON_ArrayForEach (item, info) {
        if (brief && is_brief(item))
            cJSON_AddItemToObject(brief, item->string, cJSON_Duplicate(item, true));
    }
    rd_text text = {0};
    if (brief && brief->child)
        rd_json_print(&text, brief);
    if (!text.failed)
        rd_reply_header(exchange, "Radond-Info", "%s", rd_text_string(&text));
    rd_text_free(&text);
    cJSON_Delete(brief);
}

void rd_reply_findings(rd_exchange *exchange, const rd_result *result) {
    cJSON *info = rd_result_info(result);
    rd_reply_info(exchange, info);
    cJSON_Delete(info);
}

void rd_reply_kept(rd_exchange *exchange, const rd_kept *kept) {
    rd_reply_header(exchange, "Radond-Capture", "%s", kept->capture);
    rd_reply_header(exchange, "Radond-Profile", "%s", kept->profile);
}

void rd_reply_file_name(rd_exchange *exchange, const char *stem, const char *extension) {
    rd_reply_header(exchange, "Content-Disposition", "inline; filename=\"%s.%s\"", stem, extension);
}
