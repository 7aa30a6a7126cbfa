#include "operators/operations/documents.h"

#include "operators/engine/scan.h"
#include "operators/operations/record.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <math.h>

/* Even steps are given as their arc, which suits a scan with another number of views too. */
static rd_status state_arc(const rd_spec *spec, cJSON *geometry, rd_error *err) {
    const rd_geometry *g = spec->scan->recorded;
    const bool reversed = rd_settings_says(&spec->settings, "reverse", "true");
    const double degree = (reversed ? -1 : 1) * M_PI / 180;
    const double step =
        g->views > 1 ? (g->angles[g->views - 1] - g->angles[0]) / (double)(g->views - 1) : degree;
    bool is_even = true;
    for (size_t i = 0; i < g->views; i++)
        is_even &= fabs(g->angles[i] - g->angles[0] - step * (double)i) < 1e-3 * fabs(step);
    RD_CHECK(rd_json_set(geometry, "reverse", cJSON_CreateBool(reversed && is_even), err));
    if (!is_even)
        return RD_OK;
    cJSON_DeleteItemFromObjectCaseSensitive(geometry, "angles");
    RD_CHECK(rd_json_set(geometry, "angle_start",
                         cJSON_CreateNumber(round(1e9 * g->angles[0] / degree) / 1e9 + 0), err));
    return rd_json_set(geometry, "angle_range",
                       cJSON_CreateNumber(round(1e9 * step * (double)g->views / degree) / 1e9),
                       err);
}

rd_status rd_answer_calibration(const rd_spec *spec, const cJSON *examination, cJSON *document,
                                rd_error *err) {
    RD_CHECK(rd_record_geometry(spec->geometry, document, err));
    cJSON *geometry = rd_json_get(document, "geometry");
    const char *shifts = rd_settings_get(&spec->settings, "shifts");
    if (spec->geometry->angles)
        RD_CHECK(state_arc(spec, geometry, err));
    if (spec->geometry->angles && !rd_json_get(geometry, "detector_tilt"))
        RD_CHECK(rd_json_set(geometry, "detector_tilt",
                             cJSON_CreateDoubleArray((const double[3]){0}, 3), err));
    if (shifts)
        RD_CHECK(rd_json_set(geometry, "shifts",
                             rd_param_json(rd_groups_find(rd_preparation_groups, "shifts"), shifts),
                             err));
    RD_CHECK(rd_json_merge(rd_json_section(document, "confidence"),
                           rd_json_get(examination, "confidence"), err));
    RD_CHECK(rd_json_merge(rd_json_section(document, "evidence"),
                           rd_json_get(examination, "evidence"), err));
    return rd_record_origins(spec, document, err);
}

rd_status rd_answer_center(const rd_spec *spec, const cJSON *examination, cJSON *document,
                           rd_error *err) {
    (void)spec;
    const cJSON *search = rd_json_get(rd_json_get(examination, "evidence"), "center");
    const bool found = rd_json_get(search, "method");
    RD_CHECK(rd_json_set(
        document, "center",
        found ? cJSON_Duplicate(rd_json_get(search, "value"), false) : cJSON_CreateNull(), err));
    RD_CHECK(rd_json_set(document, "found", cJSON_CreateBool(found), err));
    const cJSON *confidence = rd_json_get(rd_json_get(examination, "confidence"), "center");
    RD_CHECK(rd_json_set(document, "confidence",
                         cJSON_CreateNumber(confidence ? confidence->valuedouble : 0), err));
    const char *key = found ? "method" : "reason";
    return rd_json_set(document, key, cJSON_CreateString(rd_json_text(search, key)), err);
}

static rd_status add_array(cJSON *object, const rd_frames *frames, rd_error *err) {
    RD_CHECK(rd_json_set(object, "shape", rd_shape_json(&frames->space), err));
    return rd_json_set(object, "dtype", cJSON_CreateString(rd_dtype_name(frames->space.dtype)),
                       err);
}

static rd_status describe_file(const rd_inputs *inputs, cJSON *document, rd_error *err) {
    RD_CHECK(rd_inputs_need_data(inputs, err));
    const rd_dataset *dataset = rd_inputs_get(inputs, "data");
    RD_CHECK(rd_json_set(document, "format", cJSON_CreateString(dataset->format), err));
    RD_CHECK(add_array(document, dataset->data, err));
    if (dataset->flats)
        RD_CHECK(add_array(rd_json_section(document, "flats"), dataset->flats, err));
    if (dataset->darks)
        RD_CHECK(add_array(rd_json_section(document, "darks"), dataset->darks, err));
    return rd_json_set(document, "file", cJSON_Duplicate(dataset->metadata, true), err);
}

rd_status rd_answer_inspection(const rd_spec *spec, const cJSON *examination, cJSON *document,
                               rd_error *err) {
    (void)examination;
    const rd_scan *scan = spec->scan;
    const rd_space volume = rd_geometry_volume(scan->geometry, RD_FLOAT32);
    const struct {
        const char *name;
        size_t count;
    } counts[] = {{"views", scan->raw->views},
                  {"rows", scan->raw->rows},
                  {"bins", scan->raw->bins},
                  {"flats", scan->recording.flats.count},
                  {"darks", scan->recording.darks.count}};
    RD_CHECK(describe_file(spec->order.inputs, document, err));
    cJSON *assumed = rd_json_section(document, "assumed");
    for (size_t i = 0; i < RD_COUNT(counts); i++)
        RD_CHECK(
            rd_json_set(assumed, counts[i].name, cJSON_CreateNumber((double)counts[i].count), err));
    RD_CHECK(rd_json_set(assumed, "volume", rd_shape_json(&volume), err));
    RD_CHECK(rd_json_set(assumed, "log", cJSON_CreateBool(scan->recording.takes_log), err));
    RD_CHECK(
        rd_json_set(assumed, "layout",
                    cJSON_CreateString(scan->options.layout == RD_LAYOUT_SINOGRAMS ? "sinograms"
                                                                                   : "projections"),
                    err));
    RD_CHECK(
        rd_json_set(assumed, "transpose", cJSON_CreateBool(scan->options.transpose == 1), err));
    rd_settings_add_to_json(&spec->settings, &rd_layout_params, assumed);
    RD_CHECK(rd_record_geometry(scan->raw, document, err));
    const bool is_sought =
        rd_settings_says(&spec->settings, "center", "auto") ||
        (rd_spec_is_open(spec, "center") && scan->recording.takes_log && scan->raw->angles);
    return is_sought ? rd_json_set(rd_json_get(document, "geometry"), "center",
                                   cJSON_CreateString("auto"), err)
                     : RD_OK;
}

rd_status rd_answer_inspection_problem(const rd_inputs *inputs, const rd_error *problem,
                                       cJSON *document, rd_error *err) {
    RD_CHECK(describe_file(inputs, document, err));
    RD_CHECK(rd_json_set(document, "problem", cJSON_CreateString(problem->detail), err));
    return *problem->parameter
               ? rd_json_set(document, "parameter", cJSON_CreateString(problem->parameter), err)
               : RD_OK;
}
