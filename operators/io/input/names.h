/* What the names of a scan's files say. */
#pragma once

#include "operators/base/report.h"

/* Sets of the words that mark a file's role; one bit for each word. */
typedef struct {
    unsigned flat, dark, angles, geometry, after;
} rd_name_words;

rd_name_words rd_name_read_words(const char *name);
/* Orders numbers by value, and ignores letter case. */
int rd_name_compare(const char *a, const char *b);
/* The same, but all numbers are equal: 0 for the names of one series. */
int rd_name_compare_patterns(const char *a, const char *b);
/* Whether the file's name is `prefix`, a number and an extension. */
bool rd_name_has_prefix(const char *name, const char *prefix);
/* The last number in a name, or -1. */
double rd_name_last_number(const char *name);
/* Warns of missing and repeated numbers among sorted names of one pattern. */
void rd_names_check_numbers(const char *const *names, size_t count, rd_report *report);
