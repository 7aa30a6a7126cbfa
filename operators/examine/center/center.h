/* Finds where the rotation axis meets the detector. */
#pragma once

#include "operators/geometry/geometry.h"

typedef struct {
    bool found;
    double center, error; /* in bins of the given geometry */
    double confidence;    /* 0 to 1 */
    const char *method;   /* how it was found, or why it was not */
} rd_center;

/* `samples` holds line integrals as [views][rows][bins], for any few rows of the detector (for cone
 * beam, rows near the central plane). The geometry's own centre and row count play no part. */
rd_status rd_find_center(const rd_geometry *geometry, const float *samples, size_t rows,
                         rd_center *out, rd_error *err);
