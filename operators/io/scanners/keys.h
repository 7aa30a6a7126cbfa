/* A scanner's settings file: lines of `key = value` or `key : value`, perhaps under [sections].
 * Keys match in any letter case and with any spaces. "[CT]NumberImages" looks in one section only,
 * and "SOD|source_object_distance" takes the first of its spellings that has a value. */
#pragma once

#include "operators/base/report.h"
#include "operators/base/space.h"
#include "operators/text/lines.h"

/* Reads the file beside the settings that is called `start`, then `end`. Leaves the lines empty if
 * there is none. */
typedef rd_status rd_beside_fn(void *context, const char *start, const char *end, rd_lines *lines,
                               rd_error *err);

/* The first error stays in `status`, so that values are read freely and checked once. */
typedef struct {
    const rd_lines *lines;
    rd_label stem;        /* the file's name without its extension */
    rd_beside_fn *beside; /* NULL when the file comes alone */
    void *context;
    rd_report *report;
    rd_status status;
    rd_error *err;
} rd_keys;

bool rd_keys_has_section(const rd_keys *keys, const char *section); /* "[CT]" */
bool rd_keys_has(const rd_keys *keys, const char *key);
/* Empty when the key is missing. */
rd_label rd_keys_text(const rd_keys *keys, const char *key);
/* Whether the value starts with `start`, in any letter case. */
bool rd_keys_says(const rd_keys *keys, const char *key, const char *start);
double rd_keys_number(rd_keys *keys, const char *key, double fallback);
/* A number that must be there, and above 0. */
double rd_keys_positive(rd_keys *keys, const char *key);
/* Warns that a key bears on the result but is not applied. */
void rd_keys_warn(const rd_keys *keys, const char *key, const char *cure);
/* The same, if the key has another value than the one that does nothing. */
void rd_keys_warn_unless(rd_keys *keys, const char *key, double neutral, const char *cure);

/* False when there is no such file. The caller frees the lines. */
bool rd_keys_file_beside(rd_keys *keys, const char *start, const char *end, rd_lines *lines);
/* The numbers below `heading` in a table whose cells are parted by tabs or spaces. Gives their
 * count, or 0 without such a heading. The caller frees *values. */
size_t rd_keys_column(rd_keys *keys, const rd_lines *table, const char *heading, double **values);
