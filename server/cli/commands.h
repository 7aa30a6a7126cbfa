/* The subcommands. Each takes its own name as argv[0], and gives the exit status. */
#pragma once

#include "operators/operations/computation.h"

typedef struct {
    const char *name, *summary;
    const rd_param_group *const *groups; /* its flags */
    int (*run)(const rd_settings *settings);
    /* In place of `run`, for a command that takes more than flags: the words in `arguments`. */
    int (*main)(int argc, char **argv);
    const char *arguments;
} rd_command;

/* Those that are not computations; ends with {0}. */
extern const rd_command rd_commands[];

int rd_compute_main(const rd_operation *operation, int argc, char **argv);
int rd_replay_main(int argc, char **argv);

extern const rd_param_group *const rd_devices_groups[];
int rd_devices_main(const rd_settings *settings);

extern const rd_param_group *const rd_doctor_groups[];
int rd_doctor_main(const rd_settings *settings);

extern const rd_param_group *const rd_reference_groups[];
int rd_reference_main(const rd_settings *settings);
