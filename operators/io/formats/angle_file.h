/* Files that hold a list of angles, or a geometry in JSON. */
#pragma once

#include "operators/io/formats/format.h"
#include "operators/text/lines.h"

/* Adds what the file says to the "geometry" of `metadata`. */
rd_status rd_angle_file_read(const rd_source *source, const rd_read_options *options,
                             cJSON *metadata, rd_error *err);
/* Mends the angles of such a geometry, with a warning, where a scanner's habit explains why their
 * number is not `views`: a list that repeats its end angles, or a closing view. */
void rd_angles_fit(cJSON *geometry, size_t views, rd_report *report);
/* Reads a text file, and counts it among the input's files. The caller frees the lines. */
rd_status rd_source_lines(const rd_source *source, const rd_read_options *options, rd_lines *lines,
                          rd_error *err);
