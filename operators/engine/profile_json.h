#pragma once

#include "operators/runtime/profile.h"

#include <cjson/cJSON.h>

/* The time of each phase, and a line per kernel, build and transferred buffer. */
cJSON *rd_profile_json(const rd_profile *profile);
