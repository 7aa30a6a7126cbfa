/* Inside operators/geometry: the options, and what a scan type provides. */
#pragma once

#include "operators/geometry/geometry.h"

#include <math.h>

#define RD_DEGREE (M_PI / 180)

enum { RD_UNIT_DEGREES, RD_UNIT_RADIANS };
enum { RD_BEAM_PARALLEL, RD_BEAM_DIVERGENT };

typedef struct {
    int type, angle_unit, reverse, bins, rows, beam, length_unit;
    rd_numbers angles, size, volume_center, detector_tilt, vectors;
    double angle_range, angle_start, center, center_row;
    double detector_spacing, row_spacing, pixel_size, slice_thickness;
    double source_origin, source_detector, axis_offset, pitch;
} rd_geometry_options;

/* A geometry in the making. */
typedef struct {
    const rd_settings *settings;
    rd_geometry_options options;
    const rd_extents *known;
    rd_report *report;
    rd_geometry *geometry;
} rd_geometry_draft;

typedef struct {
    const char *name;
    const char *const *ignores; /* parameters that mean nothing to it; NULL-terminated */
    /* Sets planar, divergent and the lengths. */
    rd_status (*measure)(rd_geometry_draft *draft, rd_error *err);
    /* Once the volume is known: makes the views, with each `origin` at the point that `center`
     * and `center_row` stand for. */
    rd_status (*place)(rd_geometry_draft *draft, rd_error *err);
} rd_geometry_type;

#define RD_GEOMETRY_TYPE(name) extern const rd_geometry_type rd_geometry_type_##name;
#include "operators/geometry/geometries.def"
#undef RD_GEOMETRY_TYPE

/* Sets `views` and `angles`. A count covers `default_range` radians unless told otherwise. */
rd_status rd_draft_angles(rd_geometry_draft *draft, double default_range, rd_error *err);
/* Refuses a count of views that the data or the limit contradicts. */
rd_status rd_draft_check_views(const rd_geometry_draft *draft, const char *parameter, double views,
                               rd_error *err);
rd_status rd_draft_check_limit(const rd_geometry_draft *draft, const char *parameter, double size,
                               rd_error *err);

static inline double rd_given_or(double value, double fallback) {
    return isnan(value) ? fallback : value;
}
