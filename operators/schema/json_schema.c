/* A parameter as JSON Schema. */
#include "operators/schema/schema.h"

static void add_bounds(const rd_param *param, cJSON *schema) {
    if (!param->bounded)
        return;
    cJSON_AddNumberToObject(schema, "minimum", param->min);
    cJSON_AddNumberToObject(schema, "maximum", param->max);
}

static cJSON *of_type(const char *type) {
    cJSON *schema = cJSON_CreateObject();
    cJSON_AddStringToObject(schema, "type", type);
    return schema;
}

static cJSON *either(cJSON *first, cJSON *second) {
    cJSON *schema = cJSON_CreateObject();
    cJSON *options = cJSON_AddArrayToObject(schema, "anyOf");
    if (!cJSON_AddItemToArray(options, first))
        cJSON_Delete(first);
    if (!cJSON_AddItemToArray(options, second))
        cJSON_Delete(second);
    return schema;
}

static cJSON *number_schema(const rd_param *param) {
    cJSON *schema = of_type(param->type == RD_PARAM_INT ? "integer" : "number");
    add_bounds(param, schema);
    return schema;
}

/* A number, a list, a list of lists, or the same as text. */
static cJSON *list_schema(const rd_param *param) {
    cJSON *schema = cJSON_CreateObject();
    static const char *const types[] = {"number", "array", "string"};
    cJSON_AddItemToObject(schema, "type", cJSON_CreateStringArray(types, 3));
    cJSON *items = cJSON_AddObjectToObject(schema, "items");
    cJSON_AddItemToObject(items, "type", cJSON_CreateStringArray(types, 2));
    cJSON_AddItemToObject(items, "items", of_type("number"));
    add_bounds(param, schema);
    add_bounds(param, items);
    return schema;
}

static cJSON *value_schema(const rd_param *param) {
    switch (param->type) {
    case RD_PARAM_FLAG:
        return of_type("boolean");
    case RD_PARAM_INT:
    case RD_PARAM_DOUBLE:
        return number_schema(param);
    case RD_PARAM_NUMBERS:
        return list_schema(param);
    case RD_PARAM_CHOICE: {
        cJSON *schema = of_type("string");
        cJSON *choices = cJSON_AddArrayToObject(schema, "enum");
        for (const char *const *choice = param->choices; *choice; choice++)
            cJSON_AddItemToArray(choices, cJSON_CreateString(*choice));
        return schema;
    }
    default:
        return of_type("string");
    }
}

/* Keywords, and the names of arrays, where the value itself is no text. */
static cJSON *with_words(const rd_param *param, cJSON *schema) {
    if (param->type == RD_PARAM_TEXT || param->type == RD_PARAM_NUMBERS ||
        (!param->keyword && !param->takes_array))
        return schema;
    cJSON *words = of_type("string");
    if (!param->takes_array) {
        rd_text pattern = {0};
        rd_text_printf(&pattern, "^(%s)$", param->keyword);
        cJSON_AddStringToObject(words, "pattern", rd_text_string(&pattern));
        rd_text_free(&pattern);
    }
    return either(schema, words);
}

cJSON *rd_param_schema(const rd_param *param) {
    cJSON *schema = with_words(param, value_schema(param));
    if (param->keyword)
        cJSON_AddStringToObject(schema, "x-words", param->keyword);
    cJSON_AddStringToObject(schema, "description", param->help);
    if (param->fallback)
        cJSON_AddItemToObject(schema, "default", rd_param_json(param, param->fallback));
    if (param->automatic)
        cJSON_AddStringToObject(schema, "x-default", param->automatic);
    if (param->unit)
        cJSON_AddStringToObject(schema, "x-unit", param->unit);
    if (param->common)
        cJSON_AddTrueToObject(schema, "x-common");
    return schema;
}

void rd_group_add_schemas(const rd_param_group *group, cJSON *properties) {
    for (const rd_param *param = group->params; param->name; param++) {
        if (cJSON_GetObjectItemCaseSensitive(properties, param->name))
            continue;
        cJSON *schema = rd_param_schema(param);
        cJSON_AddStringToObject(schema, "x-group", group->title);
        if (!cJSON_AddItemToObject(properties, param->name, schema))
            cJSON_Delete(schema);
    }
}
