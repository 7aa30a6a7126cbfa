/* Projector models: each makes, for any geometry, an exactly matched forward and adjoint. */
#pragma once

#include "operators/geometry/geometry.h"
#include "operators/linop/op.h"

typedef struct rd_model rd_model;
struct rd_model {
    const char *name, *summary;
    /* From rd_geometry_volume to rd_geometry_projections, in line integrals. The operator keeps
     * its own copy of the geometry, and supports subsets of views. */
    rd_status (*create)(const rd_model *model, rd_queue *queue, const rd_geometry *geometry,
                        rd_dtype dtype, rd_op **out, rd_error *err);
};

/* The built-in models, the default first; NULL-terminated. */
extern const rd_model *const rd_models[];
const rd_model *rd_model_find(const char *name); /* or NULL */

/* The last step of filtered backprojection:
 * volume = the sum over views of the data, linearly interpolated where the voxel's centre lands
 * (0 off the detector), divided by w^2, with w as in rd_geometry_projection. */
rd_status rd_backproject(const rd_geometry *geometry, const rd_array *projections, rd_array *volume,
                         rd_error *err);

/* Its transpose, for a planar geometry. */
rd_status rd_backproject_transposed(const rd_geometry *geometry, const rd_array *volume,
                                    rd_array *projections, rd_error *err);

/* The built-in kernels are fastest on slabs whose number of slices is a multiple of this. */
size_t rd_projector_best_depth(const rd_device_info *device, const rd_geometry *geometry,
                               rd_dtype dtype, bool mixes_precision);
