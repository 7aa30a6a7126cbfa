/* The parameters that describe a file without a header. */
#pragma once

#include "operators/base/param.h"
#include "operators/io/blocks/frames.h"

extern const rd_param_group rd_raw_params;

/* Gives the layout for rd_read_options.raw; its rank is 0 when the settings describe none. */
rd_status rd_raw_layout_read(const rd_settings *settings, rd_raw_layout *layout, rd_error *err);
/* How many such frames fill a file of this size exactly; 0 if no number does. */
size_t rd_raw_frames_in(const rd_raw_layout *layout, uint64_t file_size);
