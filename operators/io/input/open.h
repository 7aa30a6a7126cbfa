/* Reading: files of any format become arrays that are read a block at a time. */
#pragma once

#include "operators/io/formats/dataset.h"

/* Opens one file, folder or archive, or several files as a series. The sources outlive the
 * dataset. Integers that were exported with a window read as the values that they stand for. */
rd_status rd_dataset_open(const rd_source *sources, size_t count, const rd_read_options *options,
                          rd_report *report, rd_dataset **out, rd_error *err);
/* Opens the value of a JSON request's "data", "flat" or the like: nested lists, {"shape", "dtype",
 * "base64"} or {"base64": a file}. It keeps no pointer into the JSON. */
rd_status rd_dataset_from_json(const cJSON *value, const rd_read_options *options,
                               rd_report *report, rd_dataset **out, rd_error *err);
void rd_dataset_close(rd_dataset *dataset);

/* A JSON document as it is, or the record of a result in any format. */
rd_status rd_record_file_read(const rd_source *source, const rd_read_options *options,
                              cJSON **document, rd_error *err);
/* Reads JSON, a scanner's settings file or a list of angles, as a metadata document with
 * "geometry", and with the "defaults" and "guesses" of a scanner's file. */
rd_status rd_geometry_file_describe(const rd_source *source, const rd_read_options *options,
                                    rd_report *report, cJSON **metadata, rd_error *err);
