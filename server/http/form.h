/* Splits a body of multipart/form-data (RFC 7578) as it arrives. libmicrohttpd's own parser refuses
 * names without quotes, as .NET sends them, and drops empty parts. */
#pragma once

#include "operators/base/text.h"

/* Start it with the callbacks and their context. */
typedef struct {
    void *context;
    /* `file_name` is NULL for a part that has none. */
    rd_status (*begin_part)(void *context, const char *name, const char *file_name, rd_error *err);
    rd_status (*take)(void *context, const char *bytes, size_t size, rd_error *err);
    rd_text delimiter, pending;
    enum { RD_FORM_PREAMBLE, RD_FORM_HEADERS, RD_FORM_PART, RD_FORM_ENDED } state;
} rd_form;

rd_status rd_form_open(rd_form *form, const char *content_type, rd_error *err);
rd_status rd_form_feed(rd_form *form, const char *bytes, size_t size, rd_error *err);
/* Refuses a form that has not ended. */
rd_status rd_form_finish(const rd_form *form, rd_error *err);
void rd_form_close(rd_form *form);
