/* JSON documents by kind and key, in SQLite. A change is on disk when its call returns.
 * Everything here may be used from any thread. */
#pragma once

#include "server/store/record.h"

/* The version of the whole data directory: the records and the files that they describe. */
#define RD_DATA_FORMAT 2

typedef struct rd_database rd_database;
typedef rd_status rd_record_fn(void *context, const char *key, const cJSON *document,
                               rd_error *err);

/* Refuses a database that a later release wrote. A new one has format 0 until it is set up. */
rd_status rd_database_open(const char *path, rd_database **out, rd_error *err);
void rd_database_close(rd_database *database);
int rd_database_format(const rd_database *database);
rd_status rd_database_set_up(rd_database *database, rd_error *err);
/* Sets the present format, and drops the records of a kind that it no longer has. */
rd_status rd_database_finish_upgrade(rd_database *database, const char *dropped_kind,
                                     rd_error *err);
/* Gives back the disk space that is held in reserve for changes on a full disk. */
bool rd_database_spend_reserve(rd_database *database);

/* A NULL document is taken for a failed allocation. */
rd_status rd_database_add(rd_database *database, const char *kind, const char *key,
                          const cJSON *document, rd_error *err);
/* These two draw on the reserve when the disk is full. */
rd_status rd_database_update(rd_database *database, const char *kind, const char *key,
                             const cJSON *document, rd_error *err);
rd_status rd_database_delete(rd_database *database, const char *kind, const char *key,
                             rd_error *err);
/* In the order in which the keys were added. `visit` must not change the records. */
rd_status rd_database_each(rd_database *database, const char *kind, rd_record_fn *visit,
                           void *context, rd_error *err);
