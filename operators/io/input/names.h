/* What the names of a scan's files say. */
#pragma once

#include "operators/base/error.h"

#include <stdint.h>

/* Sets of the words that mark a file's role; one bit for each word. */
typedef struct {
    unsigned flat, dark, angles, geometry, after;
} rd_name_words;

rd_name_words rd_name_read_words(const char *name);
/* Orders numbers by value, and ignores letter case. */
int rd_name_compare(const char *a, const char *b);
/* The same, but all numbers are equal: 0 for the names of one series. */
int rd_name_compare_patterns(const char *a, const char *b);
/* Whether two paths could come from one pattern of a shell: they share a folder and an extension,
 * and differ only in their numbers or are named as the same kind of field. */
bool rd_name_is_like(const char *a, const char *b);
/* Where number `index` of the name starts, or NULL; and its value, or 0. */
const char *rd_name_number(const char *name, size_t index);
uint64_t rd_name_value(const char *name, size_t index);
/* The last number in a name, or -1. */
double rd_name_last_number(const char *name);
