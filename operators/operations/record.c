#include "operators/operations/record.h"

#include "operators/engine/scan.h"
#include "operators/engine/works/works.h"
#include "operators/schema/schema.h"
#include "operators/text/members.h"

#include <string.h>

enum { LONGEST_REPEATED_LIST = 16 };

static const char *const sections[] = {"geometry", "parameters"};

/* Whether it bears on the values, rather than on where they come from or go. */
static bool is_recorded(const rd_param_group *group) {
    return group != &rd_input_params && group != &rd_field_params && group != &rd_answer_params &&
           group != &rd_job_params && group != &rd_capture_params;
}

rd_status rd_record_geometry(const rd_geometry *geometry, cJSON *record, rd_error *err) {
    rd_status st = RD_OK;
    rd_settings described = {0};
    RD_TRY(rd_geometry_describe(geometry, &described, err));
    rd_settings_add_to_json(&described, &rd_geometry_params, rd_json_section(record, "geometry"));
done:
    rd_settings_free(&described);
    return st;
}

cJSON *rd_inputs_json(const rd_inputs *inputs) {
    cJSON *list = cJSON_CreateArray();
    for (const rd_input_array *input = inputs->first; input; input = input->next) {
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "role", input->role);
        cJSON_AddStringToObject(item, "name", input->name);
        if (input->source_count > 1)
            cJSON_AddNumberToObject(item, "files", (double)input->source_count);
        if (input->dataset && input->dataset->data) {
            cJSON_AddItemToObject(item, "shape", rd_shape_json(&input->dataset->data->space));
            cJSON_AddStringToObject(item, "dtype",
                                    rd_dtype_name(input->dataset->data->space.dtype));
        }
        if (!cJSON_InsertItemInArray(list, 0, item))
            cJSON_Delete(item);
    }
    return list;
}

static const rd_param *find_param(const char *name) {
    const rd_param *param = NULL;
    for (const rd_operation *const *operation = rd_operations; *operation && !param; operation++)
        param = rd_groups_find(rd_operation_groups(*operation, NULL).groups, name);
    return param;
}

static bool is_long(const cJSON *value) {
    return cJSON_GetArraySize(value) > LONGEST_REPEATED_LIST;
}

rd_status rd_record_origins(const rd_spec *spec, cJSON *record, rd_error *err) {
    const rd_settings *user = spec->order.given;
    cJSON *given = rd_json_section(record, "given"),
          *not_given = rd_json_section(record, "not_given");
    for (const rd_setting *s = user->items; s < user->items + user->count; s++) {
        const rd_param *param = find_param(s->name);
        if (param &&
            !rd_groups_find((const rd_param_group *const[]){&rd_input_params, &rd_field_params,
                                                            &rd_answer_params, &rd_job_params,
                                                            &rd_capture_params, NULL},
                            s->name))
            RD_CHECK(rd_json_set(given, s->name, rd_param_json(param, s->value), err));
    }
    for (size_t i = 0; i < RD_COUNT(sections); i++) {
        const cJSON *member = NULL;
        cJSON_ArrayForEach (member, rd_json_get(record, sections[i]))
            if (!cJSON_Compare(member, rd_json_get(given, member->string), true))
                RD_CHECK(rd_json_set(
                    not_given, member->string,
                    is_long(member) ? cJSON_CreateNull() : cJSON_Duplicate(member, true), err));
    }
    return RD_OK;
}

rd_status rd_record_describe(const rd_spec *spec, const rd_operation *operation, rd_report *report,
                             cJSON *record, rd_error *err) {
    if (spec->content)
        RD_CHECK(rd_json_set(record, "content", cJSON_CreateString(spec->content), err));
    if (spec->geometry)
        RD_CHECK(rd_record_geometry(spec->geometry, record, err));
    if (spec->voxel[0] > 0) {
        RD_CHECK(rd_json_set(record, "voxel", cJSON_CreateDoubleArray(spec->voxel, 3), err));
        RD_CHECK(rd_json_set(record, "origin", cJSON_CreateDoubleArray(spec->origin, 3), err));
    }
    const rd_group_list list = rd_operation_groups(operation, &spec->settings);
    cJSON *parameters = rd_json_section(record, "parameters");
    for (const rd_param_group *const *group = list.groups; *group; group++)
        if (is_recorded(*group) && *group != &rd_geometry_params)
            rd_settings_add_to_json(&spec->settings, *group, parameters);
    if (spec->scan)
        RD_CHECK(
            rd_json_set(parameters, "log", cJSON_CreateBool(spec->scan->recording.takes_log), err));
    RD_CHECK(rd_record_origins(spec, record, err));
    RD_CHECK(rd_json_set(record, "inputs", rd_inputs_json(spec->order.inputs), err));
    RD_CHECK(rd_json_set(record, "version", cJSON_CreateString(PACKAGE_VERSION), err));
    return spec->order.work->describe ? spec->order.work->describe(spec, record, report, err)
                                      : RD_OK;
}

rd_status rd_record_report(const rd_report *report, cJSON *record, rd_error *err) {
    RD_CHECK(rd_json_set(record, "info", rd_report_json(report), err));
    cJSON_DeleteItemFromObjectCaseSensitive(rd_json_get(record, "info"), "findings");
    return rd_json_set(record, "findings", rd_findings_json(report), err);
}

bool rd_record_has_member(const char *name) {
    static const char *const members[] = {
        "radond",     "shape",    "dtype",   "data",   "content",   "info",
        "findings",   "warnings", "voxel",   "origin", "inputs",    "given",
        "not_given",  "version",  "window",  "layout", "transpose", "defaults",
        "confidence", "evidence", "seconds", "error",  "name",      "file"};
    for (size_t i = 0; i < RD_COUNT(members); i++)
        if (strcmp(name, members[i]) == 0)
            return true;
    return false;
}

/* A value that nobody gave belongs to the record's own scan, unless someone has edited it since. */
static bool belongs_to_scan(const cJSON *document, const cJSON *member) {
    const cJSON *original = rd_json_get(rd_json_get(document, "not_given"), member->string);
    if (original)
        return cJSON_IsNull(original) ? is_long(member) : cJSON_Compare(original, member, true);
    /* Records of version 1 tell only of the centre. */
    return !rd_json_get(document, "given") && strcmp(member->string, "center") == 0 &&
           rd_json_get(rd_json_get(document, "info"), "center_confidence");
}

rd_status rd_record_settings(const cJSON *document, rd_settings *settings, rd_error *err) {
    if (!cJSON_IsObject(document))
        return rd_fail(err, RD_EINVALID, "parameters",
                       "parameters must be a JSON object, or a result of radond's");
    const bool is_record = rd_json_get(document, "info") || rd_json_get(document, "given") ||
                           rd_json_get(document, "radond");
    RD_CHECK(rd_settings_add_members(settings, rd_json_get(document, "given"), err));
    for (const cJSON *item = document->child; item; item = item->next) {
        const bool is_section = cJSON_IsObject(item) && (strcmp(item->string, sections[0]) == 0 ||
                                                         strcmp(item->string, sections[1]) == 0);
        for (const cJSON *member = is_section ? item->child : NULL; member; member = member->next)
            if (!belongs_to_scan(document, member))
                RD_CHECK(rd_settings_set_json(settings, member->string, member, err));
        if (!is_section && !(is_record && (rd_record_has_member(item->string) ||
                                           strcmp(item->string, "output") == 0)))
            RD_CHECK(rd_settings_set_json(settings, item->string, item, err));
    }
    return RD_OK;
}
