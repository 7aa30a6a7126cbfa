/* Views of the parameter tables and the report: JSON Schema, help text, and JSON values. */
#pragma once

#include "operators/base/param.h"
#include "operators/base/report.h"
#include "operators/base/space.h"
#include "operators/base/text.h"

#include <cjson/cJSON.h>

/* JSON Schema 2020-12, with x-unit, x-common and x-default (what leaving it out does). */
cJSON *rd_param_schema(const rd_param *param);
/* Adds each parameter's schema, with x-group, to an object of properties. */
void rd_group_add_schemas(const rd_param_group *group, cJSON *properties);
/* Appends the group's part of --help. */
void rd_group_help(const rd_param_group *group, rd_text *help);
/* The pieces of it: "Geometry", "--center", "X|auto", and the help with its unit and default. */
void rd_group_title(const rd_param_group *group, rd_text *text);
void rd_param_flag(const rd_param *param, rd_text *text);
void rd_param_values(const rd_param *param, rd_text *text);
void rd_param_description(const rd_param *param, rd_text *text);

/* Sets `name` from a JSON value; null counts as left out. */
rd_status rd_settings_set_json(rd_settings *settings, const char *name, const cJSON *value,
                               rd_error *err);
/* A parameter's value as typed JSON. */
cJSON *rd_param_json(const rd_param *param, const char *text);
/* Adds the group's settings, and the defaults of the rest, to an object. */
void rd_settings_add_to_json(const rd_settings *settings, const rd_param_group *group,
                             cJSON *object);
cJSON *rd_shape_json(const rd_space *space);
/* Sets each member of an object, which may be NULL. */
rd_status rd_settings_add_members(rd_settings *settings, const cJSON *object, rd_error *err);
/* Those of the settings that the groups have, as an object of typed values. */
cJSON *rd_settings_json(const rd_settings *settings, const rd_param_group *const *groups);
/* The facts, with "warnings" and "findings" when there are any. */
cJSON *rd_report_json(const rd_report *report);
/* The findings as a list of {name, message, confidence}, and back. */
cJSON *rd_findings_json(const rd_report *report);
void rd_findings_add(rd_report *report, const cJSON *list);
