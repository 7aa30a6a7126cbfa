#include "operators/text/table.h"

#include "operators/base/space.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { CELL_SHOWN = 40 };
#define EVERY_COLUMN SIZE_MAX

struct layout {
    rd_line *rows;
    size_t count;
    const char *heading; /* the line just above the rows, or "" */
    char separator;
    rd_decimal_marks marks;
    size_t first_cell, cells; /* a row's empty cells at the start, and those that follow */
    size_t column;            /* the only one to read, or EVERY_COLUMN */
};

struct words {
    size_t count, numbers;
    bool starts_with_number;
};

static struct words count_words(const char *text) {
    static const char gaps[] = " \t,;|:\"'";
    struct words words = {0};
    for (text += strspn(text, gaps); *text; text += strspn(text, gaps), words.count++) {
        const rd_cell word = {text, strcspn(text, gaps)};
        double value = 0;
        const bool is_number = rd_cell_number(word, (rd_decimal_marks){0}, &value) != RD_CELL_TEXT;
        words.numbers += is_number;
        words.starts_with_number |= is_number && words.count == 0;
        text += word.size;
    }
    return words;
}

static bool is_comment(const char *text) {
    text += strspn(text, "\t\"");
    /* "#N/A" and "#DIV/0!" are a spreadsheet's failed cells. */
    const size_t word = strcspn(text, " \t,;\"");
    if (*text == '#' && word > 3 && (text[word - 1] == '!' || strncmp(text, "#N/A", 4) == 0))
        return false;
    return *text == '#' || *text == '%' || strncmp(text, "//", 2) == 0 ||
           strncmp(text, "```", 3) == 0;
}

bool rd_line_is_numeric(const char *text) {
    const struct words words = count_words(text);
    return !is_comment(text) && 2 * words.numbers > words.count;
}

/* A first row with a faulty cell must not pass for a title. */
static bool starts_rows(const rd_lines *lines, size_t index) {
    const struct words words = count_words(lines->line[index].text);
    const size_t next =
        index + 1 < lines->count ? count_words(lines->line[index + 1].text).count : 0;
    const bool like_next = next == words.count || next == words.numbers;
    if (is_comment(lines->line[index].text))
        return false;
    if (words.starts_with_number && next == words.count && strpbrk(lines->line[index].text, ",;\t"))
        return true;
    if (2 * words.numbers == words.count)
        return words.starts_with_number && like_next;
    return 2 * words.numbers > words.count && (words.starts_with_number || like_next);
}

static void cut_comments(rd_lines *lines) {
    for (size_t i = 0; i < lines->count; i++) {
        char *text = lines->line[i].text;
        char *comment = is_comment(text) ? NULL : strchr(text, '#');
        if (comment && comment > text && strchr(" \t", comment[-1]) && comment[1] == ' ')
            *comment = '\0';
    }
}

static bool has_bare_space(const char *text) {
    for (const char *c = text; (c = strpbrk(c, " \t")); c += strspn(c, " \t")) {
        const char next = c[strspn(c, " \t")];
        if (c > text && c[-1] != ',' && next && next != ',')
            return true;
    }
    return false;
}

static bool has_unquoted(const char *text, char wanted) {
    for (bool quoted = false; *text; text++)
        if (!(quoted ^= *text == '"') && *text == wanted)
            return true;
    return false;
}

/* Goes by the numeric rows, as a stray line of words must not change how they are read. */
static char find_separator(const struct layout *l) {
    enum { ROWS_SEEN = 64 };
    bool semicolon = false, bar = false, comma = false, tab = false, space = false, bare = false;
    for (size_t i = 0; i < RD_MIN(l->count, (size_t)ROWS_SEEN); i++) {
        const char *text = l->rows[i].text;
        if (i > 0 && !rd_line_is_numeric(text))
            continue;
        semicolon |= has_unquoted(text, ';');
        bar |= has_unquoted(text, '|');
        comma |= has_unquoted(text, ',');
        tab |= has_unquoted(text, '\t');
        space |= has_unquoted(text, ' ');
        bare |= has_bare_space(text) && !strchr(text, '"');
    }
    return semicolon ? ';' : bar ? '|' : comma && !bare ? ',' : tab && !space ? '\t' : ' ';
}

/* Counts the cells from the first that is not empty to the last. */
static size_t measure(const char *text, char separator, size_t *first) {
    size_t end = 0;
    rd_cell cell;
    *first = 0;
    for (size_t i = 0; rd_cell_next(&text, separator, &cell); i++)
        if (cell.size > 0) {
            *first = end == 0 ? i : *first;
            end = i + 1;
        }
    return end - *first;
}

