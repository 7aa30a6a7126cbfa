#include "server/cli/arguments.h"

#include "operators/operations/request.h"
#include "operators/schema/schema.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

bool rd_arguments_ask_help(int argc, char **argv) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return false;
}

static bool is_other_flag(const rd_argument_reader *reader, const char *name) {
    for (const char *const *flag = reader->other_flags; flag && *flag; flag++)
        if (strcmp(*flag, name) == 0)
            return true;
    return false;
}

static bool is_truth_value(const char *word) {
    int value = 0;
    const rd_param rows[] = {{.name = "", .type = RD_PARAM_FLAG, .fallback = word}, {0}};
    rd_error ignored;
    return word && rd_params_read(&(rd_param_group){"", rows, sizeof value}, &(rd_settings){0},
                                  &value, &ignored) == RD_OK;
}

/* Takes the flag at argv[*at], and its value. */
static rd_status read_flag(char **argv, int *at, const rd_argument_reader *reader, rd_error *err) {
    const char *word = argv[*at];
    const char *flag = strcmp(word, "-o") == 0 ? "output" : word + strspn(word, "-");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(flag, "="), flag);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    if (!is_other_flag(reader, name))
        RD_CHECK(rd_groups_check_name(reader->groups, name, err));
    const rd_param *param = rd_groups_find(reader->groups, name);
    const char *equals = strchr(flag, '=');
    const char *next = argv[*at + 1];
    if (equals)
        return reader->take(reader->context, name, equals + 1, err);
    if (param && param->type == RD_PARAM_FLAG && !is_truth_value(next))
        return reader->take(reader->context, name, "true", err);
    if (!next || strncmp(next, "--", 2) == 0)
        return rd_fail(err, RD_ESYNTAX, name, "%s needs a value", word);
    ++*at;
    return reader->take(reader->context, name, next, err);
}

rd_status rd_arguments_read(int argc, char **argv, const rd_argument_reader *reader,
                            rd_error *err) {
    bool flags_ended = false;
    for (int i = 1; i < argc; i++) {
        if (flags_ended || argv[i][0] != '-' || argv[i][1] == '\0')
            RD_CHECK(reader->take(reader->context, NULL, argv[i], err));
        else if (strcmp(argv[i], "--") == 0)
            flags_ended = true;
        else
            RD_CHECK(read_flag(argv, &i, reader, err));
    }
    return RD_OK;
}

rd_status rd_settings_from_environment(rd_settings *settings, const rd_param_group *const *groups,
                                       rd_error *err) {
    for (; *groups; groups++)
        for (const rd_param *param = (*groups)->params; param->name; param++) {
            char variable[96];
            snprintf(variable, sizeof variable, "RADOND_%s", param->name);
            for (char *letter = variable; *letter; letter++)
                *letter = (char)toupper((unsigned char)*letter);
            const char *value = getenv(variable);
            if (value && *value && !rd_settings_get(settings, param->name))
                RD_CHECK(rd_settings_set(settings, param->name, value, err));
        }
    return RD_OK;
}

static rd_status take_setting(void *settings, const char *name, const char *value, rd_error *err) {
    if (!name)
        return rd_fail(err, RD_ESYNTAX, NULL, "unexpected argument '%s'; see --help", value);
    return rd_settings_set(settings, name, value, err);
}

rd_status rd_arguments_settings(int argc, char **argv, const rd_param_group *const *groups,
                                rd_settings *settings, rd_error *err) {
    const rd_argument_reader reader = {settings, take_setting, groups, NULL};
    RD_CHECK(rd_arguments_read(argc, argv, &reader, err));
    return rd_settings_from_environment(settings, groups, err);
}
