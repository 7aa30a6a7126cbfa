/* The runtime's state as JSON. The caller deletes each document; NULL means out of memory. */
#pragma once

#include "operators/runtime/profile.h"

#include <cjson/cJSON.h>

/* {"devices": [...], "notice"}: every device found, with "in_use". */
cJSON *rd_devices_json(const rd_runtime *runtime);
/* To empty the cache: rd_runtime_forget_programs, in operators/runtime/program.h. */
cJSON *rd_programs_json(rd_runtime *runtime);
/* To reset the counts: rd_runtime_reset_transfers, in operators/runtime/transfers.h. */
cJSON *rd_transfers_json(rd_runtime *runtime);

/* What rd_profile_json gives, with every event in "traceEvents": a file that Perfetto opens. */
cJSON *rd_profile_trace(const rd_profile *profile);
