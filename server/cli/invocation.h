/* A computation's command line, as a request. */
#pragma once

#include "operators/operations/computation.h"

typedef struct {
    rd_request *request;
    rd_settings process;   /* the settings of where it runs, which are no part of the request */
    const char *report;    /* the file of --report, or NULL */
    const char *list_role; /* of the flag whose files may go on, as a shell expands them */
    const char *output;    /* NULL: standard output */
} rd_invocation;

/* The flags of this operation's subcommand. */
rd_group_list rd_invocation_groups(const rd_operation *operation);
/* Free it after a failure too. */
rd_status rd_invocation_read(const rd_operation *operation, int argc, char **argv,
                             rd_invocation *invocation, rd_error *err);
void rd_invocation_free(rd_invocation *invocation);

extern const rd_param_group rd_shard_params; /* --shard */
