/* A portable task (see rd_task_estimate), computed in parts by several processes. Each makes the
 * task from the same request, and narrows it to some of the slices. */
#pragma once

#include "operators/base/hash.h"
#include "server/task/operation.h"

/* What the parts, and whoever joins them, must agree on. */
typedef struct {
    rd_space space; /* of the whole result */
    size_t slices;  /* along which it can be split; 1 when it cannot */
    double center;  /* NAN unless it had to be sought */
    rd_write_options answer;
    cJSON *findings; /* the report so far */
    cJSON *loans;    /* the named arrays that it reads; NULL outside the service */
} rd_whole;

typedef struct {
    size_t first, count; /* among the whole's slices */
    bool exported;       /* as the answer's integers, in place of floats */
    rd_label label;      /* is written into the part's file */
} rd_part_of;

bool rd_operation_has_parts(const rd_operation *operation);
/* Equal for tasks with the same settings, whose files have the same names, sizes and times. */
rd_digest rd_task_fingerprint(rd_task *task);
/* Finds the centre, if the request calls for that. Free the whole after a failure too. */
rd_status rd_task_settle(rd_task *task, rd_whole *whole, rd_error *err);
void rd_whole_free(rd_whole *whole);
/* After this, rd_task_run writes that part, as HDF5. */
rd_status rd_task_narrow(rd_task *task, const rd_whole *whole, const rd_part_of *part,
                         rd_error *err);
/* In place of rd_task_run, for a task with `output`: stores the parts, which were joined in the
 * file `joined` and are described by result->metadata. */
rd_status rd_task_store_joined(rd_task *task, const char *joined, const rd_run_options *options,
                               rd_result *result, rd_error *err);

/* These take the `info` of a part's file. */
const char *rd_part_label(const cJSON *info); /* never NULL */
/* Combines its facts with those of other parts, as the slabs of one task would have. */
void rd_part_report_merge(rd_report *report, const cJSON *info);
