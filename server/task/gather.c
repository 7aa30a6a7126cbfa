/* Reduces the three ways of sending a request to one list of settings and one set of arrays. */
#include "server/task/inputs.h"

#include "operators/io/files/bytes.h"
#include "operators/io/formats/format.h"
#include "operators/schema/schema.h"
#include "operators/steps/prepare.h"
#include "operators/text/json.h"
#include "operators/text/unicode.h"

#include <string.h>

typedef struct {
    rd_task *task;
    rd_group_list known;
    cJSON *document;       /* a JSON request */
    const rd_source *body; /* a body that is itself the data */
    const cJSON *values[RD_IN_COUNT];
} gathering;

static rd_status check_name(const gathering *g, const char *name, rd_error *err) {
    if (strcmp(name, "data") == 0 && g->task->operation->takes_data)
        return RD_OK;
    return rd_groups_check_name(g->known.groups, name, err);
}

static rd_status add_value(rd_task *task, const char *name, const cJSON *value, rd_error *err) {
    rd_settings one = {0};
    rd_status st = rd_settings_set_json(&one, name, value, err);
    if (st == RD_OK && one.count)
        st = rd_settings_set_once(&task->settings, name, one.items[0].value, err);
    rd_settings_free(&one);
    return st;
}

/* A parameter given by itself goes before the same one in a geometry document. */
static rd_status add_geometry(gathering *g, const cJSON *geometry, rd_error *err) {
    static const rd_param_group *const groups[] = {&rd_geometry_params, NULL};
    if (!cJSON_IsObject(geometry))
        return rd_fail(err, RD_EINVALID, "geometry", "geometry must be an object of parameters");
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, geometry) {
        if (!rd_groups_find(g->known.groups, member->string))
            RD_CHECK(rd_groups_check_name(groups, member->string, err));
        if (!rd_settings_get(&g->task->settings, member->string))
            RD_CHECK(rd_settings_set_json(&g->task->settings, member->string, member, err));
    }
    return RD_OK;
}

/* What a scanner's file implies beyond its geometry, where the operation has a use for it. */
static rd_status add_defaults(gathering *g, const cJSON *defaults, rd_error *err) {
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, defaults)
        if (member->string && rd_groups_find(g->known.groups, member->string) &&
            rd_params_find(&rd_prepare_params, member->string) &&
            !rd_settings_get(&g->task->settings, member->string))
            RD_CHECK(rd_settings_set_json(&g->task->settings, member->string, member, err));
    return RD_OK;
}

static rd_status add_geometry_file(gathering *g, const rd_source *file, rd_error *err) {
    rd_task *task = g->task;
    const rd_read_options options = rd_task_read_options(task->env);
    const bool had_angles = rd_settings_get(&task->settings, "angles");
    rd_status st = RD_OK;
    cJSON *described = NULL;
    RD_TRY(rd_geometry_file_describe(file, &options, task->report, &described, err));
    cJSON *geometry = rd_json_get(described, "geometry");
    RD_TRY(add_geometry(g, geometry, err));
    RD_TRY(add_defaults(g, rd_json_get(described, "defaults"), err));
    if (!had_angles && rd_json_get(geometry, "angles"))
        task->angle_file = cJSON_DetachItemViaPointer(described, geometry);
done:
    cJSON_Delete(described);
    return st;
}

/* geometry= holds JSON, or like angles= names a file under --data-root. */
static rd_status expand_setting(gathering *g, const char *name, rd_error *err) {
    const char *value = rd_settings_get(&g->task->settings, name);
    if (!value || (strcmp(name, "geometry") != 0 && !rd_is_file_name(value)))
        return RD_OK;
    rd_status st = RD_OK;
    char *text = NULL;
    rd_source file = {0};
    RD_TRY(rd_string_printf(&text, err, "%s", value));
    rd_settings_remove(&g->task->settings, name);
    if (rd_is_file_name(text)) {
        RD_TRY(rd_task_name_file(g->task, name, text, &file, err));
        RD_TRY(add_geometry_file(g, &file, err));
    } else {
        RD_TRY(add_geometry_file(g, &(rd_source){.name = name, .bytes = text, .size = strlen(text)},
                                 err));
    }
done:
    rd_named_file_free(&file);
    free(text);
    return st;
}

/* A file sent for an ordinary parameter holds its value. */
static rd_status add_text_file(gathering *g, const rd_input *input, rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    rd_text stored = {0};
    rd_text text = {0};
    RD_TRY(rd_bytes_open(&input->source, &bytes, err));
    RD_TRY(rd_bytes_load(&bytes, 0, bytes.size, g->task->env->options.max_decoded_size / 16,
                         &stored, err));
    rd_unicode_decode(&text, rd_text_string(&stored), stored.size);
    RD_TRY(rd_text_check(&text, err));
    while (text.size && strchr(" \t\r\n", text.data[text.size - 1]))
        text.data[--text.size] = '\0';
    RD_TRY(rd_settings_set_once(&g->task->settings, input->role, rd_text_string(&text), err));
done:
    rd_text_free(&text);
    rd_text_free(&stored);
    rd_bytes_close(&bytes);
    return st;
}

