/* Says what a file holds, and what reconstruct would assume about it. */
#include "operators/schema/schema.h"
#include "operators/text/json.h"
#include "server/task/scan.h"

static rd_status add_array(cJSON *object, const rd_frames *frames, rd_error *err) {
    RD_CHECK(rd_json_set(object, "shape", rd_shape_json(&frames->space), err));
    return rd_json_set(object, "dtype", cJSON_CreateString(rd_dtype_name(frames->space.dtype)),
                       err);
}

static rd_status add_assumptions(rd_task *task, const rd_scan_input *scan, rd_error *err) {
    cJSON *assumed = rd_json_section(task->metadata, "assumed");
    const rd_geometry *g = scan->geometry;
    const rd_space volume = rd_geometry_volume(g, RD_FLOAT32);
    const struct {
        const char *name;
        size_t count;
    } counts[] = {{"views", scan->raw->views},
                  {"rows", scan->raw->rows},
                  {"bins", scan->raw->bins},
                  {"flats", scan->flats.layout.dim[0]},
                  {"darks", scan->darks.layout.dim[0]}};
    for (size_t i = 0; i < RD_COUNT(counts); i++)
        RD_CHECK(
            rd_json_set(assumed, counts[i].name, cJSON_CreateNumber((double)counts[i].count), err));
    RD_CHECK(rd_json_set(assumed, "volume", rd_shape_json(&volume), err));
    RD_CHECK(rd_json_set(assumed, "log",
                         cJSON_CreateBool(rd_preparation_takes_log(scan->preparation)), err));
    rd_settings_add_to_json(&task->settings, &rd_layout_params, assumed);
    RD_CHECK(rd_answer_geometry(task, scan->raw, err));
    if (scan->centering == RD_CENTER_GIVEN)
        return RD_OK;
    return rd_json_set(rd_json_get(task->metadata, "geometry"), "center",
                       cJSON_CreateString("auto"), err);
}

static rd_status add_problem(cJSON *answer, const rd_error *problem, rd_error *err) {
    RD_CHECK(rd_json_set(answer, "problem", cJSON_CreateString(problem->detail), err));
    return *problem->parameter
               ? rd_json_set(answer, "parameter", cJSON_CreateString(problem->parameter), err)
               : RD_OK;
}

static rd_status check(rd_task *task, rd_error *err) {
    RD_CHECK(rd_task_need_data(task, err));
    const rd_dataset *dataset = task->inputs[RD_IN_DATA];
    cJSON *answer = task->metadata;
    RD_CHECK(rd_json_set(answer, "format", cJSON_CreateString(dataset->format), err));
    RD_CHECK(add_array(answer, dataset->data, err));
    if (dataset->flats)
        RD_CHECK(add_array(rd_json_section(answer, "flats"), dataset->flats, err));
    if (dataset->darks)
        RD_CHECK(add_array(rd_json_section(answer, "darks"), dataset->darks, err));
    RD_CHECK(rd_json_set(answer, "file", cJSON_Duplicate(dataset->metadata, true), err));

    rd_scan_input scan = {0};
    rd_error problem;
    const rd_status st = rd_scan_input_open(task, &scan, &problem) == RD_OK
                             ? add_assumptions(task, &scan, err)
                             : add_problem(answer, &problem, err);
    rd_scan_input_close(&scan);
    return st;
}

const rd_operation rd_operation_inspect = {
    .name = "inspect",
    .summary = "Say what a file holds, and what reconstruct would assume about it",
    .takes_data = true,
    .groups = {&rd_geometry_params, &rd_layout_params, &rd_prepare_params, &rd_raw_input_params,
               &rd_input_params},
    .check = check};
