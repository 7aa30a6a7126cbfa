/* Typed members of a JSON object. A member that is left out leaves the result as it is. */
#pragma once

#include "operators/text/json.h"

/* Refuses anything but an object whose members are among the `known` names, which are separated by
 * spaces. */
rd_status rd_members_check(const cJSON *object, const char *known, rd_error *err);
rd_status rd_member_text(const cJSON *object, const char *name, const char **text, rd_error *err);
rd_status rd_member_flag(const cJSON *object, const char *name, bool *flag, rd_error *err);
/* A whole number or a list of up to `capacity`, each at least `least`. */
rd_status rd_member_sizes(const cJSON *object, const char *name, size_t least, size_t *sizes,
                          size_t capacity, rd_error *err);

/* Appends a new object to an array; NULL when out of memory. */
cJSON *rd_json_append_object(cJSON *array);
cJSON *rd_json_sizes(const size_t *sizes, size_t count);
/* The bytes in base64. */
cJSON *rd_json_bytes(const void *bytes, size_t size);
rd_status rd_json_read_file(const char *path, size_t max_bytes, cJSON **out, rd_error *err);
