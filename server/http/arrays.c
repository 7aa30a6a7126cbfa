/* /v1/arrays */
#include "operators/io/blocks/frames.h"
#include "operators/text/json.h"
#include "server/http/export.h"
#include "server/http/reply.h"

#include <string.h>

typedef struct {
    int read_only;
    const char *dataset;
} put_options;

static const rd_param put_params[] = {
    {RD_FLAG(put_options, read_only), .fallback = "false",
     .help = "Refuse to replace the array; it can still be deleted"},
    {RD_TEXT(put_options, dataset), .automatic = "found by the file's convention",
     .help = "The path of the data within an HDF5 file"},
    {0}};

const rd_param_group rd_array_put_params = {"storing", put_params, sizeof(put_options)};

enum { ROLE_DATA, ROLE_FLAT, ROLE_DARK, FRAME_ROLES, ROLE_GEOMETRY = FRAME_ROLES, ROLE_UNKNOWN };

static rd_store *store_of(const rd_exchange *exchange) {
    return rd_service_of(exchange)->store;
}

static int role_of(const rd_input *input) {
    static const struct {
        const char *name;
        int role;
    } roles[] = {{RD_ROLE_BODY, ROLE_DATA}, {"data", ROLE_DATA},         {"flat", ROLE_FLAT},
                 {"dark", ROLE_DARK},       {"geometry", ROLE_GEOMETRY}, {"angles", ROLE_GEOMETRY}};
    for (size_t i = 0; i < RD_COUNT(roles); i++)
        if (strcmp(input->role, roles[i].name) == 0)
            return roles[i].role;
    return ROLE_UNKNOWN;
}

/* The files of one PUT. */
typedef struct {
    const rd_request *request;
    rd_read_options reading;
    rd_report *report;
    rd_source *sources; /* grouped by role */
    size_t used;
    rd_dataset *opened[FRAME_ROLES];
} parcel;

static rd_status open_role(parcel *p, int role, rd_error *err) {
    rd_source *first = p->sources + p->used;
    for (size_t i = 0; i < p->request->input_count; i++)
        if (role_of(&p->request->inputs[i]) == role) {
            rd_source *source = &p->sources[p->used++];
            *source = p->request->inputs[i].source;
            source->in_folder = strchr(source->name, '/') != NULL;
        }
    const size_t count = (size_t)(p->sources + p->used - first);
    if (count == 0 && role == ROLE_DATA)
        return rd_fail(err, RD_ESYNTAX, "data",
                       "there is no data; send a file as the body, or a form with data=@FILE");
    p->reading.are_fields = role != ROLE_DATA;
    return count ? rd_dataset_open(first, count, &p->reading, p->report, &p->opened[role], err)
                 : RD_OK;
}

static rd_status add_settings_file(parcel *p, const rd_input *input, rd_error *err) {
    cJSON *described = NULL;
    RD_CHECK(rd_geometry_file_describe(&input->source, &p->reading, p->report, &described, err));
    rd_status st = RD_OK;
    for (const cJSON *section = described->child; section && st == RD_OK; section = section->next)
        st = rd_json_merge(rd_json_section(p->opened[ROLE_DATA]->metadata, section->string),
                           section, err);
    cJSON_Delete(described);
    return st;
}

/* The scan borrows from the parcel. */
static rd_status unpack(parcel *p, rd_dataset *scan, rd_error *err) {
    for (size_t i = 0; i < p->request->input_count; i++)
        if (role_of(&p->request->inputs[i]) == ROLE_UNKNOWN)
            return rd_fail(err, RD_EINVALID, p->request->inputs[i].role,
                           "a stored array has no place for the file '%.60s'; it takes data, flat, "
                           "dark, geometry and angles",
                           p->request->inputs[i].role);
    for (int role = 0; role < FRAME_ROLES; role++) {
        RD_CHECK(open_role(p, role, err));
        p->reading.dataset = NULL; /* the path is the data's alone */
    }
    for (size_t i = 0; i < p->request->input_count; i++)
        if (role_of(&p->request->inputs[i]) == ROLE_GEOMETRY)
            RD_CHECK(add_settings_file(p, &p->request->inputs[i], err));
    *scan = *p->opened[ROLE_DATA];
    if (p->opened[ROLE_FLAT]) {
        scan->flats =
            p->opened[ROLE_FLAT]->flats ? p->opened[ROLE_FLAT]->flats : p->opened[ROLE_FLAT]->data;
        cJSON_DeleteItemFromObjectCaseSensitive(scan->metadata, "timing");
        scan->flats_before = 0;
    }
    if (p->opened[ROLE_DARK])
        scan->darks =
            p->opened[ROLE_DARK]->darks ? p->opened[ROLE_DARK]->darks : p->opened[ROLE_DARK]->data;
    return RD_OK;
}