/* An earlier JSON answer, sent back as the data, has members that are not parameters. */
static bool describes_array(const char *name) {
    static const char *const members[] = {"radond",  "shape",  "dtype",    "data",       "base64",
                                          "content", "info",   "geometry", "parameters", "defaults",
                                          "window",  "layout", "transpose"};
    for (size_t i = 0; i < RD_COUNT(members); i++)
        if (strcmp(name, members[i]) == 0)
            return true;
    return false;
}

static rd_status add_document(gathering *g, rd_error *err) {
    const cJSON *document = g->document;
    const bool is_array = rd_json_get(document, "shape") || rd_json_get(document, "base64") ||
                          rd_json_get(document, "radond");
    g->values[RD_IN_DATA] = is_array ? document : NULL;
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, document) {
        const rd_role role = rd_role_find(member->string);
        const bool is_geometry = strcmp(member->string, "geometry") == 0;
        if (cJSON_IsNull(member) || (is_array && describes_array(member->string)))
            continue;
        if (!is_geometry)
            RD_CHECK(check_name(g, member->string, err));
        if (role == RD_IN_DATA || (role != RD_IN_COUNT && !cJSON_IsString(member)))
            g->values[role] = member;
        else if (!is_geometry || cJSON_IsString(member))
            RD_CHECK(add_value(g->task, member->string, member, err));
    }
    const cJSON *geometry = is_array ? NULL : rd_json_get(document, "geometry");
    if (geometry && !cJSON_IsNull(geometry) && !cJSON_IsString(geometry))
        RD_CHECK(add_geometry(g, geometry, err));
    return RD_OK;
}

/* Leaves *document NULL unless the body is a JSON object. */
static rd_status read_json_object(const rd_source *body, const rd_read_options *options,
                                  cJSON **document, rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    char head[4096];
    rd_text start = {0};
    RD_TRY(rd_bytes_open(body, &bytes, err));
    const size_t size = RD_MIN(bytes.size, sizeof head);
    RD_TRY(rd_bytes_read(&bytes, 0, size, head, err));
    rd_unicode_decode(&start, head, size);
    RD_TRY(rd_text_check(&start, err));
    if (start.data[strspn(start.data, " \t\r\n")] == '{')
        RD_TRY(rd_json_load(body, options, document, err));
done:
    rd_text_free(&start);
    rd_bytes_close(&bytes);
    return st;
}

static rd_status add_body(gathering *g, const rd_source *body, rd_error *err) {
    const rd_read_options options = rd_task_read_options(g->task->env);
    if (!body->path && body->size == 0)
        return RD_OK;
    RD_CHECK(read_json_object(body, &options, &g->document, err));
    if (g->document)
        return add_document(g, err);
    g->body = body;
    return check_name(g, "data", err);
}

static rd_status add_input(gathering *g, const rd_input *input, rd_error *err) {
    if (strcmp(input->role, RD_ROLE_BODY) == 0)
        return add_body(g, &input->source, err);
    if (strcmp(input->role, "geometry") == 0)
        return RD_OK; /* it comes last, as everything else goes before it */
    RD_CHECK(check_name(g, input->role, err));
    if (strcmp(input->role, "angles") == 0)
        return rd_settings_get(&g->task->settings, "angles")
                   ? rd_fail(err, RD_EINVALID, "angles", "angles is given twice")
                   : add_geometry_file(g, &input->source, err);
    return rd_role_find(input->role) == RD_IN_COUNT ? add_text_file(g, input, err) : RD_OK;
}

static rd_status gather(gathering *g, rd_error *err) {
    rd_task *task = g->task;
    const rd_request *request = task->request;
    RD_CHECK(rd_settings_fill(&task->settings, &request->settings, err));
    for (size_t i = 0; i < request->input_count; i++)
        RD_CHECK(add_input(g, &request->inputs[i], err));
    RD_CHECK(expand_setting(g, "angles", err));
    RD_CHECK(expand_setting(g, "geometry", err));
    for (size_t i = 0; i < request->input_count; i++)
        if (strcmp(request->inputs[i].role, "geometry") == 0)
            RD_CHECK(add_geometry_file(g, &request->inputs[i].source, err));
    RD_CHECK(rd_settings_check_names(&task->settings, g->known.groups, err));
    for (const rd_param_group *const *group = task->operation->groups; *group; group++)
        RD_CHECK(rd_params_check(*group, &task->settings, err));
    return rd_task_open_inputs(task, g->body, g->values, err);
}

rd_status rd_task_gather(rd_task *task, rd_error *err) {
    gathering g = {.task = task, .known = rd_operation_groups(task->operation)};
    const rd_status st = gather(&g, err);
    cJSON_Delete(g.document);
    return st;
}
