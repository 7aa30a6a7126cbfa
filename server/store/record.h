/* The JSON documents that describe arrays and jobs on disk, and the ids that name their files. */
#pragma once

#include "operators/base/error.h"

#include <cjson/cJSON.h>

enum { RD_ID_SIZE = 25 }; /* random hexadecimal digits, and a NUL */
/* An array's record is beside its samples, and has their name with this ending. */
#define RD_RECORD_SUFFIX ".json"

/* Whether the name is an id followed by the suffix. */
bool rd_is_id(const char *name, const char *suffix);
bool rd_has_record_file(const char *samples_path);

/* Durably. A NULL document is taken for a failed allocation. */
rd_status rd_record_write(const char *path, const cJSON *document, rd_error *err);
rd_status rd_record_read(const char *path, cJSON **out, rd_error *err);

/* A member's value, or "" and 0 when it is absent. */
const char *rd_record_text(const cJSON *document, const char *name);
double rd_record_number(const cJSON *document, const char *name);
/* Seconds since 1970, as records keep times, and the same as RFC 3339 text. */
double rd_wall_time(void);
cJSON *rd_time_json(double seconds);
