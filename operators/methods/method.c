#include "operators/analytic/analytic.h"
#include "operators/methods/adapters.h"
#include "operators/solvers/solver.h"

#include <string.h>

#define ANALYTIC(id, analytic, text)                                                               \
    &(const rd_method){.name = #id,                                                                \
                       .summary = (text),                                                          \
                       .groups = {&rd_filter_params},                                              \
                       .algorithm = &(analytic),                                                   \
                       .plan = rd_plan_analytic,                                                   \
                       .run = rd_run_analytic},
#define ITERATIVE(id, solver, text)                                                                \
    &(const rd_method){.name = #id,                                                                \
                       .summary = (text),                                                          \
                       .iterative = true,                                                          \
                       .groups = {&(solver).params, &rd_iteration_params},                         \
                       .algorithm = &(solver),                                                     \
                       .plan = rd_plan_iterative,                                                  \
                       .run = rd_run_iterative},

const rd_method *const rd_methods[] = {
#include "operators/methods/methods.def"
    NULL};

#undef ANALYTIC
#undef ITERATIVE
#define ANALYTIC(id, analytic, text) #id,
#define ITERATIVE ANALYTIC

const char *const rd_method_names[] = {
#include "operators/methods/methods.def"
    NULL};

const rd_method *rd_method_find(const char *name) {
    const rd_method *const *method = rd_methods;
    while (*method && strcmp((*method)->name, name) != 0)
        method++;
    return *method;
}
