/* Reading and writing files in the formats' tests. All is freed when the test ends. */
#pragma once

#include "operators/io/blocks/frames.h"
#include "operators/io/input/open.h"
#include "operators/io/output/output.h"
#include "operators/text/json.h"
#include "tests/support/harness.h"

#include <string.h>

extern const rd_read_options io_limits;

rd_report *io_report(void);
/* Whether one of the warnings contains `words`. */
bool io_warned(const rd_report *report, const char *words);
const char *io_path(const char *folder, const char *format, ...) RD_PRINTF(2);
cJSON *io_json(const char *text);

rd_source io_text(const char *text);
/* Its root is "/". */
rd_source io_file(const char *path);
rd_dataset *io_open(rd_source source, rd_report *report);
rd_dataset *io_open_all(const rd_source *sources, size_t count, rd_report *report);
/* Opens it and reads its samples, only to see whether that works. */
rd_status io_try(rd_source source, const rd_read_options *options);
double *io_samples(rd_frames *frames);
double io_mean(rd_frames *frames);
/* A number of the metadata's geometry; for a list, item `index`. */
double io_geometry_number(const cJSON *geometry, const char *name, int index);

/* Writes the values as one block, into memory unless the options have a path. */
rd_source io_write(const char *format, rd_space space, const double *values,
                   rd_write_options options, cJSON *metadata);
size_t io_count_entries(const char *folder);
