/* What each ray counts for before it is filtered: its share of the angles, its share among the
 * rays that measure the same line, its obliquity, and the units. */
#pragma once

#include "operators/geometry/geometry.h"

/* As in kernels/filter/weight.h. */
typedef enum { RD_SHARE_EVENLY, RD_SHARE_SHORT_SCAN, RD_SHARE_OFFSET } rd_sharing;

/* Triples are linear in a detector sample: the constant, the step per bin, the step per row. */
typedef struct {
    double along[3], toward[3], up[3]; /* the ray; for parallel rays, `along` is its distance */
    double gain[3];                    /* times the ray's length */
    double angle;                      /* from the start of a short scan */
    double overlap[2]; /* an offset detector's reach on its short side, and its step per row */
} rd_view_weights;

typedef struct {
    rd_sharing sharing;
    double arc;      /* of a short scan */
    double feather;  /* the width over which an offset detector's short side fades */
    bool tapered[2]; /* the weights fall to 0 at the first bin, and at the last */
    rd_view_weights *views;
} rd_weighting;

/* Names its choice in the report, and warns of missing angles. The caller frees `views`, after a
 * failure too. */
rd_status rd_weighting_choose(const rd_geometry *geometry, rd_report *report, rd_weighting *out,
                              rd_error *err);
