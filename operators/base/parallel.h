/* Spreads host work over the processor's cores. */
#pragma once

#include "operators/base/error.h"

typedef rd_status rd_item_fn(void *context, size_t item, rd_error *err);

size_t rd_host_cores(void);
/* Calls `work` for items 0..count-1, in rising order of start, on at most `threads` threads, the
 * caller's among them. After a failure no further item starts, and the first error is returned. */
rd_status rd_parallel_for(size_t count, size_t threads, rd_item_fn *work, void *context,
                          rd_error *err);
