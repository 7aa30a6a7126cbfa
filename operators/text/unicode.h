/* Text as editors and spreadsheets save it. */
#pragma once

#include "operators/base/text.h"

/* Appends the text as UTF-8: without a byte-order mark, and converted where the mark says UTF-16.
 */
void rd_unicode_decode(rd_text *text, const void *bytes, size_t size);
/* The length of the UTF-8 character that starts a NUL-terminated text, or 0 if it is malformed. */
size_t rd_utf8_length(const char *text);
