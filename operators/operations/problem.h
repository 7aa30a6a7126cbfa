/* An error as a problem document of RFC 9457. */
#pragma once

#include "operators/base/error.h"

#include <cjson/cJSON.h>

unsigned rd_http_status(rd_status status);
/* Without its title. NULL when memory runs out. */
cJSON *rd_problem_json(const rd_error *error, unsigned http_status);
