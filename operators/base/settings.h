/* Parameter values as text, by name: the one form that a query, a form, JSON and the command line
 * all reduce to. Start it as {0}. */
#pragma once

#include "operators/base/error.h"

typedef struct {
    char *name, *value;
} rd_setting;

typedef struct {
    rd_setting *items;
    size_t count;
} rd_settings;

const char *rd_settings_get(const rd_settings *settings, const char *name); /* or NULL */
/* Whether it is set to this word, in any letter case. */
bool rd_settings_says(const rd_settings *settings, const char *name, const char *word);
/* Copies both texts, and replaces an earlier value. */
rd_status rd_settings_set(rd_settings *settings, const char *name, const char *value,
                          rd_error *err);
rd_status rd_settings_set_number(rd_settings *settings, const char *name, double value,
                                 rd_error *err);
/* As a list, even when it has one item. */
rd_status rd_settings_set_list(rd_settings *settings, const char *name, const double *values,
                               size_t count, rd_error *err);
void rd_settings_remove(rd_settings *settings, const char *name);
/* Adds those of `from` that `settings` lacks. */
rd_status rd_settings_fill(rd_settings *settings, const rd_settings *from, rd_error *err);
/* By name. */
void rd_settings_sort(rd_settings *settings);
/* Reads words of the form "name=value", separated by spaces. */
rd_status rd_settings_parse(rd_settings *settings, const char *words, rd_error *err);
void rd_settings_free(rd_settings *settings);
