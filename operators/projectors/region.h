/* A projector that is exact for a region of its volume, and sees the surroundings on a coarse grid.
 * Its domain is the whole fine grid, so a solver converges as it would without it. */
#pragma once

#include "operators/projectors/projector.h"

/* Its cost, as a share of the ordinary projector's; 1 where it is not worth using. */
double rd_region_cost(const rd_geometry *geometry, const rd_box *wanted);
rd_status rd_region_projector_new(const rd_model *model, rd_queue *queue,
                                  const rd_geometry *geometry, const rd_box *wanted, rd_dtype dtype,
                                  rd_op **out, rd_error *err);
