/* Joining the HDF5 files of a result that was computed in slabs. */
#pragma once

#include "operators/base/error.h"

#include <cjson/cJSON.h>

/* Makes `path` an HDF5 file whose array is a virtual dataset of the slabs' arrays, one after
 * another. The slabs were written as format "h5",
 * all with the same type and window. They are named relative to `path`, so they can be moved
 * together with it; to be read again, they must be within the same root. `metadata` may be NULL,
 * for that of the first slab. */
rd_status rd_slabs_join(const char *const *slabs, size_t count, const cJSON *metadata,
                        const char *path, bool durable, rd_error *err);
