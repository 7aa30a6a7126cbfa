#include "operators/operations/gather.h"

#include "operators/geometry/geometry.h"
#include "operators/io/formats/format.h"
#include "operators/io/formats/raw.h"
#include "operators/operations/record.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"
#include "operators/text/unicode.h"

#include <string.h>

#define NAMED "a stored array's name, or file:PATH under --data-root"

typedef struct {
    const char *input, *dataset, *parameters, *flat, *dark;
} options;

static const rd_param input_params[] = {
    {RD_TEXT(options, input), .automatic = "the data that is sent", .help = "The data as " NAMED},
    {RD_TEXT(options, dataset), .automatic = "found by the file's convention",
     .help = "The path of the array within an HDF5 file; FILE::/path does the same for any file"},
    {RD_TEXT(options, parameters), .automatic = "none",
     .help =
         "A file of further parameters: JSON, or an earlier result. What is given beside it wins"},
    {0}};

static const rd_param field_params[] = {
    {RD_TEXT(options, flat), .takes_array = true, .automatic = "the scan's own",
     .help = "Flat fields: files, " NAMED},
    {RD_TEXT(options, dark), .takes_array = true, .automatic = "the scan's own",
     .help = "Dark fields: files, " NAMED},
    {0}};

const rd_param_group rd_input_params = {"input", input_params, sizeof(options)};
const rd_param_group rd_field_params = {"flats and darks", field_params, sizeof(options)};

typedef struct {
    const rd_request *request;
    rd_settings *settings;
    rd_inputs *inputs;
    rd_read_options reading;
    rd_group_list known;
    cJSON *document;       /* a JSON request */
    const rd_source *body; /* a body that is itself the data */
    const cJSON *data;     /* the document's */
} gathering;

/* Reads a file that holds parameters. */
typedef rd_status file_reader(gathering *g, const rd_source *file, rd_error *err);

static rd_status check_name(const gathering *g, const char *name, rd_error *err) {
    return strcmp(name, "data") == 0 && g->request->operation->takes_data
               ? RD_OK
               : rd_groups_check_name(g->known.groups, name, err);
}

static bool takes_array(const gathering *g, const char *name) {
    const rd_param *param = rd_groups_find(g->known.groups, name);
    return strcmp(name, "data") == 0 || (param && param->takes_array);
}

static rd_status add_value(gathering *g, const char *name, const cJSON *value, rd_error *err) {
    rd_settings one = {0};
    rd_status st = rd_settings_set_json(&one, name, value, err);
    if (st == RD_OK && one.count)
        st = rd_settings_set_once(g->settings, name, one.items[0].value, err);
    rd_settings_free(&one);
    return st;
}

/* A parameter given by itself goes before the same one in a geometry document. */
static rd_status add_geometry(gathering *g, const cJSON *geometry, rd_error *err) {
    static const rd_param_group *const groups[] = {&rd_geometry_params, NULL};
    if (!cJSON_IsObject(geometry))
        return rd_fail(err, RD_EINVALID, "geometry", "geometry must be an object of parameters");
    for (const cJSON *member = geometry->child; member; member = member->next) {
        if (!rd_groups_find(g->known.groups, member->string))
            RD_CHECK(rd_groups_check_name(groups, member->string, err));
        if (!rd_settings_get(g->settings, member->string))
            RD_CHECK(rd_settings_set_json(g->settings, member->string, member, err));
    }
    return RD_OK;
}

static rd_status read_geometry_file(gathering *g, const rd_source *file, rd_error *err) {
    const bool had_angles = rd_settings_get(g->settings, "angles");
    rd_status st = RD_OK;
    cJSON *described = NULL;
    RD_TRY(rd_geometry_file_describe(file, &g->reading, g->inputs->report, &described, err));
    RD_TRY(add_geometry(g, rd_json_get(described, "geometry"), err));
    /* What a scanner's file implies beyond its geometry, where the operation has a use for it. */
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, rd_json_get(described, "defaults"))
        if (rd_groups_find(g->known.groups, member->string) &&
            !rd_settings_get(g->settings, member->string))
            RD_TRY(rd_settings_set_json(g->settings, member->string, member, err));
    RD_TRY(rd_settings_add_members(&g->inputs->guesses, rd_json_get(described, "guesses"), err));
    g->inputs->angles_from_file |= !had_angles && rd_settings_get(g->settings, "angles");
