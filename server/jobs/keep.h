#pragma once

#include "server/debug/records.h"
#include "server/task/task.h"

/* Ids under which a run's capture and trace can be fetched; empty for what it does not have. */
typedef struct {
    char capture[RD_RECORD_ID_SIZE], profile[RD_RECORD_ID_SIZE];
} rd_kept;

/* A failure to keep one must not hide the run's own outcome, so it becomes a warning. */
static inline rd_kept rd_keep_records(rd_records *records, const rd_result *result) {
    rd_kept kept = {"", ""};
    rd_error err;
    if (result->capture && rd_records_add_capture(records, result->capture, kept.capture, &err))
        rd_report_warn(result->report, "the capture could not be kept: %s", err.detail);
    if (result->profile && rd_records_add_profile(records, result->profile, kept.profile, &err))
        rd_report_warn(result->report, "the trace could not be kept: %s", err.detail);
    return kept;
}
