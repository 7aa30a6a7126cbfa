/* The record of a result: what it is, and all that made it. docs/formats.md gives its members. */
#pragma once

#include "operators/operations/operation.h"

/* All but the report, which rd_record_report adds once the run has ended. */
rd_status rd_record_describe(const rd_spec *spec, const rd_operation *operation, rd_report *report,
                             cJSON *record, rd_error *err);
rd_status rd_record_report(const rd_report *report, cJSON *record, rd_error *err);
rd_status rd_record_geometry(const rd_geometry *geometry, cJSON *record, rd_error *err);
/* Says which of the record's values the user gave, and which belong to this scan alone. */
rd_status rd_record_origins(const rd_spec *spec, cJSON *record, rd_error *err);
cJSON *rd_inputs_json(const rd_inputs *inputs);

/* The reverse: the settings in a file of parameters, which is flat, a request or a record. */
rd_status rd_record_settings(const cJSON *document, rd_settings *settings, rd_error *err);
/* Whether this member of a record only tells of its result, and asks for nothing. */
bool rd_record_has_member(const char *name);
