/* Writes an array as text, its rows printed on all cores. */
#pragma once

#include "operators/io/blocks/frames.h"
#include "operators/io/files/sink.h"

/* `row` counts through all frames. */
typedef void rd_print_row_fn(rd_text *text, const rd_space *space, size_t row, const void *samples);

/* Appends to `sink`. */
rd_status rd_print_rows(rd_frames *frames, rd_print_row_fn *print, rd_sink *sink, rd_error *err);
