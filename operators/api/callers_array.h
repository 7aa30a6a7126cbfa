/* A caller's array, in host memory or in an OpenCL buffer, as an input and as an output. */
#pragma once

#include "operators/api/radond.h"
#include "operators/io/blocks/frames.h"
#include "operators/io/output/output.h"

typedef struct {
    rd_frames frames;
    rd_device *device;
    radond_array array;
} rd_callers_input;

/* The caller frees it with free. */
rd_status rd_callers_input_new(rd_device *device, const rd_space *space, const radond_array *array,
                               rd_callers_input **out, rd_error *err);
rd_status rd_callers_output_new(rd_queue *queue, const rd_space *space, const radond_array *array,
                                rd_output **out, rd_error *err);
