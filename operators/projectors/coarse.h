/* A pixel-driven projector leaves out the bins between those on which wide pixels land. So it
 * projects onto bins as wide as the pixels, and the true ones are interpolated from those. */
#pragma once

#include "operators/projectors/projector.h"

/* Whether the geometry's pixels are that wide. */
bool rd_pixels_outgrow_bins(const rd_geometry *geometry);
rd_status rd_coarse_projector_new(const rd_model *model, rd_queue *queue,
                                  const rd_geometry *geometry, rd_dtype dtype, rd_op **out,
                                  rd_error *err);
