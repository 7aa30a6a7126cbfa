/* What the service says about itself, and its page. */
#include "operators/base/embedded.h"
#include "operators/custom/kernel_dir.h"
#include "operators/methods/method.h"
#include "operators/schema/schema.h"
#include "server/http/reply.h"

#include <stdio.h>

extern const rd_embedded rd_web_files[];

static const char *media_type_of(const char *path) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".json", "application/json"},
                                           {".svg", "image/svg+xml"},
                                           {".png", "image/png"}};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < RD_COUNT(types); i++)
        if (strcmp(extension, types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

rd_status rd_handle_page(rd_exchange *exchange, rd_error *err) {
    const char *path = *exchange->argument[0] ? exchange->path + 1 : "web/index.html";
    const rd_embedded *file = rd_embedded_find(rd_web_files, path);
    if (!file)
        return rd_fail(err, RD_ENOTFOUND, NULL, "the page has no file %.100s", path);
    exchange->bytes_out = file->size;
    return rd_reply(
        exchange, MHD_HTTP_OK,
        MHD_create_response_from_buffer(file->size, (void *)file->data, MHD_RESPMEM_PERSISTENT),
        media_type_of(path), err);
}

rd_status rd_handle_health(rd_exchange *exchange, rd_error *err) {
    if (exchange->server->draining)
        return rd_fail(err, RD_EBUSY, NULL, "the service is stopping");
    cJSON *health = cJSON_CreateObject();
    cJSON_AddStringToObject(health, "status", "ok");
    cJSON_AddStringToObject(health, "version", PACKAGE_VERSION);
    return rd_reply_json(exchange, MHD_HTTP_OK, health, err);
}

rd_status rd_handle_openapi(rd_exchange *exchange, rd_error *err) {
    return rd_reply_json(exchange, MHD_HTTP_OK, rd_openapi_document(), err);
}

static cJSON *add_item(cJSON *list, const char *name, const char *summary) {
    cJSON *item = list ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToArray(list, item);
    cJSON_AddStringToObject(item, "name", name);
    if (summary)
        cJSON_AddStringToObject(item, "summary", summary);
    return item;
}

static void add_parameters(cJSON *item, const rd_param_group *const *groups) {
    cJSON *parameters = cJSON_AddObjectToObject(item, "parameters");
    for (; *groups; groups++)
        rd_group_add_schemas(*groups, parameters);
}

static void add_operation(cJSON *list, const rd_route *route) {
    const rd_operation *operation = route->operation;
    cJSON *item = add_item(list, operation->name, operation->summary);
    cJSON_AddStringToObject(item, "path", rd_route_get_path(route).text);
    cJSON_AddBoolToObject(item, "takes_data", operation->takes_data);
    cJSON_AddBoolToObject(item, "takes_method", operation->takes_method);
    cJSON_AddBoolToObject(item, "gives_array", operation->gives_array);
    rd_operation without_methods = *operation;
    without_methods.takes_method = false;
    add_parameters(item, rd_operation_groups(&without_methods, NULL).groups);
}

rd_status rd_handle_methods(rd_exchange *exchange, rd_error *err) {
    cJSON *document = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(document, "methods");
    for (const rd_method *const *method = rd_methods; *method; method++) {
        cJSON *item = add_item(list, (*method)->name, (*method)->summary);
        cJSON_AddBoolToObject(item, "iterative", (*method)->iterative);
        add_parameters(item, (*method)->groups);
    }
    list = cJSON_AddArrayToObject(document, "operations");
    rd_route route;
    for (size_t i = 0; rd_route_at(i, &route); i++)
        if (route.operation)
            add_operation(list, &route);
    list = cJSON_AddArrayToObject(document, "formats");
    const rd_format_info *format = NULL;
    for (size_t i = 0; (format = rd_output_format(i)); i++) {
        cJSON *item = add_item(list, format->name, NULL);
        cJSON_AddStringToObject(item, "media_type", format->media_type);
        cJSON_AddStringToObject(item, "extension", format->extension);
        cJSON_AddBoolToObject(item, "one_slice", rd_output_format_holds_one_slice(format));
    }
    const rd_engine *engine = rd_service_of(exchange)->engine;
    cJSON_AddBoolToObject(document, "reads_files", engine->data_root != NULL);
    cJSON_AddBoolToObject(document, "writes_files", engine->output_root != NULL);
    if (document)
        cJSON_AddItemToObject(document, "custom_models",
                              rd_kernel_dir_list(engine->options.kernel_dir));
    return rd_reply_json(exchange, MHD_HTTP_OK, document, err);
}
