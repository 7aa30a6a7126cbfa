/* Every subcommand in one form, from which the help and the references are written. */
#pragma once

#include "operators/base/text.h"
#include "server/cli/commands.h"

#define RD_PURPOSE "Tomographic reconstruction on OpenCL devices"

typedef struct {
    const char *name, *summary;
    const char *arguments; /* the words before the flags, each followed by a space */
    rd_group_list flags;
    const rd_operation *operation; /* one of these two */
    const rd_command *command;
} rd_usage;

/* The computations, then the other commands. False past the end. */
bool rd_usage_at(size_t index, rd_usage *usage);
/* Each group that some subcommand takes, once; NULL past the end. */
const rd_param_group *rd_usage_group(size_t index);
bool rd_group_list_has(const rd_group_list *list, const rd_param_group *group);
/* Appends the subcommands that take the group, with `quote` around each name. */
void rd_usage_takers(const rd_param_group *group, const char *quote, rd_text *text);

void rd_reference_markdown(rd_text *text);
void rd_reference_man(rd_text *text);
void rd_reference_bash(rd_text *text);
