/* The files that describe a scan: lists of angles, scanners' settings, and geometry in JSON. */
#pragma once

#include "operators/io/formats/format.h"
#include "operators/text/lines.h"

/* Adds what the file says to the "geometry" and "defaults" of `metadata`. `prefix`, unless NULL,
 * gets how the names of the projections start, if the file tells. */
rd_status rd_side_file_read(const rd_source *source, const rd_read_options *options,
                            rd_report *report, cJSON *metadata, rd_label *prefix, rd_error *err);
/* Mends the angles of such a geometry, with a warning, where a scanner's habit explains why their
 * number is not `views`: a list that repeats its end angles, or a closing view. */
void rd_angles_fit(cJSON *geometry, size_t views, rd_report *report);
/* Tells from the file's start whether it holds a scanner's settings. */
bool rd_is_scanner_file(const rd_bytes *bytes);

/* scanner.c: Nikon's .xtekct and Bruker's .log. */
bool rd_scanner_recognise(const rd_lines *lines);
rd_status rd_scanner_read(const rd_lines *lines, rd_report *report, cJSON *metadata,
                          rd_label *prefix, rd_error *err);
