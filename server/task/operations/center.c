#include "operators/text/json.h"
#include "server/task/scan.h"
#include "server/task/slabs.h"

static rd_status check(rd_task *task, rd_error *err) {
    rd_scan_input *scan = NULL;
    RD_CHECK(RD_ALLOC(scan, 1, err));
    task->state = scan;
    RD_CHECK(rd_settings_set(&task->settings, "center", "auto", err));
    RD_CHECK(rd_scan_input_open(task, scan, err));
    rd_slab_cost cost;
    rd_scan_input_cost(scan, 0, RD_MIN(scan->geometry->rows, (size_t)RD_CENTER_ROWS), RD_FLOAT32,
                       &cost.total, &cost.largest);
    return rd_task_reserve(task, &cost, err);
}

static rd_status run(rd_task *task, rd_error *err) {
    rd_center found = {0};
    cJSON *answer = task->metadata;
    RD_CHECK(rd_scan_find_center(task, task->state, &found, err));
    if (!found.found)
        rd_report_warn(task->report, "the rotation centre was not found (%s)", found.method);
    RD_CHECK(rd_json_set(answer, "center",
                         found.found ? cJSON_CreateNumber(found.center) : cJSON_CreateNull(), err));
    RD_CHECK(rd_json_set(answer, "found", cJSON_CreateBool(found.found), err));
    RD_CHECK(rd_json_set(answer, "confidence", cJSON_CreateNumber(found.confidence), err));
    return rd_json_set(answer, found.found ? "method" : "reason", cJSON_CreateString(found.method),
                       err);
}

static void release(rd_task *task) {
    rd_scan_input_close(task->state);
}

const rd_operation rd_operation_center = {.name = "center",
                                          .summary = "Find the rotation centre of a scan",
                                          .takes_data = true,
                                          .groups = {&rd_geometry_params, &rd_layout_params,
                                                     &rd_prepare_params, &rd_raw_input_params,
                                                     &rd_input_params, RD_JOB_GROUPS},
                                          .check = check,
                                          .run = run,
                                          .release = release};
