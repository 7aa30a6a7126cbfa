/* JSON documents by kind and key, in SQLite. A change is on disk when its call returns.
 * Everything here may be used from any thread. */
#pragma once

#include "operators/base/error.h"

#include <cjson/cJSON.h>

/* The version of the whole data directory: the records and the files that they describe. */
#define RD_DATA_FORMAT 1

typedef struct rd_database rd_database;
typedef rd_status rd_record_fn(void *context, const char *key, const cJSON *document,
                               rd_error *err);

/* Creates the database if need be; refuses one that a later release wrote. */
rd_status rd_database_open(const char *path, rd_database **out, rd_error *err);
void rd_database_close(rd_database *database);
/* A NULL document is taken for a failed allocation. */
rd_status rd_database_put(rd_database *database, const char *kind, const char *key,
                          const cJSON *document, rd_error *err);
rd_status rd_database_delete(rd_database *database, const char *kind, const char *key,
                             rd_error *err);
/* In the order in which the keys were first put. `visit` must not change the records. */
rd_status rd_database_each(rd_database *database, const char *kind, rd_record_fn *visit,
                           void *context, rd_error *err);

/* A member's value, or "" and 0 when it is absent. */
const char *rd_record_text(const cJSON *document, const char *name);
double rd_record_number(const cJSON *document, const char *name);
/* Seconds since 1970, as records keep times, and the same as RFC 3339 text. */
double rd_wall_time(void);
cJSON *rd_time_json(double seconds);
