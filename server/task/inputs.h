/* Inside server/task: how arrays reach a task. */
#pragma once

#include "server/task/state.h"

/* The role that a form field or JSON member of this name fills, or RD_IN_COUNT. */
rd_role rd_role_find(const char *name);

/* Opens each role's array from the request's files, from `values` (JSON, or NULL) or by name.
 * `body` is a request body that is itself the data, or NULL. */
rd_status rd_task_open_inputs(rd_task *task, const rd_source *body,
                              const cJSON *const values[RD_IN_COUNT], rd_error *err);
/* Resolves "file:PATH" under --data-root; see rd_named_file_free. */
rd_status rd_task_name_file(const rd_task *task, const char *parameter, const char *name,
                            rd_source *file, rd_error *err);
bool rd_is_file_name(const char *name);
