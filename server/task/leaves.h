/* Gives an expression's leaves their meaning within a request: its geometry, model and arrays. */
#pragma once

#include "server/task/state.h"

rd_status rd_task_build_expression(rd_task *task, const cJSON *expression, rd_queue *queue,
                                   const rd_space *domain, rd_op **out, rd_error *err);
/* A dataset's whole array on the device, in its own shape and type. */
rd_status rd_dataset_load(const rd_dataset *dataset, rd_queue *queue, rd_array **out,
                          rd_error *err);
