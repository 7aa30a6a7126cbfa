/* A compressed frame is decoded whole to give any of its rows. This keeps what was decoded, so that
 * the many blocks of a run, and a service's later requests, decode each byte once. */
#pragma once

#include "operators/engine/engine.h"

/* Wraps *frames, unless it is NULL or needs no decoding. `version` may be NULL. */
rd_status rd_decode_once(const rd_engine *engine, const rd_digest *version, rd_frames **frames,
                         rd_error *err);
/* Frames that are too large for the memory keep, in a scratch file, only the rows that were
 * expected before the first read of any. Other frames ignore this. */
void rd_frames_expect_rows(rd_frames *frames, size_t first, size_t count);
/* Frees what a service has kept. */
void rd_decoded_forget(void);
