/* Inside server/task: a task's state, and the steps that operations share. */
#pragma once

#include "operators/geometry/geometry.h"
#include "operators/methods/operator_options.h"
#include "operators/projectors/projector.h"
#include "server/task/operation.h"

/* The arrays that a request can bring. */
typedef enum {
    RD_IN_DATA,
    RD_IN_FLAT,
    RD_IN_DARK,
    RD_IN_WEIGHTS,
    RD_IN_START,
    RD_IN_COUNT
} rd_role;

typedef struct {
    const char *format, *output;
    int bits, order;
    rd_numbers window;
} rd_answer_options;

typedef struct {
    int async, profile;
} rd_job_options;

struct rd_task {
    const rd_task_env *env;
    const rd_request *request;
    const rd_operation *operation;
    rd_settings settings;
    rd_report *report;
    rd_dataset *inputs[RD_IN_COUNT];
    rd_source *sent_files;
    rd_source named_files[RD_IN_COUNT];    /* those under --data-root, whose texts the task owns */
    const char *stored_names[RD_IN_COUNT]; /* of the inputs that are named arrays */
    cJSON *angle_file; /* the geometry in the file that the angles came from, or NULL */
    rd_model *custom_model;
    rd_job_options job;

    /* Set by the operation's check. */
    void *state;
    rd_task_estimate estimate;
    cJSON *metadata;     /* the answer, when that is a document */
    rd_label part_label; /* empty unless it was narrowed to a part */

    /* While it runs. */
    const rd_run_options *run;
    rd_result *result;
    rd_profile *profile;
    rd_output *output;
    rd_text text; /* the answer, when that is plain text */
    double decode_seconds;
};

/* Turns the request's parameters, JSON body and files into settings and open datasets. */
rd_status rd_task_gather(rd_task *task, rd_error *err);
/* A stored array, or "file:PATH" under --data-root. *file outlives the dataset, and is then given
 * to rd_named_file_free. */
rd_status rd_task_open_named(const rd_task *task, const char *parameter, const char *name,
                             rd_source *file, rd_dataset **out, rd_error *err);
void rd_named_file_free(rd_source *file);
rd_status rd_task_need_data(const rd_task *task, rd_error *err);
/* Fills the settings that the user left out from what the data's file says. */
rd_status rd_task_inherit(rd_task *task, bool is_image, rd_error *err);

extern const rd_param_group rd_input_params, rd_raw_input_params, rd_answer_params, rd_job_params;

/* The precision, and the model, which lasts as long as the task. */
rd_status rd_task_operator(rd_task *task, rd_dtype *dtype, const rd_model **model, rd_error *err);
/* A built-in model, or one from --kernel-dir, which the caller unloads through *custom. */
rd_status rd_task_find_model(const rd_task *task, const char *name, const rd_model **model,
                             rd_model **custom, rd_error *err);
/* A queue on the request's nth device, with its profile and capture attached. */
rd_status rd_task_queue(const rd_task *task, size_t nth, rd_queue **out, rd_error *err);

/* Refuses a result that the limits or the format cannot hold. */
rd_status rd_answer_check(rd_task *task, const rd_space *space, rd_error *err);
/* The format and the export that the request asks for, with no path yet. */
rd_status rd_answer_write_options(const rd_task *task, const rd_space *space, rd_write_options *out,
                                  rd_error *err);
/* Opens task->output. */
rd_status rd_answer_open(rd_task *task, const rd_space *space, rd_error *err);
/* Commits the array, the text or the document. */
rd_status rd_answer_finish(rd_task *task, rd_error *err);
/* Answers with what stands in for an array that has been stored as `output`. */
rd_status rd_answer_stored(rd_task *task, const rd_space *space, rd_error *err);
/* Adds to a part's `info` what rd_part_report_merge needs. */
rd_status rd_part_report_describe(const rd_task *task, cJSON *info, rd_error *err);
rd_status rd_answer_geometry(rd_task *task, const rd_geometry *geometry, rd_error *err);
/* Records what the result is, and its geometry, in the metadata. */
rd_status rd_answer_describe(rd_task *task, const char *content, const rd_geometry *geometry,
                             rd_error *err);
/* Records the group's parameters, defaults included, in the metadata. */
void rd_answer_record(rd_task *task, const rd_param_group *group);

/* The groups that end most operations' lists. */
#define RD_JOB_GROUPS &rd_job_params, &rd_capture_params
#define RD_ARRAY_TO_ARRAY_GROUPS &rd_input_params, &rd_answer_params, RD_JOB_GROUPS
