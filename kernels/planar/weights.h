/* The weights of the planar projectors. Lengths are in pixels.
 *
 * In one view, the pixel at p = (column, row, 1) has the depth w = depth . p and lands at bin
 * t = (bin . p) / w. The ray of bin b is the line on which (bin - b depth) . p = w (t - b) is 0.
 * With n for that line's normal, and m for the larger of |n.x| and |n.y|, the weight is
 *
 *   JOSEPH   hat(w (t - b) / m) |n| / m
 *   PIXEL    hat(t - b) |n| / w
 *   FBP      hat(t - b) / w^2
 *
 * where hat(x) = max(0, 1 - |x|). A pixel that is not in front of the source has none. */
#ifndef RD_PLANAR_WEIGHTS_H
#define RD_PLANAR_WEIGHTS_H

#include "kernels/include/blend.h"
#include "kernels/include/prelude.h"

/* As rd_weights. */
#define JOSEPH 0
#define PIXEL 1
#define FBP 2

#endif
