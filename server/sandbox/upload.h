/* Builds and runs a client's kernel on named arrays, in a confined child process. */
#pragma once

#include "operators/base/param.h"
#include "server/sandbox/sandbox.h"
#include "server/store/arrays.h"

extern const rd_param_group rd_upload_params;

/* `request` is the document of docs/custom-kernels.md. Blocks until the child has ended. Fails with
 * RD_EFORBIDDEN unless uploads are allowed. The caller deletes *answer. */
rd_status rd_upload_run(const rd_upload_options *options, rd_device *device, rd_store *store,
                        const cJSON *request, cJSON **answer, rd_error *err);

/* Call it first thing in main, when argv[1] is RD_SANDBOX_COMMAND; argv[0] is then that word. */
int rd_sandbox_main(int argc, char **argv);
