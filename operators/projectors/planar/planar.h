/* What the variants for planar geometries share. kernels/planar/weights.h defines the weights. */
#pragma once

#include "operators/projectors/backend.h"

/* A pixel lands at bin (bin . p) / (depth . p), where p = (column, row, 1). The divisor is the w
 * of rd_geometry_projection. */
typedef struct {
    double bin[3], depth[3];
} rd_planar_view;

rd_planar_view rd_planar_view_of(const rd_geometry *geometry, size_t view);

/* Bounds over all views and pixels, from which a variant sizes its tiles. */
typedef struct {
    bool is_regular;       /* all pixels are clear in front of the source; else nothing holds */
    double bins_per_pixel; /* also bounds the half-width of Joseph's weights, in bins */
    double pixels_per_bin, radians_per_bin;
} rd_planar_survey;

/* For the image with `border` more pixels to its right and below it. */
rd_planar_survey rd_planar_survey_of(const rd_geometry *geometry, size_t border);

/* Kernels measure lengths in pixels: this factor completes their weights. */
static inline double rd_planar_unit(const rd_projection *projection) {
    return projection->weights == RD_WEIGHTS_FBP ? 1 : projection->geometry->pixel_size;
}

/* The table of kernels/planar/view.h. */
rd_status rd_planar_upload_views(const rd_projection *projection, rd_buffer **views, rd_error *err);
rd_status rd_planar_run_plain(const rd_projection *projection, rd_buffer *views,
                              rd_direction direction, double alpha, const rd_array *in, double beta,
                              rd_array *out, rd_error *err);

extern const rd_backend rd_planar_plain, rd_planar_cpu, rd_planar_gpu;
