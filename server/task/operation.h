/* The registry of computations. Each is a route, /v1/NAME, and a subcommand. */
#pragma once

#include "operators/base/param.h"
#include "server/task/task.h"

struct rd_operation {
    const char *name, *summary;
    bool takes_data;                  /* POST; otherwise GET */
    bool gives_array;                 /* otherwise a document */
    bool takes_method;                /* the chosen method's parameters apply too */
    const rd_param_group *groups[12]; /* NULL-terminated */
    /* Settles what can be known without a device, and refuses bad input. */
    rd_status (*check)(rd_task *task, rd_error *err);
    rd_status (*run)(rd_task *task, rd_error *err); /* optional */
    void (*release)(rd_task *task);                 /* optional: frees what `check` kept */
};

extern const rd_operation *const rd_operations[]; /* NULL-terminated */
const rd_operation *rd_operation_find(const char *name);

typedef struct {
    const rd_param_group *groups[48]; /* NULL-terminated */
} rd_group_list;

/* The operation's own groups, then those of every method that it can use. */
rd_group_list rd_operation_groups(const rd_operation *operation);
