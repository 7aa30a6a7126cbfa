#include "operators/text/lines.h"

#include "operators/text/unicode.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

enum { LONGEST_NUMBER = 400 };
static const char digits[] = "0123456789";

/* Replaces line endings and typographic characters by their plain forms. */
static void simplify(rd_lines *lines) {
    static const struct {
        const char *from;
        char to;
    } plain[] = {{"\r\n", '\n'},   {"\r", '\n'},     {"\x1a", '\n'},   {"\f", '\n'},
                 {"\u2212", '-'},  {"\u2013", '-'},  {"\u00a0", ' '},  {"\u202f", ' '},
                 {"\u2009", ' '},  {"\u2019", '\''}, {"\u201c", '"'},  {"\u201d", '"'},
                 {"\ufeff", '\0'}, {"\u200b", '\0'}, {"\u00b0", '\0'}, {"\xb0", '\0'},
                 {"\xa0", ' '}};
    char *to = lines->text.data;
    for (const char *from = to; *from;) {
        size_t i = isprint((unsigned char)*from) ? RD_COUNT(plain) : 0;
        while (i < RD_COUNT(plain) && strncmp(from, plain[i].from, strlen(plain[i].from)) != 0)
            i++;
        if (i < RD_COUNT(plain)) {
            lines->has_degree_sign |= strchr(plain[i].from, '\xb0') != NULL;
            from += strlen(plain[i].from);
            if (plain[i].to)
                *to++ = plain[i].to;
        } else {
            for (size_t left = RD_MAX(rd_utf8_length(from), (size_t)1); left > 0; left--)
                *to++ = *from++;
        }
    }
    *to = '\0';
}

rd_status rd_lines_read(const void *bytes, size_t size, rd_lines *lines, rd_error *err) {
    rd_unicode_decode(&lines->text, bytes, size);
    RD_CHECK(rd_text_check(&lines->text, err));
    while (lines->text.size > 0 && lines->text.data[lines->text.size - 1] == '\0')
        lines->text.size--;
    if (strlen(lines->text.data) < lines->text.size)
        return rd_fail(err, RD_ESYNTAX, NULL, "the text holds a NUL byte; save it as UTF-8");
    simplify(lines);
    size_t most = 1;
    for (const char *c = lines->text.data; *c; c++)
        most += *c == '\n' && c[1] != '\n';
    RD_CHECK(RD_ALLOC(lines->line, most, err));
    char *rest = lines->text.data;
    bool empty_cells = false;
    for (size_t number = 1; rest; number++) {
        char *text = strsep(&rest, "\n");
        text += strspn(text, " ");
        for (char *end = text + strlen(text); end > text && strchr(" \t", end[-1]);)
            *--end = '\0';
        const bool has_content = text[strspn(text, " \t,;|\"")];
        if (has_content)
            lines->line[lines->count++] = (rd_line){text, number, empty_cells};
        empty_cells = !has_content && (empty_cells || *text);
    }
    return RD_OK;
}

void rd_lines_free(rd_lines *lines) {
    rd_text_free(&lines->text);
    free(lines->line);
    *lines = (rd_lines){0};
}

bool rd_cell_next(const char **rest, char separator, rd_cell *cell) {
    if (!*rest)
        return false;
    const char *start = *rest + strspn(*rest, separator == '\t' ? " " : " \t");
    const char *end = start;
    for (bool quoted = false; *end; end++) {
        quoted ^= *end == '"';
        if (!quoted && (*end == separator || (separator == ' ' && *end == '\t')))
            break;
    }
    *rest = *end ? end + 1 : NULL;
    while (start < end && strchr(" \t\"'", *start))
        start++;
    while (start < end && strchr(" \t\"':", end[-1])) /* ':' ends a row's number */
        end--;
    *cell = (rd_cell){start, (size_t)(end - start)};
    return true;
}

/* Whether `mark` parts the whole number into thousands, as in 12,345,678. */
static bool groups_thousands(const char *text, char mark) {
    text += *text == '-' || *text == '+';
    const size_t lead = strspn(text, digits);
    if (lead == 0 || lead > 3 || *text == '0' || text[lead] != mark)
        return false;
    for (text += lead; *text == mark; text += 4)
        if (strspn(text + 1, digits) != 3)
            return false;
    return !*text || (strchr(".,", *text) && !strchr(text, mark));
}

/* The decimal mark that the text alone implies; '?' if its one mark could be either, or 0. */
static char own_mark(const char *text) {
    const char *first = strpbrk(text, ".,");
    if (!first)
        return '\0';
    if (!groups_thousands(text, *first))
        return *first;
    return !strpbrk(first + 1, ".,") ? '?' : *first == '.' ? ',' : '.';
}

static bool copy_cell(rd_cell cell, char text[LONGEST_NUMBER + 1]) {
    const size_t size = RD_MIN(cell.size, (size_t)LONGEST_NUMBER);
    memcpy(text, cell.text, size);
    text[size] = '\0';
    return size > 0 && size == cell.size;
}

void rd_cell_note_mark(rd_cell cell, rd_decimal_marks *marks) {
    char text[LONGEST_NUMBER + 1];
    if (copy_cell(cell, text) && !text[strspn(text, "0123456789+-.,eE '")]) {
        marks->point |= own_mark(text) == '.';
        marks->comma |= own_mark(text) == ',';
    }
}

rd_cell_kind rd_cell_number(rd_cell cell, rd_decimal_marks marks, double *value) {
    char text[LONGEST_NUMBER + 1];
    if (!copy_cell(cell, text) || strpbrk(text, "xX("))
        return RD_CELL_TEXT;
    char mark = own_mark(text);
    if (mark == '?') {
        if (marks.point == marks.comma && (marks.comma || strchr(text, ',')))
            return RD_CELL_AMBIGUOUS;
        mark = marks.comma ? ',' : '.';
    }
    const char *first = strpbrk(text, "., '");
    const char group = first && *first != mark && groups_thousands(text, *first) ? *first : '\0';
    char *to = text;
    for (const char *from = text; *from; from++)
        if (*from != group) /* Fortran writes D before an exponent */
            *to++ = *from == mark ? '.' : *from == 'D' || *from == 'd' ? 'e' : *from;
    *to = '\0';
    char *end = NULL;
    errno = 0;
    *value = strtod(text, &end);
    return *end || end == text || (errno == ERANGE && isinf(*value)) ? RD_CELL_TEXT
                                                                     : RD_CELL_NUMBER;
}
