/* The kinds of work. */
#pragma once

#include "operators/engine/plan.h"

extern const rd_work rd_work_reconstruct, rd_work_adjoint, rd_work_forward, rd_work_prepare,
    rd_work_phantom, rd_work_apply, rd_work_dot_test;
/* Resolves the scan as for a reconstruction, and computes nothing. */
extern const rd_work rd_work_survey;

extern const rd_param_group rd_reconstruction_params, rd_phantom_params, rd_expression_params;
