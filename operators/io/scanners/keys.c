#include "operators/io/scanners/keys.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *past_spaces(const char *text) {
    return text + strspn(text, " \t\"");
}

/* What follows `word` at the start of the line, or NULL. */
static const char *after(const char *line, rd_cell word) {
    for (const char *c = word.text; c < word.text + word.size; c++) {
        line = past_spaces(line);
        if (*c != ' ' && tolower((unsigned char)*line++) != tolower((unsigned char)*c))
            return NULL;
    }
    return past_spaces(line);
}

static const rd_line *find_spelling(const rd_lines *lines, rd_cell key, rd_cell *value) {
    const rd_cell section = {key.text, *key.text == '[' ? strcspn(key.text, "]") + 1 : 0};
    const rd_cell name = {key.text + section.size, key.size - section.size};
    bool inside = section.size == 0;
    for (size_t i = 0; i < lines->count; i++) {
        const char *text = past_spaces(lines->line[i].text);
        if (*text == '[')
            inside = after(text, section);
        const char *rest = inside ? after(text, name) : NULL;
        if (!rest || (*rest != '=' && *rest != ':'))
            continue;
        rest++;
        if (rd_cell_next(&rest, ';', value) && value->size > 0)
            return &lines->line[i];
    }
    return NULL;
}

static const rd_line *find(const rd_lines *lines, const char *key, rd_cell *value) {
    const rd_line *line = NULL;
    *value = (rd_cell){"", 0};
    for (rd_cell spelling; !line && rd_cell_next(&key, '|', &spelling);)
        line = find_spelling(lines, spelling, value);
    return line;
}

/* The first spelling, without its section. */
static rd_label key_name(const char *key) {
    rd_label name;
    key += *key == '[' ? strcspn(key, "]") + 1 : 0;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(key, "|"), key);
    return name;
}

bool rd_keys_has_section(const rd_keys *keys, const char *section) {
    for (size_t i = 0; i < keys->lines->count; i++)
        if (after(keys->lines->line[i].text, (rd_cell){section, strlen(section)}))
            return true;
    return false;
}

bool rd_keys_has(const rd_keys *keys, const char *key) {
    rd_cell value;
    return find(keys->lines, key, &value);
}

rd_label rd_keys_text(const rd_keys *keys, const char *key) {
    rd_cell value;
    rd_label text;
    find(keys->lines, key, &value);
    snprintf(text.text, sizeof text.text, "%.*s", (int)RD_MIN(value.size, sizeof text), value.text);
    return text;
}

bool rd_keys_says(const rd_keys *keys, const char *key, const char *start) {
    return strncasecmp(rd_keys_text(keys, key).text, start, strlen(start)) == 0;
}

static double number_in(rd_keys *keys, const rd_line *line, const char *name, rd_cell cell) {
    double value = NAN;
    /* Scanners write no marks between thousands, so a lone comma is a decimal mark. */
    const bool comma = memchr(cell.text, ',', cell.size) && !memchr(cell.text, '.', cell.size);
    if (rd_cell_number(cell, (rd_decimal_marks){!comma, comma}, &value) == RD_CELL_NUMBER &&
        isfinite(value))
        return value;
    if (keys->status == RD_OK)
        keys->status =
            rd_fail(keys->err, RD_ESYNTAX, NULL, "line %zu: %s must be a number, not \"%.*s\"",
                    line->number, name, (int)RD_MIN(cell.size, (size_t)40), cell.text);
    return NAN;
}

double rd_keys_number(rd_keys *keys, const char *key, double fallback) {
    rd_cell cell;
    const rd_line *line = find(keys->lines, key, &cell);
    return line ? number_in(keys, line, key_name(key).text, cell) : fallback;
}

double rd_keys_positive(rd_keys *keys, const char *key) {
    const double value = rd_keys_number(keys, key, NAN);
    if (!(value > 0) && keys->status == RD_OK)
        keys->status = rd_fail(keys->err, RD_EINVALID, NULL,
                               "the scanner's settings need a positive %s", key_name(key).text);
    return value;
}

void rd_keys_warn(const rd_keys *keys, const char *key, const char *cure) {
    rd_report_warn(keys->report, "the scanner's %s is %s, which radond does not apply; %s",
                   key_name(key).text, rd_keys_text(keys, key).text, cure);
}

void rd_keys_warn_unless(rd_keys *keys, const char *key, double neutral, const char *cure) {
    if (rd_keys_number(keys, key, neutral) != neutral)
        rd_keys_warn(keys, key, cure);
}

bool rd_keys_file_beside(rd_keys *keys, const char *start, const char *end, rd_lines *lines) {
    *lines = (rd_lines){0};
    if (keys->beside && keys->status == RD_OK)
        keys->status = keys->beside(keys->context, start, end, lines, keys->err);
    if (keys->status != RD_OK || lines->count == 0)
        rd_lines_free(lines);
    return lines->count > 0;
}

/* Cell `column` of the line; empty if it has fewer. */
static rd_cell cell_at(const char *line, size_t column) {
    rd_cell cell = {"", 0};
    for (size_t i = 0; i <= column; i++)
        if (!rd_cell_next(&line, ' ', &cell))
            return (rd_cell){"", 0};
    return cell;
}

static bool find_heading(const char *line, const char *heading, size_t *column) {
    rd_cell cell;
    for (*column = 0; rd_cell_next(&line, ' ', &cell); ++*column)
        if (cell.size == strlen(heading) && strncasecmp(cell.text, heading, cell.size) == 0)
            return true;
    return false;
}

size_t rd_keys_column(rd_keys *keys, const rd_lines *table, const char *heading, double **values) {
    size_t top = 0;
    size_t column = 0;
    while (top < table->count && !find_heading(table->line[top].text, heading, &column))
        top++;
    if (top == table->count || keys->status != RD_OK)
        return 0;
    const size_t count = table->count - top - 1;
    keys->status = RD_ALLOC(*values, count, keys->err);
    for (size_t i = 0; i < count && keys->status == RD_OK; i++) {
        const rd_line *line = &table->line[top + 1 + i];
        (*values)[i] = number_in(keys, line, heading, cell_at(line->text, column));
    }
    if (keys->status == RD_OK)
        return count;
    rd_error_prefix(keys->err, "the list of views beside it");
    return 0;
}
