/* Tables of numbers in text: any usual separator and decimal mark, under any titles. */
#pragma once

#include "operators/base/report.h"
#include "operators/text/lines.h"

typedef struct {
    double *values; /* the caller frees them */
    size_t rows, columns;
    const char *unit; /* of a list of angles: "deg" or "rad" if the text says so, else NULL */
} rd_table;

/* Whether most of a line's words are numbers. */
bool rd_line_is_numeric(const char *text);
/* These change the lines. */
rd_status rd_table_read(rd_lines *lines, size_t max_memory, rd_report *report, rd_table *table,
                        rd_error *err);
/* One row, one column, or the column that a heading names or that follows a running number. */
rd_status rd_table_read_angles(rd_lines *lines, size_t max_memory, rd_table *table, rd_error *err);
