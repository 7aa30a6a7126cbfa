#include "operators/base/param.h"

#include "operators/base/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t\r\n"

static rd_status refuse(const rd_param *param, const char *text, const char *expected,
                        rd_error *err) {
    return rd_fail(err, RD_EINVALID, param->name, "%s must be %s%s%s, not '%.60s'", param->name,
                   expected, param->keyword ? " or " : "", param->keyword ? param->keyword : "",
                   text);
}

static rd_status check_range(const rd_param *param, double value, rd_error *err) {
    if (!param->bounded || (value >= param->min && value <= param->max))
        return RD_OK;
    return rd_fail(err, RD_EINVALID, param->name, "%s must be between %.10g and %.10g, not %.10g",
                   param->name, param->min, param->max, value);
}

static bool is_blank(const char *text) {
    return text[strspn(text, SPACES)] == '\0';
}

static rd_status parse_double(const rd_param *param, const char *text, double *value,
                              rd_error *err) {
    char *end = NULL;
    *value = strtod(text, &end);
    if (end == text || !is_blank(end) || !isfinite(*value))
        return refuse(param, text, *end == ',' ? "a number with a decimal point" : "a number", err);
    return check_range(param, *value, err);
}

static rd_status parse_int(const rd_param *param, const char *text, int *value, rd_error *err) {
    double number = 0;
    RD_CHECK(parse_double(param, text, &number, err));
    if (number != floor(number) || fabs(number) > INT_MAX)
        return refuse(param, text, "a whole number", err);
    *value = (int)number;
    return RD_OK;
}

static rd_status parse_flag(const rd_param *param, const char *text, int *value, rd_error *err) {
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < RD_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *value = (int)(i % 2);
            return RD_OK;
        }
    return refuse(param, text, "true or false", err);
}

static rd_status parse_choice(const rd_param *param, const char *text, int *value, rd_error *err) {
    for (int i = 0; param->choices[i]; i++)
        if (strcasecmp(text, param->choices[i]) == 0) {
            *value = i;
            return RD_OK;
        }
    rd_text list = {0};
    for (int i = 0; param->choices[i]; i++)
        rd_text_printf(&list, "%s%s", i ? ", " : "one of ", param->choices[i]);
    const rd_status st = refuse(param, text, rd_text_string(&list), err);
    rd_text_free(&list);
    return st;
}

static rd_status parse_bytes(const rd_param *param, const char *text, size_t *value,
                             rd_error *err) {
    static const char prefixes[] = "KMGTP";
    char *end = NULL;
    double bytes = strtod(text, &end);
    const bool has_number = end != text;
    end += strspn(end, SPACES);
    const char *prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    if (prefix) {
        bytes *= pow(1024, (double)(prefix - prefixes + 1));
        end += end[1] == 'i' ? 2 : 1;
    }
    end += toupper((unsigned char)*end) == 'B';
    if (!has_number || !is_blank(end) || !(bytes >= 0 && bytes < 0x1p63))
        return refuse(param, text, "a size such as 512M or 8G", err);
    *value = (size_t)bytes;
    return check_range(param, bytes, err);
}

/* Numbers between commas or spaces. Brackets only group, so nested JSON lists read flat. */
static rd_status parse_numbers(const rd_param *param, const char *text, rd_numbers *list,
                               rd_error *err) {
    RD_CHECK(RD_ALLOC(list->values, strlen(text) / 2 + 1, err));
    for (const char *at = text + strspn(text, SPACES "[]"); *at;) {
        char *end = NULL;
        const double value = strtod(at, &end);
        if (end == at || !isfinite(value) || !strchr(SPACES ",]", *end))
            return rd_fail(err, RD_EINVALID, param->name,
                           "item %zu of %s is '%.*s', which is not a finite number",
                           list->count + 1, param->name, (int)RD_MIN(strcspn(at, ",]"), 40U), at);
        RD_CHECK(check_range(param, value, err));
        list->values[list->count++] = value;
        at = end + strspn(end, SPACES "]");
        at += *at == ',';
        at += strspn(at, SPACES "[]");
    }
    if (list->count == 0)
        return rd_fail(err, RD_EINVALID, param->name, "%s is an empty list", param->name);
    list->is_list = list->count > 1 || strpbrk(text, ",[");
    return RD_OK;
}

static rd_status parse(const rd_param *param, const char *text, void *field, rd_error *err) {
    switch (param->type) {
    case RD_PARAM_FLAG:
        return parse_flag(param, text, field, err);
    case RD_PARAM_INT:
        return parse_int(param, text, field, err);
    case RD_PARAM_DOUBLE:
        return parse_double(param, text, field, err);
    case RD_PARAM_CHOICE:
        return parse_choice(param, text, field, err);
    case RD_PARAM_NUMBERS:
        return parse_numbers(param, text, field, err);
    case RD_PARAM_BYTES:
        return parse_bytes(param, text, field, err);
    case RD_PARAM_TEXT:
        *(const char **)field = text;
    }
    return RD_OK;
}

static void mark_unset(const rd_param *param, void *field) {
    if (param->type == RD_PARAM_DOUBLE)
        *(double *)field = NAN;
    if (param->type == RD_PARAM_FLAG || param->type == RD_PARAM_INT ||
        param->type == RD_PARAM_CHOICE)
        *(int *)field = RD_UNSET;
}

bool rd_param_is_keyword(const rd_param *param, const char *text) {
    for (const char *word = param->keyword; word && *word; word += strspn(word, "|")) {
        const size_t length = strcspn(word, "|");
        if (strlen(text) == length && strncasecmp(text, word, length) == 0)
            return true;
        word += length;
    }
    return false;
}

bool rd_param_names_array(const rd_param *param, const char *text) {
    if (!param->takes_array || rd_param_is_keyword(param, text))
        return false;
    return param->type == RD_PARAM_TEXT || text[strspn(text, SPACES "[],0123456789+-.eE")] != '\0';
}

rd_status rd_params_read(const rd_param_group *group, const rd_settings *settings, void *options,
                         rd_error *err) {
    memset(options, 0, group->size);
    for (const rd_param *param = group->params; param->name; param++) {
        void *field = (char *)options + param->offset;
        const char *text = rd_settings_get(settings, param->name);
        text = text ? text : param->fallback;
        if (!text || rd_param_is_keyword(param, text) ||
            (param->type != RD_PARAM_TEXT && rd_param_names_array(param, text))) {
            mark_unset(param, field);
        } else if (parse(param, text, field, err)) {
            rd_params_free(group, options);
            return rd_error_status(err);
        }
    }
    return RD_OK;
}

void rd_params_free(const rd_param_group *group, void *options) {
    for (const rd_param *param = group->params; param->name; param++)
        if (param->type == RD_PARAM_NUMBERS) {
            rd_numbers *list = (rd_numbers *)((char *)options + param->offset);
            free(list->values);
            *list = (rd_numbers){0};
        }
}

rd_status rd_params_check(const rd_param_group *group, const rd_settings *settings, rd_error *err) {
    char *options = NULL;
    RD_CHECK(RD_ALLOC(options, group->size, err));
    const rd_status st = rd_params_read(group, settings, options, err);
    rd_params_free(group, options);
    free(options);
    return st;
}

const rd_param *rd_params_find(const rd_param_group *group, const char *name) {
    for (const rd_param *param = group->params; param->name; param++)
        if (strcmp(param->name, name) == 0)
            return param;
    return NULL;
}
