/* A growing run of bytes, always followed by a NUL. Start it as {0}. A failed allocation is
 * remembered, so a writer appends freely and checks once. */
#pragma once

#include "operators/base/error.h"

typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} rd_text;

void rd_text_append(rd_text *text, const void *bytes, size_t size);
void rd_text_puts(rd_text *text, const char *string);
void rd_text_printf(rd_text *text, const char *format, ...) RD_PRINTF(2);
/* The shortest decimal form that reads back as exactly `value`. */
void rd_text_number(rd_text *text, double value);
/* Makes room for `extra` more bytes. */
bool rd_text_reserve(rd_text *text, size_t extra);
rd_status rd_text_check(const rd_text *text, rd_error *err);
const char *rd_text_string(const rd_text *text); /* never NULL */
void rd_text_free(rd_text *text);

/* A newly allocated formatted string. */
rd_status rd_string_printf(char **out, rd_error *err, const char *format, ...) RD_PRINTF(3);
/* Edit distance, ignoring case, for "did you mean". */
size_t rd_string_distance(const char *a, const char *b);
/* Reads the digits at the start into `index`, if there are any, and gives what follows. */
const char *rd_string_index(const char *text, size_t *index);
