#include "server/http/form.h"

#include <string.h>

enum { LONGEST_HEADERS = 16 << 10 };

static rd_status refuse(rd_error *err) {
    return rd_fail(err, RD_ESYNTAX, NULL,
                   "the form is damaged or cut short; check the boundary in its Content-Type");
}

/* Appends the value of `; name=value` or `; name="value"` in one line of a header. */
static bool read_parameter(const char *line, const char *name, rd_text *value) {
    for (const char *at = line + strcspn(line, ";\r"); *at == ';'; at += strcspn(at, ";\r")) {
        at += strspn(at, "; \t");
        const size_t length = strcspn(at, "=;\r");
        const bool is_wanted = length == strlen(name) && strncasecmp(at, name, length) == 0;
        at += length + (at[length] == '=');
        const bool is_quoted = *at == '"';
        const size_t size = strcspn(at += is_quoted, is_quoted ? "\"\r" : "; \t\r");
        if (is_wanted) {
            rd_text_append(value, at, size);
            return true;
        }
        at += size;
    }
    return false;
}

rd_status rd_form_open(rd_form *form, const char *content_type, rd_error *err) {
    rd_text_puts(&form->delimiter, "\r\n--");
    rd_text_puts(&form->pending, "\r\n"); /* the first delimiter may start the body */
    if (!read_parameter(content_type, "boundary", &form->delimiter) || form->delimiter.size == 4)
        return refuse(err);
    return rd_text_check(&form->delimiter, err);
}

static rd_status read_headers(rd_form *form, const char *headers, rd_error *err) {
    const char *line = strcasestr(headers, "\nContent-Disposition:");
    rd_text name = {0}, file_name = {0};
    const bool has_name = line && read_parameter(line, "name", &name),
               is_file = line && read_parameter(line, "filename", &file_name);
    const rd_status st = has_name
                             ? form->begin_part(form->context, rd_text_string(&name),
                                                is_file ? rd_text_string(&file_name) : NULL, err)
                             : rd_fail(err, RD_ESYNTAX, NULL, "a part of the form has no name");
    rd_text_free(&name);
    rd_text_free(&file_name);
    return st;
}

/* Takes what it can of the bytes from *at on; leaves *at as it is when it needs more. */
static rd_status advance(rd_form *form, char **at, char *end, rd_error *err) {
    const size_t size = (size_t)(end - *at);
    if (form->state == RD_FORM_ENDED ||
        (form->state == RD_FORM_HEADERS && strncmp(*at, "--", 2) == 0)) {
        form->state = RD_FORM_ENDED;
        *at = end;
        return RD_OK;
    }
    const char *mark = form->state == RD_FORM_HEADERS ? "\r\n\r\n" : form->delimiter.data;
    char *start = *at, *found = memmem(start, size, mark, strlen(mark));
    if (form->state == RD_FORM_HEADERS) {
        if (!found)
            return size > LONGEST_HEADERS ? refuse(err) : RD_OK;
        *found = '\0';
        *at = found + strlen(mark);
        form->state = RD_FORM_PART;
        return read_headers(form, start, err);
    }
    const size_t taken = found ? (size_t)(found - start) : size - RD_MIN(size, strlen(mark) - 1);
    const bool is_part = form->state == RD_FORM_PART;
    *at += taken + (found ? strlen(mark) : 0);
    form->state = found ? RD_FORM_HEADERS : form->state;
    return is_part && taken ? form->take(form->context, start, taken, err) : RD_OK;
}

rd_status rd_form_feed(rd_form *form, const char *bytes, size_t size, rd_error *err) {
    rd_text *pending = &form->pending;
    rd_text_append(pending, bytes, size);
    RD_CHECK(rd_text_check(pending, err));
    char *at = pending->data, *end = at + pending->size;
    for (const char *before = NULL; at != before;) {
        before = at;
        RD_CHECK(advance(form, &at, end, err));
    }
    pending->size = (size_t)(end - at);
    if (at)
        memmove(pending->data, at, pending->size + 1);
    return RD_OK;
}

rd_status rd_form_finish(const rd_form *form, rd_error *err) {
    return form->state == RD_FORM_ENDED ? RD_OK : refuse(err);
}

void rd_form_close(rd_form *form) {
    rd_text_free(&form->delimiter);
    rd_text_free(&form->pending);
}
