/* Many files as one array. */
#pragma once

#include "operators/io/formats/format.h"

/* Opens files, folders and ZIP archives as one scan. `reading` has no source of its own. */
rd_status rd_series_open(const rd_source *sources, size_t count, const rd_reading *reading,
                         rd_dataset *dataset, rd_error *err);
