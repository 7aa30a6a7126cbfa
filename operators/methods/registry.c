#include "operators/analytic/analytic.h"
#include "operators/methods/adapters.h"
#include "operators/methods/margin.h"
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
                       .groups = {&(solver).params, &rd_iteration_params, &rd_margin_params},      \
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

const char *const rd_image_roles[RD_IMAGE_ROLE_COUNT] = {"start", "mask", "min", "max"};

static void release_projector(void *projector) {
    rd_op_release(projector);
}

rd_status rd_kept_projector(rd_reusable *kept, const rd_model *model, rd_queue *queue,
                            const rd_geometry *geometry, rd_dtype dtype, rd_op **out,
                            rd_error *err) {
    if (kept && kept->object) {
        *out = rd_op_retain(kept->object);
        return RD_OK;
    }
    RD_CHECK(model->create(model, queue, geometry, dtype, out, err));
    if (kept)
        *kept = (rd_reusable){rd_op_retain(*out), release_projector};
    return RD_OK;
}
