#pragma once

#include "operators/base/param.h"

extern const rd_param_group *const rd_replay_groups[]; /* NULL-terminated */

/* Runs the call in this file again, and prints how its results compare with the recorded ones. */
rd_status rd_replay(const char *path, const rd_settings *settings, bool *matches, rd_error *err);
