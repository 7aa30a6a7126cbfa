/* Small findings about inputs, kept for later requests on the same ones. The oldest give way. */
#pragma once

#include "operators/base/hash.h"
#include "operators/io/files/source.h"

#include <stdbool.h>

enum { RD_MEMO_BYTES = 32 };

/* `size` is at most RD_MEMO_BYTES, and may be 0. Nothing is kept under an empty key. */
void rd_memo_put(const rd_digest *key, const void *finding, size_t size);
bool rd_memo_get(const rd_digest *key, void *finding, size_t size);

/* Changes whenever the file does. It is empty for bytes in memory, and for a file so new that
 * another write could leave its time stamps as they are. */
rd_digest rd_source_version(const rd_source *source, const char *dataset);
