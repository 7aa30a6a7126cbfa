/* Command-line words as settings. */
#pragma once

#include "operators/base/param.h"

typedef struct {
    void *context;
    /* `name` is the flag with underscores, or NULL for a word that is no flag. */
    rd_status (*take)(void *context, const char *name, const char *value, rd_error *err);
    const rd_param_group *const *groups; /* NULL-terminated */
    const char *const *other_flags;      /* that take a value; NULL-terminated, or NULL */
} rd_argument_reader;

/* Reads "--name value", "--name=value", a bare "--flag", and "-o value" for "--output". */
rd_status rd_arguments_read(int argc, char **argv, const rd_argument_reader *reader, rd_error *err);
bool rd_arguments_ask_help(int argc, char **argv);
/* Adds each parameter that is unset but has a RADOND_NAME variable. */
rd_status rd_settings_from_environment(rd_settings *settings, const rd_param_group *const *groups,
                                       rd_error *err);
/* For a command that takes these groups' flags and nothing else; the environment counts too. */
rd_status rd_arguments_settings(int argc, char **argv, const rd_param_group *const *groups,
                                rd_settings *settings, rd_error *err);
