/* Between the service and the child that runs an uploaded kernel. */
#pragma once

#include "operators/custom/draft.h"

/* The hidden subcommand with which this program is started as that child. */
#define RD_SANDBOX_COMMAND "kernel-sandbox"

typedef struct {
    int allow_kernel_upload;
    double kernel_time_limit;
    size_t kernel_memory_limit;
} rd_upload_options;

/* The child's descriptors, each a file in memory. */
enum {
    RD_SANDBOX_JOB = 3, /* JSON: "request", "device", "seconds", "memory" */
    RD_SANDBOX_DATA,    /* the arrays; in the request, each argument's "place" says where */
    RD_SANDBOX_ANSWER,  /* JSON: the answer, or "error" */
    RD_SANDBOX_END
};

#define RD_SANDBOX_MAX_JSON_BYTES ((size_t)64 << 20)

/* Runs the child to its end, within the limits. */
rd_status rd_sandbox_run(const rd_upload_options *options, const rd_device *device,
                         const cJSON *request, int data, cJSON **answer, rd_error *err);
/* Reads the first `max_bytes` of a file. */
rd_status rd_sandbox_read(int fd, size_t max_bytes, rd_text *text, rd_error *err);
rd_status rd_sandbox_read_json(int fd, cJSON **json, rd_error *err);
rd_status rd_sandbox_write_json(int fd, const cJSON *json, rd_error *err);
