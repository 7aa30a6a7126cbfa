/* Base64, for arrays and files inside JSON. */
#pragma once

#include "operators/base/text.h"

/* A failed allocation is remembered in `text`. */
void rd_base64_encode(rd_text *text, const void *bytes, size_t size);
/* Appends to `bytes`. Accepts white space, the URL-safe alphabet, missing padding and a leading
 * "data:...;base64,". */
rd_status rd_base64_decode(const char *text, rd_text *bytes, rd_error *err);
