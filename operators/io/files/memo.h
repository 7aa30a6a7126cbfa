/* Small findings about inputs, kept for later requests on the same ones. The oldest give way. */
#pragma once

#include "operators/base/hash.h"
#include "operators/io/files/source.h"

/* Nothing is kept under an empty key. */
void rd_memo_put(const rd_digest *key, const char *text);
/* A copy, which the caller frees; or NULL. */
char *rd_memo_get(const rd_digest *key);

/* Changes whenever the file does. It is empty for bytes in memory, and for a file so new that
 * another write could leave its time stamps as they are. */
rd_digest rd_source_version(const rd_source *source, const char *dataset);
