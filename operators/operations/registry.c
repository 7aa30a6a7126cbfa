#include "operators/operations/operation.h"

#include "operators/engine/scan.h"
#include "operators/engine/works/works.h"
#include "operators/io/formats/raw.h"
#include "operators/methods/adjoint.h"
#include "operators/methods/operator_options.h"
#include "operators/operations/documents.h"
#include "operators/simulate/noise.h"

#include <string.h>

#define SCAN .takes_data = true, .takes_scan = true

const rd_operation *const rd_operations[] = {
    &(const rd_operation){
        "reconstruct", "Reconstruct a slice or a volume from a sinogram or a raw scan",
        &rd_work_reconstruct, RD_EXAMINE_ALL, SCAN, .takes_method = true, .gives_array = true,
        .has_parts = true, .groups = {&rd_reconstruction_params, &rd_operator_params}},
    &(const rd_operation){
        "forward", "Project an image or a volume: its line integrals", &rd_work_forward,
        .takes_data = true, .gives_array = true,
        .groups = {&rd_geometry_params, &rd_layout_params, &rd_noise_params, &rd_operator_params}},
    &(const rd_operation){"adjoint", "Backproject without a filter: the exact transpose of forward",
                          &rd_work_adjoint, RD_EXAMINE_ASKED, SCAN, .gives_array = true,
                          .has_parts = true, .groups = {&rd_adjoint_params, &rd_operator_params}},
    &(const rd_operation){"prepare",
                          "Give the line integrals that a method would get, with their geometry",
                          &rd_work_prepare, RD_EXAMINE_ALL, SCAN, .gives_array = true,
                          .groups = {&rd_precision_params}},
    &(const rd_operation){"calibrate", "Examine a scan: its geometry, and what was found in it",
                          &rd_work_survey, RD_EXAMINE_CALIBRATING, SCAN,
                          .answer = rd_answer_calibration},
    &(const rd_operation){"center", "Find the rotation centre of a scan", &rd_work_survey,
                          RD_EXAMINE_CENTER, SCAN, .answer = rd_answer_center},
    &(const rd_operation){"inspect",
                          "Say what a file holds, and what reconstruct would assume about it",
                          &rd_work_survey, SCAN, .answer = rd_answer_inspection,
                          .answer_problem = rd_answer_inspection_problem},
    &(const rd_operation){"phantom", "Draw the Shepp-Logan phantom, in two or three dimensions",
                          &rd_work_phantom, .gives_array = true, .groups = {&rd_phantom_params}},
    &(const rd_operation){
        "apply", "Apply an expression of linear operators, or give its norm or its matrix",
        &rd_work_apply, .takes_data = true, .gives_array = true,
        .groups = {&rd_expression_params, &rd_geometry_params, &rd_operator_params}},
    &(const rd_operation){"dot-test",
                          "Compare <Ax, y> with <x, A'y> for a projector model, on random arrays",
                          &rd_work_dot_test, .groups = {&rd_operator_params, &rd_geometry_params}},
    NULL};

const rd_operation *rd_operation_find(const char *name) {
    const rd_operation *const *operation = rd_operations;
    while (*operation && strcmp((*operation)->name, name) != 0)
        operation++;
    return *operation;
}

void rd_group_list_add(rd_group_list *list, const rd_param_group *const *groups) {
    for (; *groups; groups++) {
        size_t i = 0;
        while (list->groups[i] && list->groups[i] != *groups)
            i++;
        if (i + 1 < RD_COUNT(list->groups))
            list->groups[i] = *groups;
    }
}

#define ADD(list, ...) rd_group_list_add(list, (const rd_param_group *const[]){__VA_ARGS__, NULL})

rd_group_list rd_operation_groups(const rd_operation *operation, const rd_settings *settings) {
    rd_group_list list = {{NULL}};
    rd_group_list_add(&list, operation->groups);
    if (operation->takes_scan) {
        ADD(&list, &rd_geometry_params, &rd_layout_params, &rd_frame_params, &rd_examine_params);
        rd_group_list_add(&list, rd_preparation_groups);
        ADD(&list, &rd_field_params);
    }
    if (operation->takes_data)
        ADD(&list, &rd_input_params, &rd_raw_params);
    if (operation->gives_array)
        ADD(&list, &rd_answer_params);
    ADD(&list, &rd_job_params, &rd_capture_params);
    for (size_t i = 0; operation->takes_method && rd_methods[i]; i++)
        if (!settings || (rd_settings_get(settings, "method")
                              ? rd_settings_says(settings, "method", rd_methods[i]->name)
                              : i == 0))
            rd_group_list_add(&list, rd_methods[i]->groups);
    return list;
}
