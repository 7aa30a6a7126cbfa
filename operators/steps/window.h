/* Cropping and binning: the part of the detector that is used. */
#pragma once

#include "operators/geometry/geometry.h"

extern const rd_param_group rd_window_params;

/* What the settings ask for, on a detector of this size. */
rd_status rd_window_read(const rd_settings *settings, size_t rows, size_t bins,
                         rd_detector_window *window, rd_error *err);
