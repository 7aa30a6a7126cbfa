#include "server/cli/usage.h"

#include "server/cli/invocation.h"

static rd_usage usage_of_operation(const rd_operation *operation) {
    static const char *const arguments[2][2] = {{"", "-o OUTPUT "},
                                                {"INPUT... ", "INPUT... -o OUTPUT "}};
    return (rd_usage){operation->name, operation->summary,
                      arguments[operation->takes_data][operation->gives_array],
                      rd_invocation_groups(operation), .operation = operation};
}

static rd_usage usage_of_command(const rd_command *command) {
    rd_usage usage = {command->name, command->summary, command->arguments ? command->arguments : "",
                      .command = command};
    for (size_t i = 0; command->groups[i]; i++)
        usage.flags.groups[i] = command->groups[i];
    return usage;
}

bool rd_usage_at(size_t index, rd_usage *usage) {
    for (const rd_operation *const *operation = rd_operations; *operation; operation++)
        if (index-- == 0) {
            *usage = usage_of_operation(*operation);
            return true;
        }
    for (const rd_command *command = rd_commands; command->name; command++)
        if (index-- == 0) {
            *usage = usage_of_command(command);
            return true;
        }
    return false;
}

bool rd_group_list_has(const rd_group_list *list, const rd_param_group *group) {
    const rd_param_group *const *each = list->groups;
    while (*each && *each != group)
        each++;
    return *each;
}

static size_t first_taker(const rd_param_group *group) {
    rd_usage usage;
    size_t index = 0;
    while (rd_usage_at(index, &usage) && !rd_group_list_has(&usage.flags, group))
        index++;
    return index;
}

const rd_param_group *rd_usage_group(size_t index) {
    rd_usage usage;
    for (size_t i = 0; rd_usage_at(i, &usage); i++)
        for (const rd_param_group *const *group = usage.flags.groups; *group; group++)
            if (first_taker(*group) == i && index-- == 0)
                return *group;
    return NULL;
}

void rd_usage_takers(const rd_param_group *group, const char *quote, rd_text *text) {
    rd_usage usage;
    const size_t first = first_taker(group);
    for (size_t i = first; rd_usage_at(i, &usage); i++)
        if (rd_group_list_has(&usage.flags, group))
            rd_text_printf(text, "%s%s%s%s", i > first ? ", " : "", quote, usage.name, quote);
}