static rd_status lay_out(rd_lines *lines, size_t first, struct layout *l, rd_error *err) {
    *l = (struct layout){.rows = lines->line + first, .column = EVERY_COLUMN};
    l->heading = first > 0 ? lines->line[first - 1].text : "";
    for (size_t i = first; i < lines->count; i++)
        if (!is_comment(lines->line[i].text))
            l->rows[l->count++] = lines->line[i];
    if (l->count == 0)
        return rd_fail(err, RD_ESYNTAX, NULL, "the text holds no line of numbers");
    l->separator = find_separator(l);
    l->cells = measure(l->rows[0].text, l->separator, &l->first_cell);
    size_t second = l->first_cell;
    if (l->count > 1 && measure(l->rows[1].text, l->separator, &second) > 0 &&
        second < l->first_cell)
        l->cells += l->first_cell - second, l->first_cell = second; /* the first row has a hole */
    return RD_OK;
}

static void note_marks(struct layout *l) {
    bool has_comma = false;
    for (size_t i = 0; i < l->count && !has_comma; i++)
        has_comma = strchr(l->rows[i].text, l->separator == ',' ? '"' : ',');
    rd_cell cell;
    for (size_t i = 0; i < l->count && has_comma; i++)
        for (const char *rest = l->rows[i].text; rd_cell_next(&rest, l->separator, &cell);)
            rd_cell_note_mark(cell, &l->marks);
}

static rd_status read_cell(const struct layout *l, const rd_line *row, size_t index, rd_cell cell,
                           double *value, rd_error *err) {
    const int shown = (int)RD_MIN(cell.size, (size_t)CELL_SHOWN);
    const rd_cell_kind kind = rd_cell_number(cell, l->marks, value);
    if (kind == RD_CELL_NUMBER)
        return RD_OK;
    if (kind == RD_CELL_AMBIGUOUS)
        return rd_fail(err, RD_EINVALID, NULL,
                       "line %zu: the mark in \"%.*s\" could come before decimals or between "
                       "thousands; save the numbers with decimal points and no other marks",
                       row->number, shown, cell.text);
    if (cell.size == 0)
        return rd_fail(err, RD_ESYNTAX, NULL, "line %zu, column %zu is empty; it needs a number",
                       row->number, index + 1);
    return rd_fail(err, RD_ESYNTAX, NULL,
                   "line %zu, column %zu: \"%.*s\" is not a number; correct it, or start the line "
                   "with # to leave it out",
                   row->number, index + 1, shown, cell.text);
}

static rd_status read_row(const struct layout *l, const rd_line *row, double *values,
                          rd_error *err) {
    const char *rest = row->text;
    size_t first = 0;
    const size_t cells = measure(rest, l->separator, &first);
    rd_cell cell;
    for (size_t i = 0; i < RD_MIN(l->first_cell + l->cells, first + cells); i++)
        if (rd_cell_next(&rest, l->separator, &cell) && i >= l->first_cell &&
            (l->column == EVERY_COLUMN || l->column == i))
            RD_CHECK(read_cell(l, row, i, cell, values++, err));
    double unused = 0;
    rest = row->text;
    /* A row of totals, below rows that start with numbers. */
    if (l->column != EVERY_COLUMN && count_words(l->rows[0].text).starts_with_number &&
        rd_cell_next(&rest, l->separator, &cell) && cell.size > 0)
        RD_CHECK(read_cell(l, row, 0, cell, &unused, err));
    if (first + cells != l->first_cell + l->cells || first < l->first_cell)
        return rd_fail(err, RD_EINVALID, NULL,
                       "line %zu has %zu values, but line %zu has %zu; all rows must be as long",
                       row->number, cells, l->rows[0].number, l->cells);
    return RD_OK;
}

static rd_status read_rows(struct layout *l, size_t max_memory, rd_table *table, rd_error *err) {
    table->rows = l->count;
    table->columns = l->column == EVERY_COLUMN ? l->cells : 1;
    if (l->cells == 0)
        return rd_fail(err, RD_ESYNTAX, NULL, "line %zu holds no number", l->rows[0].number);
    note_marks(l);
    rd_text values = {0}; /* grows, as only the first row has shown its length */
    rd_status st = RD_OK;
    for (size_t i = 0; i < l->count; i++) {
        const size_t bytes = table->columns * sizeof(double);
        RD_TRY(rd_memory_check((double)(values.size + bytes), max_memory, err));
        RD_TRY(rd_text_reserve(&values, bytes) ? RD_OK : rd_fail_memory(err));
        if (i > 0 && l->rows[i].follows_empty_cells && l->column == EVERY_COLUMN && l->cells > 1)
            RD_TRY(rd_fail(err, RD_ESYNTAX, NULL,
                           "the cells before line %zu are empty; fill them if a row is missing "
                           "there, or else delete that line",
                           l->rows[i].number));
        RD_TRY(read_row(l, &l->rows[i], (double *)(values.data + values.size), err));
        values.size += bytes;
    }
    table->values = (double *)values.data;
    return table->values ? RD_OK : rd_fail_memory(err);
done:
    rd_text_free(&values);
    return st;
}

