/* Whether a scan suits the fast kernels, and the bounds that size their tiles. */
#pragma once

#include "operators/projectors/backend.h"

typedef struct {
    /* In every view the volume is well clear of the source. */
    bool clear;
    /* If so: the most that a voxel's landing moves for a step along both x and y, or along z. */
    double bins_per_xy, rows_per_xy, bins_per_z, rows_per_z;
    /* Besides, the detector's columns are parallel to z, and no ray is steeper than its own leading
     * horizontal axis. */
    bool upright;
    bool nearly_upright; /* the same, but the columns may lean by a few degrees */
    bool level;          /* a step along z changes no voxel's depth, as with a roll alone */
} rd_survey;

/* The bounds hold one voxel past the volume's faces, and `extra_slices` more past its last. */
rd_survey rd_survey_scan(const rd_projection *projection, size_t extra_slices);
