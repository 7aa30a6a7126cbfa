/* The registry of computations. Each is a route, /v1/NAME, a subcommand, and a call of the library.
 */
#pragma once

#include "operators/examine/examine.h"
#include "operators/operations/request.h"

struct rd_operation {
    const char *name, *summary;
    const rd_work *work;
    rd_scope examines;
    bool takes_data;                 /* POST; otherwise GET */
    bool takes_scan;                 /* so the parameters of geometry and preparation too */
    bool takes_method;               /* the chosen method's parameters apply too */
    bool gives_array;                /* otherwise a document */
    bool has_parts;                  /* it can be computed in shards */
    const rd_param_group *groups[6]; /* its own; NULL-terminated */
    /* Optional: fills in the document. `examination` is what rd_examine gave, or NULL. */
    rd_status (*answer)(const rd_spec *spec, const cJSON *examination, cJSON *document,
                        rd_error *err);
    /* Optional: answers in place of an error in resolving. */
    rd_status (*answer_problem)(const rd_inputs *inputs, const rd_error *problem, cJSON *document,
                                rd_error *err);
};

extern const rd_operation *const rd_operations[]; /* NULL-terminated */
const rd_operation *rd_operation_find(const char *name);

typedef struct {
    const rd_param_group *groups[64]; /* NULL-terminated */
} rd_group_list;

void rd_group_list_add(rd_group_list *list, const rd_param_group *const *groups);
/* All groups that the operation takes: with these settings, or with any method for NULL. */
rd_group_list rd_operation_groups(const rd_operation *operation, const rd_settings *settings);

/* The groups that say where arrays come from and go, not what is computed. */
extern const rd_param_group rd_input_params, rd_field_params, rd_answer_params, rd_job_params;
