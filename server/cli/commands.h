/* The subcommands. Each takes its own name as argv[0], and gives the exit status. */
#pragma once

#include "server/task/operation.h"

typedef struct {
    const char *name, *summary;
    const rd_param_group *const *groups; /* its flags; NULL when `main` reads its own */
    int (*run)(const rd_settings *settings);
    int (*main)(int argc, char **argv);
} rd_command;

/* Those that are not computations; ends with {0}. */
extern const rd_command rd_commands[];

int rd_compute_main(const rd_operation *operation, int argc, char **argv);

extern const rd_param_group *const rd_devices_groups[];
int rd_devices_main(const rd_settings *settings);
