/* `radond serve`: puts the service together, and runs it until a signal ends it. */
#pragma once

#include "operators/base/param.h"

extern const rd_param_group *const rd_serve_groups[]; /* NULL-terminated */

/* Gives the exit status. Call it before any thread is started. */
int rd_serve_main(const rd_settings *settings);
