/* A 3-D scan as the kernels see it. kernels/spatial/view.h has the same two layouts. */
#pragma once

#include "operators/projectors/backend.h"
#include "operators/runtime/launch.h"

/* In voxel indices (column, row, slice). The detector is moved along the rays to the middle of the
 * volume, so that a distant source costs no precision; depth is 1 there, and 0 at the source. */
typedef struct {
    /* These take (column, row, slice, 1) to bin * depth, row * depth and depth. */
    double to_bin[4], to_row[4], to_depth[4];
    /* A sample's ray passes through origin + offset, along heading + spread * offset,
     * where offset = bin * u + row * v. */
    double origin[4], u[4], v[4], heading[4];
    double spread;  /* 1 for divergent rays, 0 for parallel ones */
    double gain;    /* the constant factor of the weights */
    double flipped; /* 1 when these rows count from the data's last */
    double height;  /* of a voxel, in its widths */
} rd_voxel_view;

typedef struct {
    int32_t width, height, depth;
    int32_t bins, rows, views;
} rd_spatial_sizes;

typedef struct {
    rd_spatial_sizes scan;
    rd_buffer *views; /* an rd_voxel_view for each, in the projection's precision */
} rd_view_table;

static inline double rd_affine(const double line[4], const double point[3]) {
    return line[0] * point[0] + line[1] * point[1] + line[2] * point[2] + line[3];
}

/* A detector whose rows count downwards is flipped. */
rd_voxel_view rd_voxel_view_of(const rd_projection *projection, size_t index);
/* The caller releases table->views. */
rd_status rd_view_table_make(const rd_projection *projection, rd_view_table *table, rd_error *err);
