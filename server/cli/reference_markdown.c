/* docs/reference.md */
#include "operators/schema/schema.h"
#include "server/cli/usage.h"
#include "server/http/routes.h"

#include <string.h>

/* Ends a table's row with this cell. */
static void put_last_cell(const char *words, rd_text *text) {
    for (; *words; words++)
        rd_text_printf(text, "%s%c", strchr("|*<", *words) ? "\\" : "", *words);
    rd_text_puts(text, " |\n");
}

static void put_commands(rd_text *text) {
    rd_usage usage;
    rd_text_puts(text, "\n## Commands\n\n| `radond` | Does |\n|---|---|\n");
    for (size_t i = 0; rd_usage_at(i, &usage); i++) {
        rd_text_printf(text, "| `%s%s%.*s` | ", usage.name, *usage.arguments ? " " : "",
                       (int)strlen(usage.arguments) - 1, usage.arguments);
        put_last_cell(usage.summary, text);
    }
}

static void put_routes(rd_text *text) {
    rd_route route;
    rd_text_puts(text, "\n## Routes\n\n| Route | Does |\n|---|---|\n");
    for (size_t i = 0; rd_route_at(i, &route); i++) {
        rd_text_printf(text, "| `%s %s` | ", route.method, rd_route_get_path(&route).text);
        put_last_cell(route.summary, text);
    }
}

static void put_param(const rd_param *param, bool as_flag, rd_text *text) {
    rd_text values = {0};
    rd_text description = {0};
    rd_param_values(param, &values);
    rd_param_description(param, &description);
    rd_text_puts(text, "| `");
    if (as_flag)
        rd_param_flag(param, text);
    else
        rd_text_puts(text, param->name);
    rd_text_puts(text, "` | ");
    for (const char *at = rd_text_string(&values); *at; at++)
        if (*at == '|')
            rd_text_puts(text, ", ");
        else if (!strchr("[]", *at))
            rd_text_append(text, at, 1);
    rd_text_puts(text, " | ");
    put_last_cell(rd_text_string(&description), text);
    rd_text_free(&values);
    rd_text_free(&description);
}

static void put_params(const rd_param_group *group, bool as_flags, rd_text *text) {
    rd_text_puts(text, ".\n\n| Name | Value | Meaning |\n|---|---|---|\n");
    for (const rd_param *param = group->params; param->name; param++)
        put_param(param, as_flags, text);
}

static void put_title(const rd_param_group *group, rd_text *text) {
    rd_text_puts(text, "\n### ");
    rd_group_title(group, text);
    rd_text_puts(text, "\n\nFor ");
}

static bool is_for_requests(const rd_param_group *group) {
    for (const rd_operation *const *operation = rd_operations; *operation; operation++) {
        const rd_group_list list = rd_operation_groups(*operation, NULL);
        if (rd_group_list_has(&list, group))
            return true;
    }
    return false;
}

static void put_command_groups(bool for_requests, rd_text *text) {
    const rd_param_group *group = NULL;
    for (size_t i = 0; (group = rd_usage_group(i)); i++) {
        if (is_for_requests(group) != for_requests)
            continue;
        put_title(group, text);
        rd_usage_takers(group, "`", text);
        put_params(group, !for_requests, text);
    }
}

static size_t first_route_with(const rd_param_group *query) {
    rd_route route;
    size_t index = 0;
    while (rd_route_at(index, &route) && route.query != query)
        index++;
    return index;
}

static void put_route_groups(rd_text *text) {
    rd_route first;
    rd_route route;
    for (size_t i = 0; rd_route_at(i, &first); i++) {
        if (!first.query || first_route_with(first.query) != i)
            continue;
        put_title(first.query, text);
        for (size_t k = i; rd_route_at(k, &route); k++)
            if (route.query == first.query)
                rd_text_printf(text, "%s`%s %s`", k > i ? ", " : "", route.method, route.path);
        put_params(first.query, false, text);
    }
}

void rd_reference_markdown(rd_text *text) {
    rd_text_puts(text, "# Reference\n\n"
                       "`make -C build reference` writes this page from the program's own tables.\n"
                       "A running service has the same, with ranges, at `/v1/openapi.json`.\n");
    put_commands(text);
    put_routes(text);
    rd_text_puts(text, "\n## Parameters of the computations\n\n"
                       "Each has one name in a query, a form and JSON. On the command line, "
                       "`pixel_size` is `--pixel-size`.\n");
    put_command_groups(true, text);
    rd_text_puts(text, "\n## Parameters of the other routes\n");
    put_route_groups(text);
    rd_text_puts(text, "\n## Flags of the program\n");
    put_command_groups(false, text);
}
