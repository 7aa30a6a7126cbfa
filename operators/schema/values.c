/* Settings and reports, to and from JSON values. */
#include "operators/schema/schema.h"

#include "operators/text/members.h"

#include <string.h>

rd_status rd_settings_set_json(rd_settings *settings, const char *name, const cJSON *value,
                               rd_error *err) {
    if (cJSON_IsNull(value))
        return RD_OK;
    if (cJSON_IsString(value))
        return rd_settings_set(settings, name, value->valuestring, err);
    rd_text text = {0};
    rd_json_print(&text, value);
    rd_status st = rd_text_check(&text, err);
    if (st == RD_OK)
        st = rd_settings_set(settings, name, text.data, err);
    rd_text_free(&text);
    return st;
}

static cJSON *list_json(const rd_numbers *list, const char *text) {
    if (!list->is_list)
        return cJSON_CreateNumber(list->values[0]);
    cJSON *nested = strncmp(text, "[[", 2) == 0 ? cJSON_Parse(text) : NULL;
    return nested ? nested : cJSON_CreateDoubleArray(list->values, (int)list->count);
}

cJSON *rd_param_json(const rd_param *param, const char *text) {
    union {
        int whole;
        double real;
        size_t bytes;
        const char *text;
        rd_numbers list;
    } value;
    rd_param rows[2] = {*param, {0}};
    rows[0].offset = 0;
    rows[0].fallback = text;
    const rd_param_group group = {"", rows, sizeof value};
    rd_error err;
    if (rd_param_is_keyword(param, text) || rd_param_names_array(param, text) ||
        rd_params_read(&group, &(rd_settings){0}, &value, &err))
        return cJSON_CreateString(text);
    cJSON *json = NULL;
    if (param->type == RD_PARAM_FLAG)
        json = cJSON_CreateBool(value.whole);
    else if (param->type == RD_PARAM_INT)
        json = cJSON_CreateNumber(value.whole);
    else if (param->type == RD_PARAM_DOUBLE)
        json = cJSON_CreateNumber(value.real);
    else if (param->type == RD_PARAM_NUMBERS)
        json = list_json(&value.list, text);
    else
        json = cJSON_CreateString(param->choices ? param->choices[value.whole] : text);
    rd_params_free(&group, &value);
    return json;
}

void rd_settings_add_to_json(const rd_settings *settings, const rd_param_group *group,
                             cJSON *object) {
    rd_error ignored;
    for (const rd_param *param = group->params; param->name; param++) {
        const char *text = rd_settings_get(settings, param->name);
        text = text ? text : param->fallback;
        if (text)
            rd_json_set(object, param->name, rd_param_json(param, text), &ignored);
    }
}

cJSON *rd_shape_json(const rd_space *space) {
    double shape[RD_MAX_RANK] = {0};
    for (int i = 0; i < space->rank; i++)
        shape[i] = (double)space->dim[i];
    return cJSON_CreateDoubleArray(shape, space->rank);
}

static cJSON *fact_json(const rd_fact *fact) {
    if (fact->is_series)
        return cJSON_CreateDoubleArray(fact->values, (int)fact->count);
    return fact->count ? cJSON_CreateNumber(fact->values[0]) : cJSON_CreateString(fact->text);
}

cJSON *rd_report_json(const rd_report *report) {
    rd_error ignored;
    cJSON *info = cJSON_CreateObject();
    const rd_fact *fact = NULL;
    for (size_t i = 0; (fact = rd_report_fact(report, i)); i++)
        rd_json_set(info, fact->key, fact_json(fact), &ignored);
    cJSON *warnings =
        rd_report_warning(report, 0) ? cJSON_AddArrayToObject(info, "warnings") : NULL;
    for (size_t i = 0; warnings && rd_report_warning(report, i); i++)
        cJSON_AddItemToArray(warnings, cJSON_CreateString(rd_report_warning(report, i)));
    if (rd_report_finding(report, 0))
        rd_json_set(info, "findings", rd_findings_json(report), &ignored);
    return info;
}

cJSON *rd_findings_json(const rd_report *report) {
    cJSON *list = cJSON_CreateArray();
    const rd_finding *finding = NULL;
    for (size_t i = 0; (finding = rd_report_finding(report, i)); i++) {
        cJSON *item = rd_json_append_object(list);
        cJSON_AddStringToObject(item, "name", finding->name);
        cJSON_AddStringToObject(item, "message", finding->message);
        cJSON_AddNumberToObject(item, "confidence", finding->confidence);
    }
    return list;
}

void rd_findings_add(rd_report *report, const cJSON *list) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list) {
        const cJSON *confidence = rd_json_get(item, "confidence");
        rd_report_found(report, rd_json_text(item, "name"),
                        confidence ? confidence->valuedouble : 1, "%s",
                        rd_json_text(item, "message"));
    }
}

rd_status rd_settings_add_members(rd_settings *settings, const cJSON *object, rd_error *err) {
    for (const cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        RD_CHECK(rd_settings_set_json(settings, item->string, item, err));
    return RD_OK;
}

cJSON *rd_settings_json(const rd_settings *settings, const rd_param_group *const *groups) {
    cJSON *object = cJSON_CreateObject();
    rd_error ignored;
    for (const rd_setting *s = settings->items; s < settings->items + settings->count; s++) {
        const rd_param *param = rd_groups_find(groups, s->name);
        if (param)
            rd_json_set(object, s->name, rd_param_json(param, s->value), &ignored);
    }
    return object;
}
