/* Picks the subcommand, and prints its help. */
#include "operators/runtime/runtime.h"
#include "operators/schema/schema.h"
#include "server/captures/replay.h"
#include "server/cli/arguments.h"
#include "server/cli/commands.h"
#include "server/cli/serve.h"
#include "server/cli/shards.h"
#include "server/cli/terminal.h"
#include "server/cli/usage.h"
#include "server/cluster/slurm.h"
#include "server/sandbox/hdf5_trial.h"
#include "server/sandbox/upload.h"

#include <stdio.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

const rd_command rd_commands[] = {
    {"serve", "Run the HTTP service and its page", rd_serve_groups, .run = rd_serve_main},
    {"devices", "List the OpenCL devices", rd_devices_groups, .run = rd_devices_main},
    {"doctor", "Try the OpenCL drivers, and explain what is missing or broken", rd_doctor_groups,
     .run = rd_doctor_main},
    {"join", "Make one result of the shards that --shard computed", rd_join_groups,
     .run = rd_join_main},
    {RD_SHARD_COMMAND, "Compute one shard of a job, as the tasks of --executor slurm do",
     rd_shard_groups, .run = rd_shard_main},
    {"replay", "Run a captured kernel call again; exit with 1 if its results differ",
     rd_replay_groups, .main = rd_replay_main, .arguments = "CAPTURE "},
    {"reference", "Print every command and parameter: as a manual, or as bash completion",
     rd_reference_groups, .run = rd_reference_main},
    {0}};

static void print_commands(FILE *to) {
    rd_usage usage;
    fputs("Usage: radond COMMAND [ARGUMENT]...\n\n" RD_PURPOSE ".\n\n", to);
    for (size_t i = 0; rd_usage_at(i, &usage); i++)
        fprintf(to, "  %-12s %s\n", usage.name, usage.summary);
    fputs("\n`radond COMMAND --help` lists a command's parameters.\n", to);
}

static int print_help(const rd_usage *usage) {
    rd_text help = {0};
    rd_text_printf(&help, "Usage: radond %s %s[--PARAMETER VALUE]...\n\n%s.\n", usage->name,
                   usage->arguments, usage->summary);
    for (const rd_param_group *const *group = usage->flags.groups; *group; group++)
        rd_group_help(*group, &help);
    fputs(rd_text_string(&help), stdout);
    rd_text_free(&help);
    return EXIT_SUCCESS;
}

static int run_command(const rd_command *command, int argc, char **argv) {
    if (command->main)
        return command->main(argc, argv);
    rd_error err;
    rd_settings settings = {0};
    const int status = rd_arguments_settings(argc, argv, command->groups, &settings, &err)
                           ? rd_terminal_fail(&err)
                           : command->run(&settings);
    rd_settings_free(&settings);
    return status;
}

static int run(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, RD_SANDBOX_COMMAND) == 0)
        return rd_sandbox_main(argc - 1, argv + 1);
    rd_usage usage;
    for (size_t i = 0; rd_usage_at(i, &usage); i++) {
        if (strcmp(usage.name, name) != 0)
            continue;
        if (rd_arguments_ask_help(argc - 1, argv + 1))
            return print_help(&usage);
        return usage.operation ? rd_compute_main(usage.operation, argc - 1, argv + 1)
                               : run_command(usage.command, argc - 1, argv + 1);
    }
    if (strcmp(name, "--version") == 0) {
        puts("radond " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    if (rd_arguments_ask_help(argc, argv) || strcmp(name, "help") == 0) {
        print_commands(stdout);
        return EXIT_SUCCESS;
    }
    if (*name)
        rd_terminal_say("unknown command: ", name);
    print_commands(stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    rd_hdf5_trial_set_up(argc, argv);
    rd_runtime_own_process();
    rd_terminal_note_signals();
    const int status = run(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    rd_terminal_say("", "cannot write to the standard output");
    return status == EXIT_SUCCESS ? EXIT_FAILURE : status;
}
