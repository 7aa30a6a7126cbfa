#include "server/captures/call_json.h"

#include "operators/custom/draft.h"
#include "operators/custom/value.h"
#include "operators/text/base64.h"

#include <string.h>
#include <zlib.h>

/* How a buffer's contents are compared. A type of the source's own is taken to consist of reals. */
static const char *element_of(const rd_captured_call *call, const rd_captured_arg *arg) {
    const char *options = rd_program_source(call->program)->options;
    rd_value_type type = {RD_UINT8, 1};
    if (!rd_value_type_parse(arg->declared.type, &type) && strstr(options, "RD_REAL="))
        type.dtype = strstr(options, "RD_REAL=double") ? RD_FLOAT64 : RD_FLOAT32;
    const bool real = type.dtype == RD_FLOAT32 || type.dtype == RD_FLOAT64;
    return real && arg->size % rd_dtype_size(type.dtype) == 0 ? rd_dtype_name(type.dtype) : "bytes";
}

static void describe_argument(cJSON *json, const rd_captured_call *call,
                              const rd_captured_arg *arg) {
    static const char *const kinds[] = {"value", "buffer", "local"};
    const bool is_null = arg->kind == RD_ARG_BUFFER && arg->size == 0;
    rd_value_type type;
    cJSON_AddStringToObject(json, "name", arg->declared.name);
    cJSON_AddStringToObject(json, "type", arg->declared.type);
    cJSON_AddStringToObject(json, "kind", is_null ? "null" : kinds[arg->kind]);
    cJSON_AddNumberToObject(json, "size", (double)arg->size);
    if (arg->kind == RD_ARG_VALUE) {
        cJSON_AddItemToObject(json, "bits", rd_json_bytes(arg->before, arg->size));
        if (rd_value_type_parse(arg->declared.type, &type) && rd_value_type_size(type) == arg->size)
            cJSON_AddItemToObject(json, "value", rd_value_to_json(type, arg->before));
    } else if (arg->same_as >= 0) {
        cJSON_AddNumberToObject(json, "same_as", arg->same_as);
    } else if (arg->kind == RD_ARG_BUFFER && !is_null) {
        cJSON_AddStringToObject(json, "label", arg->label);
        cJSON_AddStringToObject(json, "element", element_of(call, arg));
        cJSON_AddBoolToObject(json, "changed", arg->after != NULL);
    }
}

static void describe_call(cJSON *json, const rd_captured_call *call) {
    cJSON_AddStringToObject(json, "kernel", call->kernel);
    cJSON_AddNumberToObject(json, "number", (double)call->number);
    cJSON_AddStringToObject(json, "file", rd_program_source(call->program)->sources[0].name);
    cJSON_AddStringToObject(json, "device", call->device);
    cJSON_AddItemToObject(json, "global", rd_json_sizes(call->global, call->rank));
    cJSON_AddItemToObject(json, "local", rd_json_sizes(call->local, call->rank));
    cJSON_AddItemToObject(json, "offset", rd_json_sizes(call->offset, call->rank));
    if (call->failure)
        cJSON_AddStringToObject(json, "failure", call->failure);
    cJSON *arguments = cJSON_AddArrayToObject(json, "arguments");
    for (size_t i = 0; i < call->arg_count; i++)
        describe_argument(rd_json_append_object(arguments), call, &call->args[i]);
}

static void describe_skipped(cJSON *json, const rd_skipped_call *call) {
    cJSON_AddStringToObject(json, "kernel", call->kernel);
    cJSON_AddNumberToObject(json, "number", (double)call->number);
    if (call->argument >= 0)
        cJSON_AddNumberToObject(json, "argument", call->argument);
    cJSON_AddStringToObject(json, "reason", call->reason);
}

cJSON *rd_capture_json(const rd_capture *capture) {
    const rd_capture_totals totals = rd_capture_get_totals(capture);
    const rd_captured_call *call = NULL;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "calls_seen", (double)totals.seen);
    cJSON_AddNumberToObject(json, "calls_skipped", (double)totals.skipped);
    cJSON_AddNumberToObject(json, "bytes", (double)totals.bytes);
    cJSON *calls = cJSON_AddArrayToObject(json, "calls");
    for (size_t i = 0; (call = rd_capture_call(capture, i)); i++) {
        cJSON *entry = rd_json_append_object(calls);
        describe_call(entry, call);
        cJSON_AddStringToObject(entry, "options", rd_program_source(call->program)->options);
    }
    cJSON *skipped = cJSON_AddArrayToObject(json, "skipped");
    for (size_t i = 0; rd_capture_skipped(capture, i); i++)
        describe_skipped(rd_json_append_object(skipped), rd_capture_skipped(capture, i));
    return json;
}

static cJSON *pack(const void *bytes, size_t size) {
    uLongf packed_size = compressBound(size);
    Bytef *packed = malloc(packed_size);
    cJSON *json = NULL;
    if (packed && compress2(packed, &packed_size, bytes, size, Z_BEST_SPEED) == Z_OK)
        json = rd_json_bytes(packed, packed_size);
    free(packed);
    return json;
}

rd_status rd_call_unpack(const cJSON *packed, void *bytes, size_t size, rd_error *err) {
    rd_text stream = {0};
    uLongf unpacked = size;
    const bool sound =
        cJSON_IsString(packed) && rd_base64_decode(packed->valuestring, &stream, err) == RD_OK &&
        uncompress(bytes, &unpacked, (const Bytef *)rd_text_string(&stream), stream.size) == Z_OK &&
        unpacked == size;
    rd_text_free(&stream);
    if (!sound)
        return rd_fail(err, RD_ESYNTAX, NULL,
                       "its contents are not %zu bytes in zlib and base64; download the call again",
                       size);
    return RD_OK;
}

rd_status rd_call_json(const rd_captured_call *call, cJSON **out, rd_error *err) {
    rd_status st = RD_OK;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "format", RD_CALL_FORMAT);
    cJSON_AddNumberToObject(json, "version", RD_CALL_VERSION);
    rd_recipe_add_to_json(rd_program_source(call->program), json);
    describe_call(json, call);
    for (size_t i = 0; i < call->arg_count; i++) {
        const rd_captured_arg *arg = &call->args[i];
        cJSON *entry = cJSON_GetArrayItem(rd_json_get(json, "arguments"), (int)i);
        if (arg->kind == RD_ARG_BUFFER && arg->before && arg->size > 0)
            RD_TRY(rd_json_set(entry, "before", pack(arg->before, arg->size), err));
        if (arg->after)
            RD_TRY(rd_json_set(entry, "after", pack(arg->after, arg->size), err));
    }
    *out = json;
    json = NULL;
done:
    cJSON_Delete(json);
    return st;
}
