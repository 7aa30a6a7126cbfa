/* JSON to and from text: stricter than cJSON in reading, and exact in printing. */
#pragma once

#include "operators/base/text.h"

#include <cjson/cJSON.h>

/* Accepts a byte-order mark. Refuses trailing text, a repeated key, a NUL in a string and a number
 * that overflows; a syntax error gives its line and column. `max_depth` is --max-json-depth, or 0
 * for cJSON's own limit. */
rd_status rd_json_parse(const void *bytes, size_t size, size_t max_depth, cJSON **out,
                        rd_error *err);

/* Appends one line of valid UTF-8, in which each number reads back exactly, or is null when it is
 * not finite. */
void rd_json_print(rd_text *text, const cJSON *value);

/* NULL when `object` is NULL or lacks the member. */
static inline cJSON *rd_json_get(const cJSON *object, const char *name) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

/* A member's text, or "" if it has none. */
static inline const char *rd_json_text(const cJSON *object, const char *name) {
    const char *text = cJSON_GetStringValue(rd_json_get(object, name));
    return text ? text : "";
}

/* Adds or replaces a member, and takes over `value` even on failure. Either may be the NULL of a
 * failed allocation. */
rd_status rd_json_set(cJSON *object, const char *name, cJSON *value, rd_error *err);
/* The member of this name, made an empty object unless it is an object. NULL: out of memory. */
cJSON *rd_json_section(cJSON *object, const char *name);
/* Copies the members of `from` (which may be NULL) into `object`, replacing those that it has. */
rd_status rd_json_merge(cJSON *object, const cJSON *from, rd_error *err);
