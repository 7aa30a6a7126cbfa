/* Faults on small pages cost more than the copying that fills them, and on tmpfs they do not gain
 * from more cores. These get huge pages where Linux has them; without, the work is only slower. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeros, to be given to free(); or NULL. */
void *rd_pages_new(size_t size);

/* Maps a whole file on tmpfs for writing; NULL if it cannot. */
uint8_t *rd_pages_map(int fd, size_t size);
/* Gives such a file all its pages now, on all cores. Its bytes stay as they are. */
void rd_pages_allocate(int fd, uint8_t *map, size_t size);
/* Writes into the mapping. False if the pages cannot be had, as on a full disk. */
bool rd_pages_write(int fd, uint8_t *map, uint64_t offset, const void *bytes, size_t size);
