/* A solver must account for all that the rays cross, so it solves for a margin around the wanted
 * region. */
#pragma once

#include "operators/array/array.h"
#include "operators/geometry/geometry.h"

extern const rd_param_group rd_margin_params;

/* The geometry with its margin, and where the wanted voxels lie in that. The caller frees *out. */
rd_status rd_margin_add(const rd_geometry *geometry, const rd_settings *settings, rd_geometry **out,
                        rd_box *wanted, rd_error *err);
/* The margin, in pixels, with which the image holds all that the detector sees. */
double rd_margin_to_field(const rd_geometry *geometry);
