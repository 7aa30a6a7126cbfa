/* The files that describe a scan: lists of angles, scanners' settings, and geometry in JSON. */
#pragma once

#include "server/formats/format.h"
#include "server/formats/lines.h"

/* Adds what the file says to the "geometry" and "defaults" of `metadata`. `prefix`, unless NULL,
 * gets how the names of the projections start, if the file tells. */
rd_status rd_side_file_read(const rd_source *source, const rd_read_options *options,
                            rd_report *report, cJSON *metadata, rd_label *prefix, rd_error *err);
/* Tells from the file's start whether it holds a scanner's settings. */
bool rd_is_scanner_file(const rd_bytes *bytes);

/* scanner.c: Nikon's .xtekct and Bruker's .log. */
bool rd_scanner_recognise(const rd_lines *lines);
rd_status rd_scanner_read(const rd_lines *lines, rd_report *report, cJSON *metadata,
                          rd_label *prefix, rd_error *err);
