/* A ray's weight before filtering; operators/analytic/weighting.h describes the fields. */
#ifndef RD_WEIGHT_H
#define RD_WEIGHT_H

#include "kernels/filter/lanes.h"

enum { SHARE_EVENLY, SHARE_SHORT_SCAN, SHARE_OFFSET };

typedef struct {
    real along[3], toward[3], up[3], gain[3], angle, overlap[2];
} view_weights;

typedef struct {
    int divergent, sharing;
    real arc, feather;
} weighting;

#define TINY ((real)1e-20f)
#define FORM(f, bin, row) ((f)[0] + (f)[2] * (row) + (f)[1] * (bin))

/* From 0 to 1 as x goes from 0 to `width`, smoothly, with rise(x) + rise(width - x) = 1. */
static inline lanes rise(lanes x, lanes width) {
    const lanes ratio = x / (width > TINY ? width : (lanes)TINY);
    const lanes t = ratio < (real)0 ? (lanes)0 : ratio > (real)1 ? (lanes)1 : ratio;
    return t * t * ((real)3 - (real)2 * t);
}

/* Parker's weights (1982), spread over all of the arc that is measured twice. */
static inline lanes short_scan_share(real angle, lanes fan_angle, real arc) {
    const real excess = arc - (real)(acos((real)-1));
    return rise((lanes)angle, excess + (real)2 * fan_angle) *
           rise((lanes)(arc - angle), excess - (real)2 * fan_angle);
}

/* A ray and its opposite share their line by how far each is from the short edge. */
static inline lanes offset_share(lanes position, real overlap, real feather) {
    const lanes width = (lanes)fmin(2 * overlap, feather);
    const lanes own = rise(overlap + position, width);
    return own / (own + rise(overlap - position, width) + TINY);
}

static inline lanes ray_weight(const weighting *scan, const view_weights *view, lanes bin,
                               real row) {
    const lanes along = FORM(view->along, bin, row);
    const lanes toward = FORM(view->toward, bin, row);
    lanes weight = FORM(view->gain, bin, row);
    if (scan->divergent) {
        const lanes up = FORM(view->up, bin, row);
        weight *= rsqrt(along * along + toward * toward + up * up);
    }
    if (scan->sharing == SHARE_SHORT_SCAN)
        weight *= short_scan_share(view->angle, atan(along / toward), scan->arc);
    if (scan->sharing == SHARE_OFFSET)
        weight *=
            offset_share(along / toward, view->overlap[0] + view->overlap[1] * row, scan->feather);
    return weight;
}

#endif