done:
    cJSON_Delete(described);
    return st;
}

/* Leaves *document NULL unless the file is a JSON object. */
static rd_status read_json_object(const gathering *g, const rd_source *file, cJSON **document,
                                  rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    const rd_format *format = NULL;
    char head[4096];
    rd_text start = {0};
    RD_TRY(rd_bytes_open(file, &bytes, err));
    RD_TRY(rd_format_detect_for(&g->reading, &bytes, &format, err));
    const size_t size = RD_MIN(bytes.size, sizeof head);
    RD_TRY(rd_bytes_read(&bytes, 0, size, head, err));
    rd_unicode_decode(&start, head, size);
    RD_TRY(rd_text_check(&start, err));
    if (format == &rd_format_json && start.data[strspn(start.data, " \t\r\n")] == '{')
        RD_TRY(rd_json_load(file, &g->reading, document, err));
done:
    rd_text_free(&start);
    rd_bytes_close(&bytes);
    return st;
}

static rd_status read_parameter_file(gathering *g, const rd_source *file, rd_error *err) {
    rd_status st = RD_OK;
    cJSON *document = NULL;
    rd_settings found = {0};
    RD_TRY(rd_record_file_read(file, &g->reading, &document, err));
    RD_TRY(rd_record_settings(document, &found, err));
    /* What goes with a list of angles goes with the list that wins. */
    if (rd_settings_get(g->settings, "angles"))
        rd_settings_remove(&found, "angle_unit");
    RD_TRY(rd_settings_check_names(&found, g->known.groups, err));
    RD_TRY(rd_settings_fill(g->settings, &found, err));
done:
    rd_settings_free(&found);
    cJSON_Delete(document);
    return st == RD_OK ? RD_OK : rd_error_within(err, "parameters");
}

/* The parameter's value is JSON, or names a file under --data-root; or it was sent as a file. */
static rd_status expand(gathering *g, const char *name, file_reader *read, rd_error *err) {
    const char *value = rd_settings_get(g->settings, name);
    rd_status st = RD_OK;
    char *text = NULL;
    rd_source file = {0};
    if (value && (strcmp(name, "angles") != 0 || rd_is_file_name(value))) {
        RD_TRY(rd_string_printf(&text, err, "%s", value));
        rd_settings_remove(g->settings, name);
        if (rd_is_file_name(text))
            RD_TRY(rd_engine_find_file(g->inputs->engine, name, text, &file, err));
        else if (read == read_parameter_file && text[strspn(text, " \t\r\n")] != '{')
            RD_TRY(rd_fail(err, RD_ENOTFOUND, name, "parameters: there is no file '%.200s'", text));
        RD_TRY(read(
            g, file.path ? &file : &(rd_source){.name = name, .bytes = text, .size = strlen(text)},
            err));
    }
    for (const rd_input *input = g->request->inputs;
         input < g->request->inputs + g->request->input_count; input++)
        if (strcmp(input->role, name) == 0)
            RD_TRY(strcmp(name, "angles") == 0 && rd_settings_get(g->settings, name)
                       ? rd_fail(err, RD_EINVALID, name, "angles is given twice")
                       : read(g, &input->source, err));
done:
    free((void *)file.path);
    free(text);
    return st;
}

/* A file sent for an ordinary parameter holds its value. */
static rd_status add_text_file(gathering *g, const rd_input *input, rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    rd_text stored = {0}, text = {0};
    RD_TRY(rd_bytes_open(&input->source, &bytes, err));
    RD_TRY(rd_bytes_load(&bytes, 0, bytes.size, g->reading.max_memory / 16, &stored, err));
    rd_unicode_decode(&text, rd_text_string(&stored), stored.size);
    RD_TRY(rd_text_check(&text, err));
    while (text.size && strchr(" \t\r\n", text.data[text.size - 1]))
        text.data[--text.size] = '\0';
    RD_TRY(rd_settings_set_once(g->settings, input->role, rd_text_string(&text), err));
done:
    rd_text_free(&text);
    rd_text_free(&stored);
    rd_bytes_close(&bytes);
    return st;
}

