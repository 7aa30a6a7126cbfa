/* Room for arrays that together exceed a device. A pager's buffer lies on the device while there is
 * room there, else in host memory, else in a scratch file. It can be copied, produced and consumed
 * as any other, but kernels see only copies of its parts: its tiles. */
#pragma once

#include "operators/runtime/buffer.h"

/* It outlives its buffers, which one thread makes and releases. */
typedef struct {
    size_t tile_room;              /* for tiles, on each device in use */
    size_t device_room, host_room; /* left for whole buffers */
    const char *scratch_dir;
    struct rd_follower *follower; /* see tiles.h; or NULL */
} rd_pager;

/* With no pager, this is rd_buffer_new. */
rd_status rd_pager_buffer(rd_pager *pager, rd_queue *queue, size_t bytes, const char *label,
                          rd_buffer **out, rd_error *err);
/* NULL for an ordinary buffer, and for none. */
rd_pager *rd_buffer_pager(const rd_buffer *buffer);
/* NULL for a buffer that lies on a device. */
char *rd_buffer_pages(const rd_buffer *buffer);
/* Call it after using those pages, so that a scratch file's do not stay in the process's memory. */
void rd_buffer_evict(const rd_buffer *buffer, size_t offset, size_t bytes);

/* Stretches of a buffer that are equally long and equally far apart. */
typedef struct {
    size_t offset, bytes, count, stride;
} rd_stretches;

/* Copies stretches of a buffer with pages to a device's buffer, where they follow each other from
 * `offset` on; or `back`. It waits until that is done. */
rd_status rd_buffer_page(rd_queue *queue, rd_buffer *paged, rd_stretches stretches,
                         rd_buffer *dense, size_t offset, bool back, rd_error *err);
