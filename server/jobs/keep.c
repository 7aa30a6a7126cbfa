#include "server/jobs/keep.h"

#include "operators/schema/schema.h"
#include "operators/text/json.h"

rd_kept rd_keep_records(rd_records *records, const rd_result *result) {
    rd_kept kept = {"", ""};
    rd_error err;
    if (result->capture && rd_records_add_capture(records, result->capture, kept.capture, &err))
        rd_report_warn(result->report, "the capture could not be kept: %s", err.detail);
    if (result->profile && rd_records_add_profile(records, result->profile, kept.profile, &err))
        rd_report_warn(result->report, "the trace could not be kept: %s", err.detail);
    return kept;
}

cJSON *rd_result_info(const rd_result *result) {
    cJSON *info = result->report ? rd_report_json(result->report) : NULL;
    const cJSON *fact = NULL;
    cJSON_ArrayForEach (fact, rd_json_get(result->metadata, "info")) {
        if (info && !rd_json_get(info, fact->string))
            cJSON_AddItemToObject(info, fact->string, cJSON_Duplicate(fact, true));
    }
    return info;
}
