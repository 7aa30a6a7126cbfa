/* The answers of the operations that describe a scan. */
#pragma once

#include "operators/engine/spec.h"

rd_status rd_answer_calibration(const rd_spec *spec, const cJSON *examination, cJSON *document,
                                rd_error *err);
rd_status rd_answer_center(const rd_spec *spec, const cJSON *examination, cJSON *document,
                           rd_error *err);
rd_status rd_answer_inspection(const rd_spec *spec, const cJSON *examination, cJSON *document,
                               rd_error *err);
rd_status rd_answer_inspection_problem(const rd_inputs *inputs, const rd_error *problem,
                                       cJSON *document, rd_error *err);
