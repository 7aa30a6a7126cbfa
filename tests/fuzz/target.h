/* What the fuzz targets share. Each defines this entry point. */
#pragma once

#include "operators/io/formats/format.h"
#include "operators/io/input/open.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const rd_read_options fuzz_limits = {
    .max_bytes = 1 << 22, .max_memory = 1 << 22, .max_json_depth = 32};