static size_t first_row(const rd_lines *lines) {
    size_t first = 0;
    while (first < lines->count && !starts_rows(lines, first))
        first++;
    return first;
}

static bool counts_up(const double *values, size_t count, size_t stride) {
    for (size_t i = 0; i < count; i++)
        if (values[i * stride] != (values[0] == 1) + (double)i)
            return false;
    return true;
}

static void drop_first_column(rd_table *table) {
    table->columns--;
    for (size_t i = 0; i < table->rows; i++)
        memmove(table->values + i * table->columns, table->values + i * (table->columns + 1) + 1,
                table->columns * sizeof(double));
}

static bool has_fractions(const rd_table *table) {
    for (size_t i = 0; i < table->rows * table->columns; i++)
        if (table->values[i] != floor(table->values[i]))
            return true;
    return false;
}

/* Whether a word of the text starts with one of the prefixes (NULL-terminated). */
static bool mentions(rd_cell cell, const char *const *prefixes) {
    for (size_t i = 0; i < cell.size; i++)
        for (const char *const *p = prefixes; *p; p++)
            if ((i == 0 || !isalpha((unsigned char)cell.text[i - 1]) ||
                 isupper((unsigned char)cell.text[i])) &&
                strlen(*p) <= cell.size - i && strncasecmp(cell.text + i, *p, strlen(*p)) == 0)
                return true;
    return false;
}

static bool names_angles(rd_cell cell) {
    return mentions(cell, (const char *[]){"angle", "theta", "tilt", "omega", "rotation", NULL});
}

rd_status rd_table_read(rd_lines *lines, size_t max_memory, rd_report *report, rd_table *table,
                        rd_error *err) {
    struct layout l;
    cut_comments(lines);
    RD_CHECK(lay_out(lines, first_row(lines), &l, err));
    /* pandas and R put the rows' numbers in a first column, whose heading is empty. */
    if (l.count > 1 && l.rows[0].text[0] == l.separator &&
        strncmp(l.rows[0].text + 1, (char[]){'0', l.separator, '1'}, 3) == 0 &&
        l.rows[1].text[0] == '0') {
        l.heading = l.rows[0].text;
        l.rows++, l.count--;
        l.cells = measure(l.rows[0].text, l.separator, &l.first_cell);
    }
    size_t first_name = 0;
    const size_t names = measure(l.heading, l.separator, &first_name);
    rd_cell heading = {0};
    if (names == l.cells && l.cells > 2 &&
        rd_cell_next(&(const char *){l.heading}, l.separator, &heading) && names_angles(heading) &&
        !names_angles((rd_cell){heading.text + heading.size, strlen(heading.text + heading.size)}))
        return rd_fail(err, RD_EINVALID, NULL,
                       "its first column, \"%.*s\", holds angles and not data; move them to a file "
                       "of their own, and give that as angles",
                       (int)RD_MIN(heading.size, (size_t)CELL_SHOWN), heading.text);
    RD_CHECK(read_rows(&l, max_memory, table, err));
    const bool numbered =
        table->columns > 1 && counts_up(table->values, table->rows, table->columns);
    if (numbered && first_name == 1 && names == l.cells - 1)
        drop_first_column(table);
    else if (numbered && table->rows > 3 && has_fractions(table))
        rd_report_warn(report, "the table's first column counts the rows, but was read as data");
    if (table->columns > 3 && counts_up(table->values, table->columns, 1) && has_fractions(table))
        rd_report_warn(report, "the table's first row counts the columns, but was read as data");
    return RD_OK;
}

static const char *unit_in(const char *text) {
    for (const char *rad = text; (rad = strcasestr(rad, "rad")); rad++)
        if ((rad == text || !isalpha((unsigned char)rad[-1])) &&
            (!isalpha((unsigned char)rad[3]) || strncasecmp(rad, "radian", 6) == 0))
            return "rad";
    return mentions((rd_cell){text, strlen(text)}, (const char *[]){"deg", NULL}) ? "deg" : NULL;
}

