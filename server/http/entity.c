#include "server/http/entity.h"

#include "operators/base/hash.h"

#include <stdio.h>
#include <string.h>

bool rd_entity_is_known(rd_exchange *exchange, const char *version) {
    const rd_settings *query = &exchange->request->settings;
    const char *known = rd_header(exchange, "If-None-Match");
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_string(&hash, rd_header(exchange, "Accept"));
    for (size_t i = 0; i < query->count; i++) {
        rd_hash_string(&hash, query->items[i].name);
        rd_hash_string(&hash, query->items[i].value);
    }
    snprintf(exchange->tag, sizeof exchange->tag, "\"%.32s-%.12s\"", version,
             rd_hash_finish(&hash).hex);
    return known && (strcmp(known, "*") == 0 || strstr(known, exchange->tag));
}

/* The tag of any form of a version stands for that version. */
static bool names_version(const char *tags, const char *version) {
    char start[40];
    snprintf(start, sizeof start, "\"%.32s-", version);
    return *version && (strcmp(tags, "*") == 0 || strstr(tags, start));
}

rd_status rd_entity_check_change(rd_exchange *exchange, const char *version, rd_error *err) {
    const char *wanted = rd_header(exchange, "If-Match"),
               *unwanted = rd_header(exchange, "If-None-Match");
    if (rd_header(exchange, "Content-Range"))
        return rd_fail(err, RD_ESYNTAX, "Content-Range",
                       "an upload cannot be resumed; send the whole file");
    if ((!wanted || names_version(wanted, version)) &&
        (!unwanted || !names_version(unwanted, version)))
        return RD_OK;
    exchange->error_status = MHD_HTTP_PRECONDITION_FAILED;
    return rd_fail(err, RD_ECONFLICT, wanted ? "If-Match" : "If-None-Match",
                   "the array is not as the request's condition asks, so it was left alone");
}

unsigned rd_entity_range(const rd_exchange *exchange, uint64_t *first, uint64_t *size) {
    const char *range = rd_header(exchange, "Range"), *condition = rd_header(exchange, "If-Range");
    if (!*exchange->tag || !range || strncasecmp(range, "bytes=", 6) != 0 ||
        (condition && strcmp(condition, exchange->tag) != 0))
        return MHD_HTTP_OK;
    size_t from = SIZE_MAX, to = SIZE_MAX;
    const char *dash = rd_string_index(range + 6, &from);
    if (*dash != '-' || *rd_string_index(dash + 1, &to) ||
        (dash == range + 6 ? !dash[1] : to < from))
        return MHD_HTTP_OK; /* several ranges, or a malformed one, may be ignored */
    if (dash == range + 6) {
        from = *size - RD_MIN(to, *size);
        to = SIZE_MAX;
    }
    if (from >= *size)
        return MHD_HTTP_RANGE_NOT_SATISFIABLE;
    *first = from;
    *size = RD_MIN(to, *size - 1) + 1 - from;
    return MHD_HTTP_PARTIAL_CONTENT;
}
