/* A caller's array in host memory, as an input and as an output. */
#pragma once

#include "operators/io/blocks/frames.h"
#include "operators/io/output/output.h"

typedef struct {
    rd_frames frames;
    const void *samples;
} rd_host_input;

/* The caller frees it with free. */
rd_status rd_host_input_new(const rd_space *space, const void *samples, rd_host_input **out,
                            rd_error *err);
rd_status rd_host_output_new(const rd_space *space, void *samples, rd_output **out, rd_error *err);
