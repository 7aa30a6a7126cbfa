/* The OpenAPI document: openapi.json holds what is fixed, and the tables give the rest. */
#include "operators/base/embedded.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"
#include "server/http/routes.h"
#include "server/http/server.h"

#include <ctype.h>
#include <stdio.h>

extern const rd_embedded rd_openapi_files[];

static cJSON *reference(const char *kind, const char *name, size_t length) {
    char target[128];
    snprintf(target, sizeof target, "#/components/%s/%.*s", kind, (int)length, name);
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "$ref", target);
    return object;
}

static cJSON *named(const char *kind, const char *name) {
    return reference(kind, name, strlen(name));
}

/* These two take over the item. */
static void put(cJSON *object, const char *name, cJSON *item) {
    rd_error ignored;
    rd_json_set(object, name, item, &ignored);
}

static void push(cJSON *list, cJSON *item) {
    if (!cJSON_AddItemToArray(list, item))
        cJSON_Delete(item);
}

/* Methods share names such as `iterations` but not their defaults, which /v1/methods gives. */
static void add_method_schemas(const rd_operation *operation, cJSON *properties) {
    const rd_group_list list = rd_operation_groups(operation, NULL);
    for (const rd_param_group *const *group = list.groups; *group; group++) {
        for (const rd_param *param = (*group)->params; param->name; param++) {
            cJSON *earlier = rd_json_get(properties, param->name);
            cJSON *schema = earlier ? rd_param_schema(param) : NULL;
            static const char *const varying[] = {"default", "x-default", "minimum", "maximum",
                                                  "enum"};
            for (size_t i = 0; earlier && i < RD_COUNT(varying); i++)
                if (!cJSON_Compare(rd_json_get(earlier, varying[i]),
                                   rd_json_get(schema, varying[i]), true))
                    cJSON_DeleteItemFromObjectCaseSensitive(earlier, varying[i]);
            cJSON_Delete(schema);
        }
        rd_group_add_schemas(*group, properties);
    }
}

static cJSON *parameter_schemas(const rd_route *route) {
    cJSON *properties = cJSON_CreateObject();
    if (route->operation)
        add_method_schemas(route->operation, properties);
    else if (route->query)
        rd_group_add_schemas(route->query, properties);
    /* A generated client would send each `default`, and so overrule what a file says. */
    cJSON *schema = NULL;
    cJSON_ArrayForEach (schema, properties)
        if (rd_json_get(schema, "default"))
            put(schema, "x-default", cJSON_DetachItemFromObjectCaseSensitive(schema, "default"));
    return properties;
}

static void add_parameters(cJSON *operation, const rd_route *route, const cJSON *schemas) {
    cJSON *list = cJSON_AddArrayToObject(operation, "parameters");
    for (const char *at = route->path; at && (at = strchr(at, '{')); at++)
        push(list, reference("parameters", at + 1, strcspn(at + 1, "}")));
    if (route->operation)
        push(list, named("parameters", "IdempotencyKey"));
    const cJSON *schema = NULL;
    cJSON_ArrayForEach (schema, schemas) {
        cJSON *parameter = cJSON_CreateObject();
        cJSON_AddStringToObject(parameter, "name", schema->string);
        cJSON_AddStringToObject(parameter, "in", "query");
        cJSON_AddStringToObject(parameter, "description", rd_record_text(schema, "description"));
        if (rd_json_get(schema, "items"))
            cJSON_AddFalseToObject(parameter, "explode");
        put(parameter, "schema", cJSON_Duplicate(schema, true));
        push(list, parameter);
    }
}

/* An object with the parameters, and the members of the component `base` in place of any that have
 * the same name. */
static cJSON *body_schema(const cJSON *document, const char *base, const cJSON *schemas) {
    const cJSON *all = rd_json_get(rd_json_get(document, "components"), "schemas");
    cJSON *schema = cJSON_Duplicate(rd_json_get(all, base), true);
    cJSON *properties = rd_json_get(schema, "properties");
    const cJSON *parameter = NULL;
    cJSON_ArrayForEach (parameter, schemas) {
        if (!rd_json_get(properties, parameter->string))
            put(properties, parameter->string, cJSON_Duplicate(parameter, true));
    }
    return schema;
}

static void add_body(cJSON *operation, const rd_route *route, const cJSON *document,
                     const cJSON *schemas) {
    cJSON *body = cJSON_AddObjectToObject(operation, "requestBody");
    cJSON_AddBoolToObject(body, "required", !route->operation);
    cJSON *content = cJSON_AddObjectToObject(body, "content");
    cJSON *json = cJSON_AddObjectToObject(content, "application/json");
    if (route->body == RD_BODY_JSON) {
        put(json, "schema", named("schemas", "Document"));
        return;
    }
    put(json, "schema",
        route->operation ? body_schema(document, "JsonRequest", schemas)
                         : named("schemas", "Data"));
    put(cJSON_AddObjectToObject(content, "multipart/form-data"), "schema",
        body_schema(document, "Form", schemas));
    put(cJSON_AddObjectToObject(content, "application/octet-stream"), "schema",
        named("schemas", "File"));
}

static void add_responses(cJSON *operation, const rd_route *route) {
    cJSON *responses = cJSON_AddObjectToObject(operation, "responses");
    for (size_t i = 0; i < RD_COUNT(route->answers) && route->answers[i]; i++) {
        char status[4];
        snprintf(status, sizeof status, "%.3s", route->answers[i]);
        put(responses, status, named("responses", route->answers[i] + sizeof status));
    }
    put(responses, "4XX", named("responses", "Problem"));
    put(responses, "503", named("responses", "Busy"));
    put(responses, "5XX", named("responses", "Problem"));
}

static void add_route(cJSON *document, const rd_route *route) {
    char method[8] = "";
    for (size_t i = 0; route->method[i]; i++)
        method[i] = (char)tolower((unsigned char)route->method[i]);
    cJSON *path = rd_json_section(rd_json_get(document, "paths"), rd_route_get_path(route).text);
    cJSON *operation = cJSON_AddObjectToObject(path, method);
    cJSON_AddStringToObject(operation, "operationId", route->id);
    cJSON_AddStringToObject(operation, "summary", route->summary);
    if (route->open)
        cJSON_AddArrayToObject(operation, "security");
    cJSON *schemas = parameter_schemas(route);
    add_parameters(operation, route, schemas);
    if (route->body != RD_BODY_NONE)
        add_body(operation, route, document, schemas);
    add_responses(operation, route);
    cJSON_Delete(schemas);
}

static void add_formats(cJSON *document) {
    const cJSON *responses = rd_json_get(rd_json_get(document, "components"), "responses");
    cJSON *content = rd_json_get(rd_json_get(responses, "Array"), "content");
    const rd_format_info *format = NULL;
    for (size_t i = 0; (format = rd_output_format(i)); i++)
        if (!rd_json_get(content, format->media_type))
            cJSON_AddObjectToObject(content, format->media_type);
}

cJSON *rd_openapi_document(void) {
    cJSON *document = NULL;
    rd_error ignored;
    if (rd_json_parse(rd_openapi_files->data, rd_openapi_files->size, 0, &document, &ignored))
        return NULL;
    cJSON_AddStringToObject(rd_json_get(document, "info"), "version", PACKAGE_VERSION);
    add_formats(document);
    rd_route route;
    for (size_t i = 0; rd_route_at(i, &route); i++)
        add_route(document, &route);
    return document;
}
