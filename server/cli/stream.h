/* A device or a pipe must be written to, not replaced. NULL stands for the standard output. */
#pragma once

#include "operators/operations/computation.h"

bool rd_is_stream(const char *output);
rd_status rd_stream_answer(const rd_result *result, const char *output, rd_error *err);
