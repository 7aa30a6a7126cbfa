/* Lines, cells and numbers of text as people and spreadsheets save it. */
#pragma once

#include "operators/base/text.h"

typedef struct {
    char *text; /* without its ending and outer spaces */
    size_t number;
    bool follows_empty_cells; /* a line of separators alone lies before it */
} rd_line;

/* Start it as {0}. Lines with nothing but separators are left out. */
typedef struct {
    rd_text text;
    rd_line *line;
    size_t count;
    bool has_degree_sign; /* which is itself dropped */
} rd_lines;

rd_status rd_lines_read(const void *bytes, size_t size, rd_lines *lines, rd_error *err);
void rd_lines_free(rd_lines *lines);

typedef struct {
    const char *text;
    size_t size;
} rd_cell;

/* Takes the next cell, without quotes or outer spaces; *rest is NULL after the last. The separator
 * ' ' stands for any run of spaces and tabs. */
bool rd_cell_next(const char **rest, char separator, rd_cell *cell);

/* Which marks a file has been seen to use before decimals. */
typedef struct {
    bool point, comma;
} rd_decimal_marks;

typedef enum { RD_CELL_NUMBER, RD_CELL_TEXT, RD_CELL_AMBIGUOUS } rd_cell_kind;

/* Notes the mark, if the cell leaves no doubt of it. */
void rd_cell_note_mark(rd_cell cell, rd_decimal_marks *marks);
/* Reads either decimal mark, and marks between thousands. */
rd_cell_kind rd_cell_number(rd_cell cell, rd_decimal_marks marks, double *value);
