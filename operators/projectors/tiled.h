/* A projector between tiled arrays. */
#pragma once

#include "operators/projectors/projector.h"

/* The least tile_room that it, and a solver's sweeps, can work in. */
double rd_tiled_least_room(const rd_geometry *geometry, rd_dtype dtype);
rd_status rd_tiled_projector_new(const rd_model *model, rd_queue *queue,
                                 const rd_geometry *geometry, rd_dtype dtype, rd_op **out,
                                 rd_error *err);
