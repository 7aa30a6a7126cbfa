/* Picks the subcommand, and prints its help. */
#include "server/cli/arguments.h"
#include "server/cli/commands.h"
#include "server/cli/invocation.h"
#include "server/cli/serve.h"
#include "server/cli/terminal.h"
#include "server/debug/replay.h"
#include "server/debug/upload.h"
#include "server/schema/schema.h"

#include <stdio.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

const rd_command rd_commands[] = {
    {"serve", "Run the HTTP service and its page", rd_serve_groups, rd_serve_main, NULL},
    {"devices", "List the OpenCL devices", rd_devices_groups, rd_devices_main, NULL},
    {"replay", "Run a captured kernel call again", NULL, NULL, rd_replay_main},
    {0}};

static void print_commands(FILE *to) {
    fputs(
        "Usage: radond COMMAND [ARGUMENT]...\n\nTomographic reconstruction on OpenCL devices.\n\n",
        to);
    for (const rd_operation *const *operation = rd_operations; *operation; operation++)
        fprintf(to, "  %-12s %s\n", (*operation)->name, (*operation)->summary);
    for (const rd_command *command = rd_commands; command->name; command++)
        fprintf(to, "  %-12s %s\n", command->name, command->summary);
    fputs("\n`radond COMMAND --help` lists a command's parameters.\n", to);
}

static int print_help(const char *name, const char *arguments, const char *summary,
                      const rd_param_group *const *groups) {
    rd_text help = {0};
    rd_text_printf(&help, "Usage: radond %s %s[--PARAMETER VALUE]...\n\n%s.\n", name, arguments,
                   summary);
    for (; *groups; groups++)
        rd_group_help(*groups, &help);
    fputs(rd_text_string(&help), stdout);
    rd_text_free(&help);
    return EXIT_SUCCESS;
}

static int run_operation(const rd_operation *operation, int argc, char **argv) {
    static const char *const arguments[2][2] = {{"", "-o OUTPUT "},
                                                {"INPUT... ", "INPUT... -o OUTPUT "}};
    if (!rd_arguments_ask_help(argc, argv))
        return rd_compute_main(operation, argc, argv);
    const rd_group_list list = rd_invocation_groups(operation);
    return print_help(operation->name, arguments[operation->takes_data][operation->gives_array],
                      operation->summary, list.groups);
}

static int run_command(const rd_command *command, int argc, char **argv) {
    if (command->main)
        return command->main(argc, argv);
    if (rd_arguments_ask_help(argc, argv))
        return print_help(command->name, "", command->summary, command->groups);
    rd_error err;
    rd_settings settings = {0};
    const int status = rd_arguments_settings(argc, argv, command->groups, &settings, &err)
                           ? rd_terminal_fail(&err)
                           : command->run(&settings);
    rd_settings_free(&settings);
    return status;
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, RD_SANDBOX_COMMAND) == 0)
        return rd_sandbox_main(argc - 1, argv + 1);
    if (rd_operation_find(name))
        return run_operation(rd_operation_find(name), argc - 1, argv + 1);
    for (const rd_command *command = rd_commands; command->name; command++)
        if (strcmp(command->name, name) == 0)
            return run_command(command, argc - 1, argv + 1);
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
