/* Faults on small pages cost more than the copying that fills them, and on tmpfs they do not gain
 * from more cores. These get huge pages where Linux has them; without, the work is only slower. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeros, to be given to free(); or NULL. */
void *rd_pages_new(size_t size);

/* A whole file on tmpfs, mapped for several threads to write. */
typedef struct rd_mapping rd_mapping;

/* NULL if it cannot be mapped. */
rd_mapping *rd_mapping_open(int fd, size_t size);
/* Starts to give the file all its pages, ahead of the writers. Its bytes stay as they are. */
void rd_mapping_allocate(rd_mapping *mapping);
/* False past the mapping's end, or if the pages cannot be had, as on a full disk. */
bool rd_mapping_write(rd_mapping *mapping, uint64_t offset, const void *bytes, size_t size);
void rd_mapping_close(rd_mapping *mapping);
