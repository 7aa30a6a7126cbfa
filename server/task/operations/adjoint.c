#include "server/task/volume.h"

#include "operators/methods/adjoint.h"

static rd_status check(rd_task *task, rd_error *err) {
    return rd_volume_check(task, &rd_method_adjoint, (rd_numbers){0}, err);
}

const rd_operation rd_operation_adjoint = {
    .name = "adjoint",
    .summary = "Backproject without a filter: the exact transpose of forward",
    .takes_data = true,
    .gives_array = true,
    .groups = {&rd_adjoint_params, &rd_geometry_params, &rd_layout_params, &rd_prepare_params,
               &rd_raw_input_params, &rd_operator_params, RD_ARRAY_TO_ARRAY_GROUPS},
    .check = check,
    .run = rd_volume_run,
    .release = rd_volume_release};
