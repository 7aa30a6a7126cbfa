/* The JSON forms of a capture, which docs/debugging.md describes. */
#pragma once

#include "operators/runtime/capture.h"
#include "operators/text/members.h"

#define RD_CALL_FORMAT "radond-call"
#define RD_CALL_VERSION 1

/* How far a replay may differ, as a share of a buffer's largest recorded value. */
#define RD_TOLERANCE_FLOAT32 1e-5
#define RD_TOLERANCE_FLOAT64 1e-11

/* Every call, without sources and buffers. NULL when out of memory. */
cJSON *rd_capture_json(const rd_capture *capture);
rd_status rd_call_json(const rd_captured_call *call, cJSON **out, rd_error *err);
/* Unpacks a buffer's "before" or "after" into `size` bytes. */
rd_status rd_call_unpack(const cJSON *packed, void *bytes, size_t size, rd_error *err);

/* Each appends a whole program, made from rd_call_json's document. */
void rd_call_export_c(const cJSON *call, rd_text *out);
void rd_call_export_python(const cJSON *call, rd_text *out);
