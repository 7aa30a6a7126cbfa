#pragma once

#include "operators/base/param.h"

extern const rd_param_group *const rd_replay_groups[]; /* NULL-terminated */

/* `radond replay`; argv[0] is the subcommand. Gives 0 when the results match, 1 when they differ,
 * and 2 on an error. */
int rd_replay_main(int argc, char **argv);
