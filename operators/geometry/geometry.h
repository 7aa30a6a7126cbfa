/* A scan, reduced to vectors per view. docs/conventions.md fixes the coordinates.
 * Volumes are [depth][height][width] and projections [views][rows][bins], even for one slice. */
#pragma once

#include "operators/base/param.h"
#include "operators/base/report.h"
#include "operators/base/space.h"
#include "operators/base/units.h"

/* In pixel_size's unit, from the middle of the volume, as (x, y, z). */
typedef struct {
    double source[3]; /* for parallel rays: their unit direction */
    double origin[3]; /* the centre of the detector's sample at row 0, bin 0 */
    double u[3];      /* the step from one bin to the next */
    double v[3];      /* the step from one row to the next */
} rd_view;

typedef struct {
    const char *type; /* as the user names it */
    bool divergent;   /* rays leave a point */
    bool planar;      /* detector row k sees slice k alone, and z in the vectors plays no part */
    size_t views, rows, bins;
    size_t depth, height, width;
    double pixel_size, slice_thickness;
    const char *length_unit; /* or NULL */
    double volume_center[3]; /* from the axis; the vectors already allow for it */
    rd_view *view;

    /* The orbit that the vectors were made from. With type=vectors, `angles` is NULL. */
    double *angles; /* radians */
    double center, center_row;
    double detector_spacing, row_spacing;
    double source_origin, source_detector;
    double axis_offset;      /* of the axis from the central ray, along the bins */
    double pitch;            /* the source's rise in one turn */
    double detector_tilt[3]; /* radians: about the central ray, the row axis and the bin axis */
    bool is_unrolled; /* the projections are resampled, so the vectors leave the first of those out
                       */
} rd_geometry;

/* A part of the detector, in which `binning` x `binning` samples are then merged. Counts are those
 * before binning, and are multiples of it; `row_binning` is 1 when there are too few rows. */
typedef struct {
    size_t first_row, rows, first_bin, bins;
    size_t binning, row_binning;
} rd_detector_window;

/* What the data says about the sizes; 0 where it says nothing. */
typedef struct {
    size_t views, rows, bins;
    size_t depth, height, width;
    rd_detector_window window; /* if one will be applied, the default volume fits it */
    size_t max_dimension;      /* the limit on every size: --max-dimension */
    bool fits_scan;            /* the default volume holds all that the scan measures */
    bool unrolls_rows;         /* rolled projections will be resampled, in parallel beam */
    double unrolls_cone;       /* the same in cone beam, up to this many degrees */
} rd_extents;

/* Resampling makes up the detector's corners, which a solver would take for data. */
enum { RD_MOST_UNROLLED = 15, RD_MOST_UNROLLED_FOR_SOLVERS = 2 };

extern const rd_param_group rd_geometry_params;

/* Applies the defaults, and refuses settings that contradict each other or the data. */
rd_status rd_geometry_new(const rd_settings *settings, const rd_extents *known, rd_report *report,
                          rd_geometry **out, rd_error *err);
void rd_geometry_free(rd_geometry *geometry);
/* Writes the settings that make this geometry again. */
rd_status rd_geometry_describe(const rd_geometry *geometry, rd_settings *settings, rd_error *err);

/* Each of these makes a new geometry. */
rd_status rd_geometry_copy(const rd_geometry *from, rd_geometry **out, rd_error *err);
/* Views index, index + count, ... */
rd_status rd_geometry_subset(const rd_geometry *from, size_t index, size_t count, rd_geometry **out,
                             rd_error *err);
/* These views, in this order. */
rd_status rd_geometry_pick(const rd_geometry *from, const size_t *views, size_t count,
                           rd_geometry **out, rd_error *err);
/* `count` views from `first` on. */
rd_status rd_geometry_views(const rd_geometry *from, size_t first, size_t count, rd_geometry **out,
                            rd_error *err);
/* The same volume seen through a detector window. A planar volume keeps a slice for each row. */
rd_status rd_geometry_window(const rd_geometry *from, const rd_detector_window *window,
                             rd_geometry **out, rd_error *err);
/* Some slices, with just the detector rows that see them, which start at *first_row. */
rd_status rd_geometry_slab(const rd_geometry *from, size_t first_slice, size_t slices,
                           size_t *first_row, rd_geometry **out, rd_error *err);
/* The same slices with size[0] rows and size[1] columns of pixels that are `factor` times as wide.
 * Their corner is that of the old pixel at row corner[0] and column corner[1]. */
rd_status rd_geometry_regrid(const rd_geometry *from, const double corner[2], const size_t size[2],
                             double factor, rd_geometry **out, rd_error *err);
/* The same scan with the axis at another bin. */
rd_status rd_geometry_recenter(const rd_geometry *from, double center, rd_geometry **out,
                               rd_error *err);

/* The matrix that takes a voxel's indices (column, row, slice, 1) to (bin * w, row * w, w).
 * 1 / w is the magnification at the voxel, so w is 1 for parallel rays. For a planar geometry the
 * slice plays no part and the second line is 0. */
void rd_geometry_projection(const rd_geometry *geometry, size_t view, double matrix[3][4]);

/* The radius, about the axis, of the circle that holds the volume. */
double rd_geometry_radius(const rd_geometry *geometry);
/* The lowest and highest bin and row on which the slices first..last (as real indices) land. */
void rd_geometry_shadow(const rd_geometry *geometry, double first, double last, double bins[2],
                        double rows[2]);
/* Renumbers the detector so that this bin and row become 0. */
void rd_geometry_move_origin(rd_geometry *geometry, double bin, double row);

/* Whether the angles go round the whole circle, without a gap of over 20 degrees. */
bool rd_geometry_is_full_turn(const rd_geometry *geometry);
/* The slices, from *first up to *end, whose whole field of view the detector sees in every view. */
void rd_geometry_measured_slices(const rd_geometry *geometry, size_t *first, size_t *end);

/* The bins that a pixel on the rotation axis covers; with vectors, at the volume's middle in the
 * first view. */
double rd_geometry_bins_per_pixel(const rd_geometry *geometry);

static inline double rd_middle(size_t count) {
    return ((double)count - 1) / 2;
}

/* Voxels times views: the work of one projection. */
static inline double rd_geometry_updates(const rd_geometry *g) {
    return (double)g->depth * (double)g->height * (double)g->width * (double)g->views;
}

static inline rd_space rd_geometry_volume(const rd_geometry *g, rd_dtype dtype) {
    return rd_space3(dtype, g->depth, g->height, g->width);
}

static inline rd_space rd_geometry_projections(const rd_geometry *g, rd_dtype dtype) {
    return rd_space3(dtype, g->views, g->rows, g->bins);
}
