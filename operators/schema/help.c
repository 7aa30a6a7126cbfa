/* A parameter as help text. */
#include "operators/schema/schema.h"

#include <ctype.h>
#include <string.h>

enum { LINE_WIDTH = 80, INDENT = 6 };

void rd_param_flag(const rd_param *param, rd_text *text) {
    rd_text_puts(text, "--");
    for (const char *at = param->name; *at; at++)
        rd_text_append(text, *at == '_' ? "-" : at, 1);
}

void rd_param_values(const rd_param *param, rd_text *text) {
    static const char *const kinds[] = {
        [RD_PARAM_FLAG] = "[true|false]", [RD_PARAM_INT] = "N",     [RD_PARAM_DOUBLE] = "X",
        [RD_PARAM_CHOICE] = "",           [RD_PARAM_TEXT] = "TEXT", [RD_PARAM_NUMBERS] = "X,...",
        [RD_PARAM_BYTES] = "SIZE"};
    rd_text_puts(text, kinds[param->type]);
    for (size_t i = 0; param->choices && param->choices[i]; i++)
        rd_text_printf(text, "%s%s", i ? "|" : "", param->choices[i]);
    if (param->keyword)
        rd_text_printf(text, "|%s", param->keyword);
}

void rd_param_description(const rd_param *param, rd_text *text) {
    const char *fallback = param->fallback ? param->fallback : param->automatic;
    rd_text_printf(text, "%s.", param->help);
    if (param->unit)
        rd_text_printf(text, " Unit: %s.", param->unit);
    if (fallback)
        rd_text_printf(text, " Default: %s.", fallback);
}

static void append_wrapped(const char *words, rd_text *help) {
    size_t column = LINE_WIDTH;
    while (*words) {
        const size_t length = strcspn(words, " ");
        if (column + 1 + length > LINE_WIDTH) {
            rd_text_printf(help, "\n%*s", INDENT - 1, "");
            column = INDENT - 1;
        }
        rd_text_printf(help, " %.*s", (int)length, words);
        column += 1 + length;
        words += length + strspn(words + length, " ");
    }
    rd_text_puts(help, "\n");
}

void rd_group_title(const rd_param_group *group, rd_text *text) {
    rd_text_printf(text, "%c%s", toupper((unsigned char)group->title[0]), group->title + 1);
}

void rd_group_help(const rd_param_group *group, rd_text *help) {
    rd_text_puts(help, "\n");
    rd_group_title(group, help);
    rd_text_puts(help, ":\n");
    for (const rd_param *param = group->params; param->name; param++) {
        rd_text description = {0};
        rd_param_description(param, &description);
        rd_text_puts(help, "  ");
        rd_param_flag(param, help);
        rd_text_puts(help, " ");
        rd_param_values(param, help);
        append_wrapped(rd_text_string(&description), help);
        rd_text_free(&description);
    }
}
