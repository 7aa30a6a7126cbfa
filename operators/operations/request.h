/* One request, as the user gave it: the same for HTTP, the command line, a saved job and a shard.
 */
#pragma once

#include "operators/base/settings.h"
#include "operators/io/blocks/frames.h"

typedef struct rd_operation rd_operation;

typedef struct {
    char *role;        /* data, RD_ROLE_BODY, or the parameter whose value the file is */
    rd_source source;  /* the request owns all that it points to */
    bool temporary;    /* the file is removed with the request */
    rd_frames *frames; /* a caller's own array, in place of the source; or NULL */
} rd_input;

/* A request's whole body: a JSON request, or else the data. */
#define RD_ROLE_BODY "body"

typedef struct {
    const rd_operation *operation;
    rd_settings settings;
    rd_input *inputs;
    size_t input_count, input_capacity;
    char *preferred_format; /* from Accept or the output's name; `format=` goes before it */
} rd_request;

rd_status rd_request_new(const rd_operation *operation, rd_request **out, rd_error *err);
void rd_request_free(rd_request *request);
/* These refuse a parameter given twice with different values. */
rd_status rd_request_set(rd_request *request, const char *name, const char *value, rd_error *err);
rd_status rd_settings_set_once(rd_settings *settings, const char *name, const char *value,
                               rd_error *err);
/* Copies the texts. Takes over `source->bytes`, which came from malloc, even on failure. */
rd_status rd_request_add(rd_request *request, const char *role, const rd_source *source,
                         bool temporary, rd_error *err);
/* The file of FILE or FILE::/path, with its links resolved; NULL if there is none. The caller frees
 * it. */
char *rd_find_users_file(const char *name);
/* Adds such a file. It is the user's own, so it may lead wherever the user may go. */
rd_status rd_request_add_path(rd_request *request, const char *role, const char *name,
                              rd_error *err);
/* Prefers the format that the name of the output says. */
rd_status rd_request_aim(rd_request *request, const char *output, rd_error *err);
/* Whether a form field or flag of this name carries a file even when it has no file name. */
bool rd_request_is_file_role(const char *name);

/* Saves the request durably in an existing folder, moving temporary inputs there. The request
 * stays usable, and the folder then owns the files. */
rd_status rd_request_save(rd_request *request, const char *folder, rd_error *err);
rd_status rd_request_load(const char *folder, rd_request **out, rd_error *err);