/* Scanners put other numbers above the heading of their angles. */
static size_t first_angle_row(const rd_lines *lines) {
    const size_t first = first_row(lines);
    for (size_t i = 0; i + 1 < lines->count; i++) {
        const char *text = lines->line[i].text;
        const struct words words = count_words(text);
        const struct words next = count_words(lines->line[i + 1].text);
        if (words.numbers == 0 && words.count > 1 && next.numbers > 0 && next.count > 1 &&
            !is_comment(text) && names_angles((rd_cell){text, strlen(text)}) &&
            (i < first
                 ? strpbrk(text, "\t,;") && next.numbers < next.count && i + 1 < first
                 : strchr(text, '\t') && strcmp(text, lines->line[RD_MAX(first, 1) - 1].text) != 0))
            return i + 1;
    }
    return first;
}

static rd_status choose_named_column(struct layout *l, rd_error *err) {
    const char *rest = l->heading + strspn(l->heading, "#% ");
    const char separator = l->separator == ' ' && strchr(rest, '\t') ? '\t' : l->separator;
    size_t first = 0;
    rd_cell cell;
    const size_t names = measure(rest, separator, &first);
    /* A title with a comma, above angles with decimal commas. */
    if (separator == ',' && strstr(rest, ", ") && !strpbrk(l->rows[0].text, ". "))
        return RD_OK;
    size_t named = 0;
    while (rd_cell_next(&rest, separator, &cell) && !names_angles(cell))
        named++;
    const size_t end = l->first_cell + l->cells;
    if (named < first + names && named >= end && separator != ' ')
        return rd_fail(err, RD_ESYNTAX, NULL, "line %zu, column %zu is empty; it needs an angle",
                       l->rows[0].number, named + 1);
    if (l->cells > 1 && first + names == end && named >= l->first_cell && named < end)
        l->column = named;
    return RD_OK;
}

/* Rows such as "12,5" are single numbers, unless they could be a running number and an angle. */
static rd_status settle_commas(struct layout *l, rd_error *err) {
    bool could_be_numbered = true;
    long start = 0;
    long last = 0;
    for (size_t i = 0; i < l->count; i++) {
        const char *text = l->rows[i].text;
        const char *comma = strchr(text, ',');
        if (strpbrk(text, ".\" ") || (comma && !isdigit((unsigned char)comma[1])) ||
            comma != strrchr(text, ','))
            return RD_OK;
        const long second = comma ? strtol(comma + 1, NULL, 10) : 0;
        start = i == 0 ? strtol(text, NULL, 10) == 1 : start;
        could_be_numbered &= comma && strtol(text, NULL, 10) == start + (long)i &&
                             (i == 0 || second > last) && !(comma[1] == '0' && comma[2]);
        last = second;
    }
    if (could_be_numbered)
        return rd_fail(err, RD_EINVALID, NULL,
                       "line %zu: \"%.40s\" could be one angle with a decimal comma, or a running "
                       "number and an angle; use decimal points, or add the heading index,angle",
                       l->rows[1].number, l->rows[1].text);
    l->separator = ' ';
    l->cells = 1;
    return RD_OK;
}

rd_status rd_table_read_angles(rd_lines *lines, size_t max_memory, rd_table *table, rd_error *err) {
    struct layout l;
    cut_comments(lines);
    const size_t first = first_angle_row(lines);
    table->unit = lines->has_degree_sign ? "deg" : NULL;
    for (size_t i = first; i-- > 0 && !table->unit;)
        table->unit = unit_in(lines->line[i].text);
    RD_CHECK(lay_out(lines, first, &l, err));
    RD_CHECK(choose_named_column(&l, err));
    if (l.separator == ',' && l.count > 1 && l.column == EVERY_COLUMN)
        RD_CHECK(settle_commas(&l, err));
    RD_CHECK(read_rows(&l, max_memory, table, err));
    if (table->rows > 1 && table->columns == 2 && counts_up(table->values, table->rows, 2))
        drop_first_column(table);
    if (table->rows > 1 && table->columns > 1)
        return rd_fail(err, RD_EINVALID, NULL,
                       "it has %zu columns; give one angle a line, or head their column \"angle\"",
                       table->columns);
    for (size_t i = 0; i < table->rows * table->columns; i++)
        if (!isfinite(table->values[i]))
            return rd_fail(err, RD_EINVALID, NULL, "line %zu: an angle must be a finite number",
                           l.rows[i / table->columns].number);
    return RD_OK;
}