/* `reading` may be NULL. */
static rd_status send_description(rd_exchange *exchange, unsigned status, const rd_report *reading,
                                  rd_error *err) {
    cJSON *description = NULL;
    RD_CHECK(rd_store_describe(store_of(exchange), exchange->argument[0], &description, err));
    cJSON *warnings = reading ? cJSON_AddArrayToObject(description, "warnings") : NULL;
    for (size_t i = 0; warnings && rd_report_warning(reading, i); i++)
        cJSON_AddItemToArray(warnings, cJSON_CreateString(rd_report_warning(reading, i)));
    return rd_reply_json(exchange, status, description, err);
}

static bool is_conditional(const rd_exchange *exchange) {
    return rd_header(exchange, "If-Match") || rd_header(exchange, "If-None-Match");
}

/* A condition must still hold when the change is made. */
static const char *expected(const rd_exchange *exchange, const rd_array_version *version) {
    return is_conditional(exchange) ? version->id : NULL;
}

static rd_status as_conditional(rd_exchange *exchange, rd_status st) {
    if (st == RD_ECONFLICT && is_conditional(exchange))
        exchange->error_status = MHD_HTTP_PRECONDITION_FAILED;
    return st;
}

rd_status rd_handle_array_put(rd_exchange *exchange, rd_error *err) {
    const char *name = exchange->argument[0];
    put_options options;
    RD_CHECK(rd_read_query(exchange, &options, err));
    RD_CHECK(rd_store_check_writable(store_of(exchange), name, err));
    const rd_array_version version = rd_store_version(store_of(exchange), name);
    const bool is_new = !*version.id;
    RD_CHECK(rd_entity_check_change(exchange, version.id, err));
    rd_status st = RD_OK;
    parcel p = {.request = exchange->request,
                .reading = rd_engine_read_options(rd_service_of(exchange)->engine)};
    p.reading.dataset = options.dataset;
    rd_dataset scan;
    RD_TRY(rd_report_new(&p.report, err));
    RD_TRY(RD_ALLOC(p.sources, p.request->input_count, err));
    RD_TRY(unpack(&p, &scan, err));
    RD_TRY(
        as_conditional(exchange, rd_store_put_if(store_of(exchange), name, &scan, options.read_only,
                                                 expected(exchange, &version), err)));
    RD_TRY(send_description(exchange, is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, p.report, err));
    rd_reply_findings(exchange, &(rd_result){.report = p.report});
done:
    for (int role = 0; role < FRAME_ROLES; role++)
        rd_dataset_close(p.opened[role]);
    free(p.sources);
    rd_report_free(p.report);
    return st;
}

rd_status rd_handle_array_get(rd_exchange *exchange, rd_error *err) {
    rd_dataset *dataset = NULL;
    RD_CHECK(rd_store_open_array(store_of(exchange), exchange->argument[0], &dataset, err));
    const rd_status st = rd_export_dataset(exchange, dataset, exchange->argument[0], err);
    rd_dataset_close(dataset);
    return st;
}

rd_status rd_handle_array_info(rd_exchange *exchange, rd_error *err) {
    return send_description(exchange, MHD_HTTP_OK, NULL, err);
}

rd_status rd_handle_array_list(rd_exchange *exchange, rd_error *err) {
    return rd_reply_list(exchange, "arrays", rd_store_list(store_of(exchange)), err);
}

rd_status rd_handle_array_delete(rd_exchange *exchange, rd_error *err) {
    const rd_array_version version = rd_store_version(store_of(exchange), exchange->argument[0]);
    RD_CHECK(rd_entity_check_change(exchange, version.id, err));
    RD_CHECK(as_conditional(exchange, rd_store_delete(store_of(exchange), exchange->argument[0],
                                                      expected(exchange, &version), err)));
    return rd_reply_nothing(exchange, err);
}
