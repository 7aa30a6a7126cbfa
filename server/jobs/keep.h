/* What is kept of a run besides its answer. */
#pragma once

#include "operators/operations/computation.h"
#include "server/captures/records.h"

/* Ids under which a run's capture and trace can be fetched; empty for what it does not have. */
typedef struct {
    char capture[RD_RECORD_ID_SIZE], profile[RD_RECORD_ID_SIZE];
} rd_kept;

/* A failure to keep one must not hide the run's own outcome, so it becomes a warning. */
rd_kept rd_keep_records(rd_records *records, const rd_result *result);
/* The report, with what the writing of the answer added, such as a window; or NULL. */
cJSON *rd_result_info(const rd_result *result);
