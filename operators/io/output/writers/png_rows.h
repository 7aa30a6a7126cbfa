/* A grey PNG's zlib stream. libpng would make it on one core. */
#pragma once

#include "operators/io/blocks/frames.h"

typedef rd_status rd_stream_fn(void *context, const uint8_t *bytes, size_t size, rd_error *err);

/* Filters and deflates 8- or 16-bit rows, and gives the stream to `emit` in order. */
rd_status rd_png_deflate_rows(rd_frames *frames, rd_stream_fn *emit, void *context, rd_error *err);
