/* Parameter tables. One row, beside the code that uses it, gives a parameter's default, its
 * validation, its OpenAPI schema, its --help line and its field on the page. */
#pragma once

#include "operators/base/settings.h"

#include <limits.h>
#include <stdint.h>

/* What an int, choice or flag holds when it has neither a value nor a default. A double then holds
 * NAN, a text NULL, a byte count 0, and a list no values. */
#define RD_UNSET INT_MIN

typedef struct {
    double *values;
    size_t count;
    bool is_list; /* written with a separator or brackets, so not a bare number */
} rd_numbers;

typedef enum {
    RD_PARAM_FLAG,    /* int: 0 or 1 */
    RD_PARAM_INT,     /* int */
    RD_PARAM_DOUBLE,  /* double, finite */
    RD_PARAM_CHOICE,  /* int: an index into `choices` */
    RD_PARAM_TEXT,    /* const char *, borrowed from the settings */
    RD_PARAM_NUMBERS, /* rd_numbers, owned: see rd_params_free */
    RD_PARAM_BYTES    /* size_t, written as 4096, 512M or 2GiB */
} rd_param_type;

typedef struct {
    const char *name;
    size_t offset;
    const char *fallback;       /* the default, as a user would write it */
    const char *automatic;      /* without a fallback: what happens when it is left out */
    const char *const *choices; /* NULL-terminated */
    const char *keyword;        /* words, such as "auto|middle", that may stand for a value; the
                                   field is then left unset */
    const char *needs;          /* a parameter without which this one does nothing */
    double min, max;            /* if `bounded`; for each item of a list too */
    const char *unit;
    const char *help;
    rd_param_type type;
    bool bounded;
    bool takes_array; /* a file or a stored array may stand for its value */
    bool common;      /* shown first on the page */
} rd_param;

typedef struct {
    const char *title;
    const rd_param *params; /* ends with {0} */
    size_t size;            /* of the options struct */
} rd_param_group;

/* A row starts with one of these; a field of the wrong C type does not compile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and designators */
#define RD_FIELD(T, field, c_type, kind)                                                           \
    .name = #field, .offset = _Generic(((T *)0)->field, c_type : offsetof(T, field)), .type = kind
/* NOLINTEND(bugprone-macro-parentheses) */
#define RD_FLAG(T, field) RD_FIELD(T, field, int, RD_PARAM_FLAG)
#define RD_INT(T, field) RD_FIELD(T, field, int, RD_PARAM_INT)
#define RD_DOUBLE(T, field) RD_FIELD(T, field, double, RD_PARAM_DOUBLE)
#define RD_CHOICE(T, field, list) RD_FIELD(T, field, int, RD_PARAM_CHOICE), .choices = (list)
#define RD_TEXT(T, field) RD_FIELD(T, field, const char *, RD_PARAM_TEXT)
#define RD_NUMBERS(T, field) RD_FIELD(T, field, rd_numbers, RD_PARAM_NUMBERS)
#define RD_BYTES(T, field) RD_FIELD(T, field, size_t, RD_PARAM_BYTES)
#define RD_RANGE(low, high) .bounded = true, .min = (low), .max = (high)

bool rd_param_is_keyword(const rd_param *param, const char *text);
/* Whether the text is the name of an array, rather than a value. */
bool rd_param_names_array(const rd_param *param, const char *text);

/* Fills `options` from the settings and the defaults; other names in the settings are ignored.
 * On failure nothing is left to free. */
rd_status rd_params_read(const rd_param_group *group, const rd_settings *settings, void *options,
                         rd_error *err);
/* Needed only for groups with lists. */
void rd_params_free(const rd_param_group *group, void *options);
/* Validates without keeping the values. */
rd_status rd_params_check(const rd_param_group *group, const rd_settings *settings, rd_error *err);
const rd_param *rd_params_find(const rd_param_group *group, const char *name);

const rd_param *rd_groups_find(const rd_param_group *const *groups, const char *name);
rd_status rd_groups_check_name(const rd_param_group *const *groups, const char *name,
                               rd_error *err);
/* Refuses a name that none of the groups (NULL-terminated) has, and names the nearest. */
rd_status rd_settings_check_names(const rd_settings *settings, const rd_param_group *const *groups,
                                  rd_error *err);
