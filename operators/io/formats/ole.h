/* The streams of an OLE2 container, read through libgsf. A stream's path has '/' between its parts,
 * and matches in any letter case. Several threads may use one container. */
#pragma once

#include "operators/io/files/source.h"

#include <stdint.h>

typedef struct rd_ole rd_ole;

bool rd_ole_probe(const char *head, size_t size);
/* The source outlives the container. Fails if radond was built without libgsf. */
rd_status rd_ole_open(const rd_source *source, rd_ole **out, rd_error *err);
void rd_ole_close(rd_ole *ole);
/* 0 for a stream that is missing. */
uint64_t rd_ole_size(rd_ole *ole, const char *path);
rd_status rd_ole_read(rd_ole *ole, const char *path, uint64_t offset, size_t size, void *to,
                      rd_error *err);
