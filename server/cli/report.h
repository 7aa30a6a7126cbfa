/* --report: the result's record, with how the run ended. */
#pragma once

#include "server/cli/invocation.h"

/* Refuses a report that cannot or must not be written. */
rd_status rd_report_file_check(const char *path, rd_error *err);
/* `computation` is NULL if it could not be made, and `failure` if there was none. */
rd_status rd_report_file_write(const rd_invocation *invocation, const rd_computation *computation,
                               const rd_result *result, const rd_error *failure, double seconds,
                               rd_error *err);
