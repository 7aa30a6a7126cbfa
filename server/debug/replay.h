#pragma once

/* `radond replay`; argv[0] is the subcommand. It has its own --help. Gives 0 when the results
 * match, 1 when they differ, and 2 on an error. */
int rd_replay_main(int argc, char **argv);
