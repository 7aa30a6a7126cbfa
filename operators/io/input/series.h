/* Many files as one array. */
#pragma once

#include "operators/io/formats/format.h"

/* Opens files, folders and ZIP archives as one scan. `reading` has no source of its own. `settings`
 * is the name of the scanner's file to go by, or NULL. */
rd_status rd_series_open(const rd_source *sources, size_t count, const char *settings,
                         const rd_reading *reading, rd_dataset *dataset, rd_error *err);
