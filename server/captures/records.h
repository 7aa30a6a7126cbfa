/* The latest captures and profiles, kept in memory under unguessable IDs. Everything here may be
 * used from any thread. */
#pragma once

#include "operators/runtime/capture.h"
#include "operators/runtime/profile.h"

#define RD_RECORD_ID_SIZE 33

typedef struct rd_records rd_records;

/* The oldest records go when all exceed `max_bytes`; the newest always stays. */
rd_status rd_records_new(size_t max_bytes, rd_records **out, rd_error *err);
void rd_records_free(rd_records *records);

/* Retains the capture. */
rd_status rd_records_add_capture(rd_records *records, rd_capture *capture,
                                 char id[RD_RECORD_ID_SIZE], rd_error *err);
/* Keeps the profile's trace. */
rd_status rd_records_add_profile(rd_records *records, const rd_profile *profile,
                                 char id[RD_RECORD_ID_SIZE], rd_error *err);

/* Appends a profile's trace or a capture's list of calls, when `item` is NULL; or the call that
 * `item` names: "3.c", "3.py" or "3.json". */
rd_status rd_records_get(rd_records *records, const char *id, const char *item, rd_text *body,
                         const char **media_type, rd_error *err);
rd_status rd_records_remove(rd_records *records, const char *id, rd_error *err);

/* For the command line: writes calls.json, and N.c, N.py and N.json for each call, into a folder,
 * which it creates. */
rd_status rd_capture_save(const rd_capture *capture, const char *folder, rd_error *err);
