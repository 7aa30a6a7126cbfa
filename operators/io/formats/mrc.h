/* The header of MRC2014, for the reader and the writer. */
#pragma once

#include "operators/base/space.h"

#include <stdint.h>

struct rd_mrc_header {
    int32_t size[3], mode, start[3], grid[3]; /* columns first */
    float cell[3], cell_angles[3];
    int32_t axes[3];
    float lowest, highest, mean;
    int32_t space_group, extended_bytes, unused[2];
    char extended_type[4];
    int32_t version, unused_too[4];
    int16_t record[2]; /* SerialEM: its bytes, and flags for what it holds */
    int32_t unused_also[5], imod_stamp, imod_flags, unused_three[9];
    float origin[3];
    char mark[4], machine[4];
    float deviation;
    int32_t label_count;
    char labels[800];
};
_Static_assert(sizeof(struct rd_mrc_header) == 1024, "the header has no padding");

static const struct {
    int32_t mode;
    rd_dtype dtype;
} rd_mrc_modes[] = {{0, RD_INT8}, {1, RD_INT16}, {2, RD_FLOAT32}, {6, RD_UINT16}, {12, RD_FLOAT16}};
