#include "operators/base/settings.h"

#include "operators/base/text.h"

#include <string.h>

static rd_setting *find(const rd_settings *settings, const char *name) {
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->items[i].name, name) == 0)
            return &settings->items[i];
    return NULL;
}

const char *rd_settings_get(const rd_settings *settings, const char *name) {
    const rd_setting *item = find(settings, name);
    return item ? item->value : NULL;
}

bool rd_settings_says(const rd_settings *settings, const char *name, const char *word) {
    const char *value = rd_settings_get(settings, name);
    return value && strcasecmp(value, word) == 0;
}

rd_status rd_settings_set(rd_settings *settings, const char *name, const char *value,
                          rd_error *err) {
    const rd_setting fresh = {strdup(name), strdup(value)};
    rd_setting *items = fresh.name && fresh.value
                            ? reallocarray(settings->items, settings->count + 1, sizeof *items)
                            : NULL;
    if (!items) {
        free(fresh.name);
        free(fresh.value);
        return rd_fail_memory(err);
    }
    settings->items = items;
    rd_settings_remove(settings, fresh.name);
    items[settings->count++] = fresh;
    return RD_OK;
}

static rd_status set_text(rd_settings *settings, const char *name, rd_text *text, rd_error *err) {
    rd_status st = rd_text_check(text, err);
    if (st == RD_OK)
        st = rd_settings_set(settings, name, rd_text_string(text), err);
    rd_text_free(text);
    return st;
}

rd_status rd_settings_set_number(rd_settings *settings, const char *name, double value,
                                 rd_error *err) {
    rd_text text = {0};
    rd_text_number(&text, value);
    return set_text(settings, name, &text, err);
}

rd_status rd_settings_set_list(rd_settings *settings, const char *name, const double *values,
                               size_t count, rd_error *err) {
    rd_text text = {0};
    rd_text_puts(&text, "[");
    for (size_t i = 0; i < count; i++) {
        rd_text_puts(&text, i ? "," : "");
        rd_text_number(&text, values[i]);
    }
    rd_text_puts(&text, "]");
    return set_text(settings, name, &text, err);
}

void rd_settings_remove(rd_settings *settings, const char *name) {
    rd_setting *item = find(settings, name);
    if (!item)
        return;
    free(item->name);
    free(item->value);
    settings->count--;
    memmove(item, item + 1, (size_t)(settings->items + settings->count - item) * sizeof *item);
}

rd_status rd_settings_fill(rd_settings *settings, const rd_settings *from, rd_error *err) {
    for (size_t i = 0; i < from->count; i++)
        if (!find(settings, from->items[i].name))
            RD_CHECK(rd_settings_set(settings, from->items[i].name, from->items[i].value, err));
    return RD_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const rd_setting *)a)->name, ((const rd_setting *)b)->name);
}

void rd_settings_sort(rd_settings *settings) {
    if (settings->count > 0)
        qsort(settings->items, settings->count, sizeof *settings->items, compare_names);
}

rd_status rd_settings_parse(rd_settings *settings, const char *words, rd_error *err) {
    rd_status st = RD_OK;
    char *copy = NULL;
    char *rest = NULL;
    RD_TRY(rd_string_printf(&copy, err, "%s", words));
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(word, '=');
        if (!equals) {
            st = rd_fail(err, RD_ESYNTAX, word, "'%s' is not of the form name=value", word);
            goto done;
        }
        *equals = '\0';
        RD_TRY(rd_settings_set(settings, word, equals + 1, err));
    }
done:
    free(copy);
    return st;
}

void rd_settings_free(rd_settings *settings) {
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->items[i].name);
        free(settings->items[i].value);
    }
    free(settings->items);
    *settings = (rd_settings){0};
}
