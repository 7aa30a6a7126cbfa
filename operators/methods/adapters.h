/* The callbacks of the two kinds of method. The `algorithm` is an rd_analytic or an rd_solver. */
#pragma once

#include "operators/methods/method.h"

rd_status rd_plan_analytic(const rd_method *method, const rd_geometry *geometry,
                           const rd_settings *settings, rd_demands *demands, rd_error *err);
rd_status rd_run_analytic(const rd_method *method, const rd_reconstruction *job, rd_array *volume,
                          rd_error *err);

rd_status rd_plan_iterative(const rd_method *method, const rd_geometry *geometry,
                            const rd_settings *settings, rd_demands *demands, rd_error *err);
rd_status rd_run_iterative(const rd_method *method, const rd_reconstruction *job, rd_array *volume,
                           rd_error *err);
