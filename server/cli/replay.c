/* `radond replay` */
#include "server/cli/commands.h"

#include "server/captures/replay.h"
#include "server/cli/arguments.h"
#include "server/cli/terminal.h"

enum { MATCH, MISMATCH, TROUBLE };

typedef struct {
    const char *path;
    rd_settings settings;
} command_line;

static rd_status take(void *context, const char *name, const char *value, rd_error *err) {
    command_line *line = context;
    if (name)
        return rd_settings_set(&line->settings, name, value, err);
    if (line->path)
        return rd_fail(err, RD_EINVALID, NULL, "give one capture, not also '%s'", value);
    line->path = value;
    return RD_OK;
}

static rd_status run(command_line *line, int argc, char **argv, bool *matches, rd_error *err) {
    const rd_argument_reader reader = {line, take, rd_replay_groups, NULL};
    RD_CHECK(rd_arguments_read(argc, argv, &reader, err));
    if (!line->path)
        return rd_fail(err, RD_EINVALID, NULL, "give a call's N.json; see radond replay --help");
    return rd_replay(line->path, &line->settings, matches, err);
}

int rd_replay_main(int argc, char **argv) {
    command_line line = {0};
    rd_error err;
    bool matches = false;
    const rd_status st = run(&line, argc, argv, &matches, &err);
    rd_settings_free(&line.settings);
    if (st == RD_OK)
        return matches ? MATCH : MISMATCH;
    rd_terminal_fail(&err);
    return TROUBLE;
}
