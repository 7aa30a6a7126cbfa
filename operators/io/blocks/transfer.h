/* Moves a block of an array between a device and whatever reads or writes it. Pinning memory takes
 * a GPU's driver far longer than copying through it, so a large block passes in pieces. */
#pragma once

#include "operators/io/blocks/frames.h"

/* Fills `buffer` with the samples of `box`. */
rd_status rd_block_upload(rd_frames *frames, const rd_box *box, rd_queue *queue, rd_buffer *buffer,
                          rd_error *err);
/* Passes `block`, whose place is `box`, to `visit`. */
rd_status rd_block_download(const rd_array *block, const rd_box *box, rd_block_fn *visit,
                            void *context, rd_error *err);
