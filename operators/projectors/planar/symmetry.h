/* An evenly spaced scan of a square image sees it in one view as it sees a turned or mirrored copy
 * in another. One slice can then be folded: projected as a stack of copies, in a quarter of the
 * views, so that each weight is worked out once for all the copies. */
#pragma once

#include "operators/projectors/planar/planar.h"

enum { RD_FOLD_COPIES = 4 };

typedef struct {
    int32_t maps[RD_FOLD_COPIES]; /* what makes each copy, as in kernels/planar/cpu/layout.h */
    size_t count;                 /* of base views; 0 if the scan does not fold */
    /* For each base view and copy, the view that this stands for, or -1. The first copy is the
     * image itself, so its member is the base view. The caller frees them. */
    int32_t (*members)[RD_FOLD_COPIES];
} rd_fold;

rd_status rd_fold_find(const rd_geometry *geometry, const rd_planar_view *views, rd_dtype dtype,
                       rd_fold *fold, rd_error *err);
