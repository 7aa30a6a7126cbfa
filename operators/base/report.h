/* What a computation has to tell its user: warnings, findings, and named facts for the answer's
 * `info`. Several slabs, on several threads, write to one report, so facts combine. Every writer
 * accepts a NULL report. */
#pragma once

#include "operators/base/error.h"

typedef struct rd_report rd_report;

typedef enum {
    RD_COMBINE_LATEST,
    RD_COMBINE_SUM,
    RD_COMBINE_NORM, /* root of the sum of squares */
    RD_COMBINE_MAX
} rd_combine;

typedef struct {
    char *key;
    char *text; /* NULL for numbers */
    double *values;
    size_t count;
    bool is_series;
    rd_combine combine; /* so that the reports of several processes can be merged too */
} rd_fact;

/* Something that the scan itself showed, and that was acted on. */
typedef struct {
    char *name, *message;
    double confidence; /* 0 to 1 */
} rd_finding;

/* Hears of each new warning and finding; `finding` is NULL for a warning. */
typedef void rd_listener(const char *finding, const char *message);

rd_status rd_report_new(rd_report **out, rd_error *err);
void rd_report_free(rd_report *report);

void rd_report_listen(rd_report *report, rd_listener *listener);

/* A warning or a finding that the report already holds is not added again. */
void rd_report_found(rd_report *report, const char *name, double confidence, const char *format,
                     ...) RD_PRINTF(4);
void rd_report_warn(rd_report *report, const char *format, ...) RD_PRINTF(2);
void rd_report_text(rd_report *report, const char *key, const char *text);
void rd_report_number(rd_report *report, const char *key, double value);
void rd_report_combine(rd_report *report, const char *key, double value, rd_combine combine);
/* Adds to a count that starts at 0. */
void rd_report_add(rd_report *report, const char *key, double amount);
/* Combines `value` into item `index` of a series, which grows with zeros as needed. */
void rd_report_series(rd_report *report, const char *key, size_t index, double value,
                      rd_combine combine);

/* Keeps the largest of the values given. */
void rd_report_max(rd_report *report, const char *key, double value);
/* Combines a whole series with the one there; the shorter of them goes on at its last value. */
void rd_report_curve(rd_report *report, const char *key, const double *values, size_t count,
                     rd_combine combine);

/* For reading once the writers are done. Each gives NULL past the end. */
const char *rd_report_warning(const rd_report *report, size_t index);
const rd_finding *rd_report_finding(const rd_report *report, size_t index);
const rd_fact *rd_report_fact(const rd_report *report, size_t index);
const rd_fact *rd_report_find(const rd_report *report, const char *key);
