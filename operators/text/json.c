#include "operators/text/json.h"

#include "operators/text/unicode.h"

#include <math.h>
#include <string.h>

static rd_status fail_at(const rd_text *text, const char *place, const char *fault, rd_error *err) {
    size_t line = 1;
    const char *line_start = text->data;
    for (const char *c = text->data; c < place; c++)
        if (*c == '\n')
            line++, line_start = c + 1;
    const int shown = (int)RD_MIN(strcspn(place, "\r\n"), (size_t)20);
    return rd_fail(err, RD_ESYNTAX, NULL, "invalid JSON at line %zu, column %zu: %s%s%.*s", line,
                   (size_t)(place - line_start) + 1, fault, shown ? " near: " : "", shown, place);
}

/* Finds what cJSON would let through, or would refuse without a reason. */
static rd_status screen(const rd_text *text, size_t max_depth, bool *unfinished, rd_error *err) {
    size_t depth = 0;
    bool quoted = false;
    for (const char *c = text->data; c < text->data + text->size; c++) {
        if (*c == '\0' || (quoted && *c == '\\' && strncmp(c, "\\u0000", 6) == 0))
            return fail_at(text, c, "a NUL character", err);
        if (*c == '"')
            quoted = !quoted;
        else if (quoted)
            c += *c == '\\' && c[1];
        else if ((*c == '[' || *c == '{') && ++depth > max_depth)
            return rd_fail(err, RD_ETOOBIG, NULL,
                           "the JSON is nested more than %zu deep (--max-json-depth)", max_depth);
        else if (*c == ',' && strspn(c + 1 + strspn(c + 1, " \t\r\n"), "]}") > 0)
            return fail_at(text, c, "a comma before a closing bracket", err);
        else if ((*c == ']' || *c == '}') && depth > 0)
            depth--;
    }
    *unfinished = quoted || depth > 0;
    return RD_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static rd_status check_keys(const cJSON *object, rd_error *err) {
    const char **names = NULL;
    size_t count = 0;
    RD_CHECK(RD_ALLOC(names, cJSON_GetArraySize(object), err));
    for (const cJSON *member = object->child; member; member = member->next)
        names[count++] = member->string;
    qsort(names, count, sizeof *names, compare_names);
    rd_status st = RD_OK;
    for (size_t i = 1; i < count && st == RD_OK; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            st = rd_fail(err, RD_ESYNTAX, NULL, "the JSON gives \"%.64s\" twice; keep one",
                         names[i]);
    free(names);
    return st;
}

static rd_status check_values(const cJSON *value, rd_error *err) {
    if (cJSON_IsNumber(value) && !isfinite(value->valuedouble))
        return rd_fail(err, RD_ESYNTAX, NULL, "the JSON holds a number too large for float64");
    if (cJSON_IsObject(value))
        RD_CHECK(check_keys(value, err));
    for (const cJSON *item = value->child; item; item = item->next)
        RD_CHECK(check_values(item, err));
    return RD_OK;
}

rd_status rd_json_parse(const void *bytes, size_t size, size_t max_depth, cJSON **out,
                        rd_error *err) {
    rd_status st = RD_OK;
    rd_text text = {0};
    cJSON *value = NULL;
    bool unfinished = false;
    rd_unicode_decode(&text, bytes, size);
    RD_TRY(rd_text_check(&text, err));
    if (max_depth == 0 || max_depth > CJSON_NESTING_LIMIT)
        max_depth = CJSON_NESTING_LIMIT;
    RD_TRY(screen(&text, max_depth, &unfinished, err));
    const char *end = text.data;
    value = cJSON_ParseWithLengthOpts(text.data, text.size + 1, &end, false);
    end += strspn(end, " \t\r\n");
    if (value && *end)
        RD_TRY(fail_at(&text, end, "text follows the value", err));
    if (!value) {
        st = fail_at(&text, end,
                     !*end        ? "it ends too soon"
                     : unfinished ? "a bracket or quote is not closed, or there is a fault"
                                  : "unexpected text",
                     err);
        goto done;
    }
    RD_TRY(check_values(value, err));
    *out = value;
    value = NULL;
done:
    cJSON_Delete(value);
    rd_text_free(&text);
    return st;
}

static void print_string(rd_text *text, const char *string) {
    rd_text_puts(text, "\"");
    for (const char *c = string; *c;) {
        const size_t length = rd_utf8_length(c);
        if (*c == '"' || *c == '\\')
            rd_text_printf(text, "\\%c", *c);
        else if (*c == '\n')
            rd_text_puts(text, "\\n");
        else if (length == 0 || (unsigned char)*c < ' ')
            rd_text_printf(text, "\\u%04x", (unsigned char)*c);
        else
            rd_text_append(text, c, length);
        c += RD_MAX(length, (size_t)1);
    }
    rd_text_puts(text, "\"");
}

static void print_items(rd_text *text, const cJSON *value) {
    const bool named = cJSON_IsObject(value);
    rd_text_puts(text, named ? "{" : "[");
    for (const cJSON *item = value->child; item; item = item->next) {
        if (named) {
            print_string(text, item->string);
            rd_text_puts(text, ":");
        }
        rd_json_print(text, item);
        rd_text_puts(text, item->next ? "," : "");
    }
    rd_text_puts(text, named ? "}" : "]");
}

void rd_json_print(rd_text *text, const cJSON *value) {
    if (cJSON_IsObject(value) || cJSON_IsArray(value))
        print_items(text, value);
    else if (cJSON_IsString(value))
        print_string(text, value->valuestring);
    else if (cJSON_IsRaw(value))
        rd_text_puts(text, value->valuestring);
    else if (cJSON_IsNumber(value) && isfinite(value->valuedouble))
        rd_text_number(text, value->valuedouble);
    else if (cJSON_IsBool(value))
        rd_text_puts(text, cJSON_IsTrue(value) ? "true" : "false");
    else
        rd_text_puts(text, "null");
}

rd_status rd_json_set(cJSON *object, const char *name, cJSON *value, rd_error *err) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    if (cJSON_AddItemToObject(object, name, value))
        return RD_OK;
    cJSON_Delete(value);
    return rd_fail_memory(err);
}

cJSON *rd_json_section(cJSON *object, const char *name) {
    cJSON *section = rd_json_get(object, name);
    if (cJSON_IsObject(section))
        return section;
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    return cJSON_AddObjectToObject(object, name);
}

rd_status rd_json_merge(cJSON *object, const cJSON *from, rd_error *err) {
    for (const cJSON *item = cJSON_IsObject(from) ? from->child : NULL; item; item = item->next)
        RD_CHECK(rd_json_set(object, item->string, cJSON_Duplicate(item, true), err));
    return RD_OK;
}