/* An earlier JSON answer, sent back as the data, has members that are not parameters. */
static bool describes_array(const char *name) {
    return rd_record_has_member(name) || strcmp(name, "base64") == 0 ||
           strcmp(name, "geometry") == 0 || strcmp(name, "parameters") == 0;
}

static bool is_inline_array(const gathering *g, const cJSON *member) {
    const rd_param *param = rd_groups_find(g->known.groups, member->string);
    return param && param->takes_array &&
           (cJSON_IsObject(member) || (cJSON_IsArray(member) && param->type != RD_PARAM_NUMBERS));
}

static rd_status add_document(gathering *g, rd_error *err) {
    const cJSON *document = g->document;
    const bool is_array = rd_json_get(document, "shape") || rd_json_get(document, "base64") ||
                          rd_json_get(document, "radond");
    g->data = is_array ? document : NULL;
    for (const cJSON *member = document->child; member; member = member->next) {
        const bool is_geometry = strcmp(member->string, "geometry") == 0;
        if (cJSON_IsNull(member) || (is_array && describes_array(member->string)))
            continue;
        if (!is_geometry)
            RD_CHECK(check_name(g, member->string, err));
        if (strcmp(member->string, "data") == 0)
            g->data = member;
        else if (is_geometry ? cJSON_IsString(member) : !is_inline_array(g, member))
            RD_CHECK(add_value(g, member->string, member, err));
    }
    const cJSON *geometry = is_array ? NULL : rd_json_get(document, "geometry");
    return geometry && !cJSON_IsNull(geometry) && !cJSON_IsString(geometry)
               ? add_geometry(g, geometry, err)
               : RD_OK;
}

static rd_status add_body(gathering *g, const rd_source *body, rd_error *err) {
    if (!body->path && body->size == 0)
        return RD_OK;
    RD_CHECK(rd_blame_input(NULL, read_json_object(g, body, &g->document, err), err));
    if (g->document)
        return add_document(g, err);
    g->body = body;
    return check_name(g, "data", err);
}

static rd_status add_input(gathering *g, const rd_input *input, rd_error *err) {
    if (strcmp(input->role, RD_ROLE_BODY) == 0)
        return add_body(g, &input->source, err);
    if (strcmp(input->role, "geometry") == 0)
        return RD_OK;
    RD_CHECK(check_name(g, input->role, err));
    const bool is_read_later = takes_array(g, input->role) || strcmp(input->role, "angles") == 0 ||
                               strcmp(input->role, "parameters") == 0;
    return is_read_later ? RD_OK : add_text_file(g, input, err);
}

/* An array that stands for a list becomes that list. */
static rd_status read_list(gathering *g, const char *name, rd_error *err) {
    rd_frames *frames = rd_inputs_get(g->inputs, name)->data;
    double *values = NULL;
    RD_CHECK(rd_frames_values(frames, g->reading.max_memory / 16, &values, err));
    const rd_status st =
        rd_settings_set_list(g->settings, name, values, rd_space_count(&frames->space), err);
    free(values);
    return st;
}

/* `param` is NULL for the data. `files` has room for all of the request's. */
static rd_status open_array(gathering *g, const rd_param *param, rd_source *files, rd_error *err) {
    const char *role = param ? param->name : "data", *parameter = param ? role : "input";
    const char *text = rd_settings_get(g->settings, parameter);
    const cJSON *member = param ? rd_json_get(g->document, role) : g->data;
    const cJSON *value = !param || (member && is_inline_array(g, member)) ? member : NULL;
    rd_frames *frames = NULL;
    size_t count = 0;
    if (!param && g->body)
        files[count++] = *g->body;
    for (const rd_input *input = g->request->inputs;
         input < g->request->inputs + g->request->input_count; input++)
        if (strcmp(input->role, role) == 0 && !(frames = input->frames))
            files[count++] = input->source;
    const int ways = (count > 0) + (value != NULL) + (frames != NULL);
    if (ways + (text != NULL) > 1)
        return rd_fail(err, RD_EINVALID, parameter,
                       "%s is given twice: send it or name it, not both", role);
    if (ways == 0 && (!text || (param && !rd_param_names_array(param, text))))
        return RD_OK;
    RD_CHECK(text     ? rd_inputs_add_named(g->inputs, role, text, err)
             : value  ? rd_inputs_add_json(g->inputs, role, value, err)
             : frames ? rd_inputs_add_frames(g->inputs, role, frames, err)
                      : rd_inputs_add_files(g->inputs, role, files, count, err));
    return param && param->type == RD_PARAM_NUMBERS ? read_list(g, role, err) : RD_OK;
}

