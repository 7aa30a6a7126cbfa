#include "operators/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

bool rd_text_reserve(rd_text *text, size_t extra) {
    if (text->failed || extra >= SIZE_MAX / 2 - text->size) {
        text->failed = true;
        return false;
    }
    const size_t needed = text->size + extra + 1;
    if (needed <= text->capacity)
        return true;
    const size_t capacity = RD_MAX(needed, 2 * text->capacity + 64);
    char *data = realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return false;
    }
    data[text->size] = '\0';
    text->data = data;
    text->capacity = capacity;
    return true;
}

void rd_text_append(rd_text *text, const void *bytes, size_t size) {
    if (!rd_text_reserve(text, size) || size == 0)
        return;
    memcpy(text->data + text->size, bytes, size);
    text->size += size;
    text->data[text->size] = '\0';
}

void rd_text_puts(rd_text *text, const char *string) {
    rd_text_append(text, string, strlen(string));
}

void rd_text_printf(rd_text *text, const char *format, ...) {
    char *piece = NULL;
    va_list args;
    va_start(args, format);
    const int size = vasprintf(&piece, format, args);
    va_end(args);
    if (size < 0) {
        text->failed = true;
        return;
    }
    rd_text_append(text, piece, (size_t)size);
    free(piece);
}

rd_status rd_text_check(const rd_text *text, rd_error *err) {
    return text->failed ? rd_fail_memory(err) : RD_OK;
}

const char *rd_text_string(const rd_text *text) {
    return text->data ? text->data : "";
}

void rd_text_free(rd_text *text) {
    free(text->data);
    *text = (rd_text){0};
}

rd_status rd_string_printf(char **out, rd_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const int size = vasprintf(out, format, args);
    va_end(args);
    if (size >= 0)
        return RD_OK;
    *out = NULL;
    return rd_fail_memory(err);
}

size_t rd_string_distance(const char *a, const char *b) {
    enum { LONGEST = 64 };
    const size_t a_length = strnlen(a, LONGEST);
    const size_t b_length = strnlen(b, LONGEST);
    size_t row[LONGEST + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            const bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
            const size_t replaced = diagonal + (same ? 0 : 1);
            diagonal = row[j];
            row[j] = RD_MIN(replaced, RD_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

const char *rd_string_index(const char *text, size_t *index) {
    if (!isdigit((unsigned char)*text))
        return text;
    char *end = NULL;
    *index = strtoull(text, &end, 10);
    return end;
}
