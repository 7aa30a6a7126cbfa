/* A projector model from a user's kernels, written against kernels/include/custom.h. */
#pragma once

#include "operators/projectors/projector.h"
#include "operators/runtime/program.h"

typedef struct {
    rd_model model; /* with rd_custom_create */
    rd_recipe recipe;
    const char *base_name; /* the kernels are <base_name>_forward and <base_name>_adjoint */
    bool fortran_volume, fortran_projections; /* the order that the kernels see */
    bool planar_only;
    size_t local[3]; /* left out: one work-item per output sample, and none beyond */
} rd_custom_model;

/* Builds the program, so a compiler's error shows here. The operator borrows nothing. */
rd_status rd_custom_create(const rd_model *model, rd_queue *queue, const rd_geometry *geometry,
                           rd_dtype dtype, rd_op **out, rd_error *err);
