/* A part's report in its record, and the merging of such reports. */
#pragma once

#include "operators/base/report.h"

#include <cjson/cJSON.h>

/* These take the `info` of a part's file. */
const char *rd_part_label(const cJSON *info); /* never NULL */
/* Combines its facts with those of other parts, as the slabs of one run would have. */
void rd_part_report_merge(rd_report *report, const cJSON *info);
