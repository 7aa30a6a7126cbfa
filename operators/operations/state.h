/* The insides of a computation, as the files of this folder share them. */
#pragma once

#include "operators/operations/computation.h"

typedef struct {
    int async, profile, strict;
    const char *label;
} rd_job_options;

struct rd_computation {
    const rd_request *request;
    rd_settings given, found;
    rd_job_options job;
    rd_inputs inputs;
    rd_order order;
    rd_spec *spec; /* NULL when the operation answers with `problem` */
    rd_plan *plan;
    rd_error *problem;
    rd_report *report; /* until a run takes it over */
    cJSON *examination;
    rd_label part_label; /* empty unless it was narrowed to a part */
    bool part_is_exported;
    double decode_seconds;
};

/* Examines the scan unless that has been done, and resolves and schedules with what was found. */
rd_status rd_computation_examine(rd_computation *computation, const rd_context *context,
                                 rd_error *err);
/* The same with an examination that was made before, which it takes over. */
rd_status rd_computation_adopt(rd_computation *computation, cJSON *examination, rd_report *report,
                               rd_error *err);

/* answer.c: refuses a result that the limits, the format or its place cannot hold. */
rd_status rd_answer_check(const rd_computation *computation, rd_error *err);
/* The format and the export that the request asks for, with no path yet. */
rd_status rd_answer_write_options(const rd_computation *computation, rd_write_options *out,
                                  rd_error *err);
/* Refuses a user's path that cannot or must not be written. */
rd_status rd_answer_check_path(const rd_computation *computation, const rd_run_options *run,
                               rd_error *err);
rd_status rd_answer_open(const rd_computation *computation, const rd_run_options *run,
                         rd_result *result, rd_output **out, rd_error *err);
rd_status rd_answer_open_checkpoint(void *computation, const rd_space *space, rd_output **out,
                                    rd_error *err);
/* Commits the array, the text or the document. */
rd_status rd_answer_finish(const rd_computation *computation, const rd_run_options *run,
                           rd_outcome *outcome, rd_result *result, rd_error *err);

/* part_report.c: adds to a part's `info` what rd_part_report_merge needs. */
rd_status rd_part_report_describe(const rd_report *report, const char *label, cJSON *info,
                                  rd_error *err);