static rd_status open_arrays(gathering *g, rd_error *err) {
    rd_status st = RD_OK;
    rd_source *files = NULL;
    RD_CHECK(RD_ALLOC(files, g->request->input_count, err));
    RD_TRY(open_array(g, NULL, files, err));
    for (const rd_param_group *const *group = g->known.groups; *group; group++)
        for (const rd_param *param = (*group)->params; param->name; param++)
            if (param->takes_array && param == rd_groups_find(g->known.groups, param->name))
                RD_TRY(open_array(g, param, files, err));
done:
    free(files);
    return st;
}

static bool is_on(const rd_settings *settings, const char *name) {
    return rd_settings_get(settings, name) && !rd_settings_says(settings, name, "none") &&
           !rd_settings_says(settings, name, "0") && !rd_settings_says(settings, name, "false");
}

static void warn_if_unused(const gathering *g, const rd_group_list *used, const char *name,
                           const char *value) {
    const rd_param *param = rd_groups_find(used->groups, name);
    const char *method = rd_settings_get(g->settings, "method");
    if (!param && rd_groups_find(g->known.groups, name))
        rd_report_warn(g->inputs->report, "%s means nothing to method=%s, and was ignored", name,
                       method ? method : "fbp");
    else if (strcmp(name, "zarr_version") == 0 &&
             !rd_settings_says(g->settings, "format", "zarr") &&
             (!g->request->preferred_format || strcmp(g->request->preferred_format, "zarr") != 0) &&
             !rd_settings_get(g->settings, "output"))
        rd_report_warn(g->inputs->report,
                       "zarr_version means nothing without format=zarr, and was ignored");
    else if (param && param->needs && !is_on(g->settings, param->needs) &&
             !(param->fallback && strcmp(value, param->fallback) == 0))
        rd_report_warn(g->inputs->report, "%s means nothing without %s, and was ignored", name,
                       param->needs);
}

static rd_status gather(gathering *g, rd_error *err) {
    const rd_request *request = g->request;
    RD_CHECK(rd_settings_fill(g->settings, &request->settings, err));
    RD_CHECK(rd_raw_layout_read(g->settings, &g->reading.raw, err));
    for (size_t i = 0; i < request->input_count; i++)
        RD_CHECK(add_input(g, &request->inputs[i], err));
    g->reading.raw = (rd_raw_layout){0};
    RD_CHECK(expand(g, "angles", read_geometry_file, err));
    RD_CHECK(expand(g, "geometry", read_geometry_file, err));
    if (request->operation->takes_data)
        RD_CHECK(expand(g, "parameters", read_parameter_file, err));
    RD_CHECK(rd_settings_check_names(g->settings, g->known.groups, err));
    const rd_group_list used = rd_operation_groups(request->operation, g->settings);
    for (const rd_param_group *const *group = used.groups; *group; group++)
        RD_CHECK(rd_params_check(*group, g->settings, err));
    RD_CHECK(open_arrays(g, err));
    for (size_t i = 0; i < g->settings->count; i++)
        warn_if_unused(g, &used, g->settings->items[i].name, g->settings->items[i].value);
    for (const rd_input_array *input = g->inputs->first; input; input = input->next)
        warn_if_unused(g, &used, input->role, "");
    return RD_OK;
}

rd_status rd_request_gather(const rd_request *request, rd_settings *settings, rd_inputs *inputs,
                            rd_error *err) {
    gathering g = {request, settings, inputs, rd_engine_read_options(inputs->engine),
                   .known = rd_operation_groups(request->operation, NULL)};
    const rd_status st = gather(&g, err);
    cJSON_Delete(g.document);
    return st;
}
