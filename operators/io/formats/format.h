/* What a format provides for reading. reading.c does all that formats have in common. */
#pragma once

#include "operators/io/files/sink.h"
#include "operators/io/formats/dataset.h"

enum { RD_HEAD_BYTES = 4100 };

/* A file being opened. */
typedef struct {
    const rd_source *source;
    const rd_read_options *options; /* complete, and good for as long as the dataset */
    rd_report *report;
    rd_bytes bytes;
    bool in_series;    /* one of many: the series looks for side files */
    bool nested;       /* it came out of another file, and may not hold a third */
    bool reopened;     /* it has opened before */
    bool shape_only;   /* the samples will not be read */
    rd_digest version; /* of the file; emptied by a format that reads other files too */
} rd_reading;

typedef struct {
    const char *name; /* as `format=` names it */
    /* `head` is the file's start, up to RD_HEAD_BYTES, followed by a NUL. */
    bool (*probe)(const char *head, size_t size);
    /* Fills in the dataset, whose metadata starts empty. The caller cleans up after a failure. */
    rd_status (*open)(rd_reading *reading, rd_dataset *dataset, rd_error *err);
} rd_format;

#define RD_FORMAT(name) extern const rd_format rd_format_##name;
#include "operators/io/formats/formats.def"
#undef RD_FORMAT
extern const rd_format rd_format_raw; /* which no content tells */

/* Tells the format from the content; *format is NULL when it is none of them. */
rd_status rd_format_detect(const rd_bytes *bytes, const rd_format **format, rd_error *err);
/* The same, but where the options describe raw files, a file is one if it has their size or is of
 * no known format. */
rd_status rd_format_detect_for(const rd_read_options *options, const rd_bytes *bytes,
                               const rd_format **format, rd_error *err);

/* Opens one file, whatever its format, and applies its window. Takes `reading` without bytes. */
rd_status rd_reading_open(rd_reading *reading, rd_dataset *dataset, rd_error *err);
/* Gives the array the rank that it was written with, and the values that its integers stand for. */
rd_status rd_dataset_apply_document(rd_dataset *dataset, const rd_read_options *options,
                                    rd_error *err);
/* Closes what a dataset holds, and empties it. */
void rd_dataset_clear(rd_dataset *dataset);
/* Checks a shape that a header claims, and holds it to --max-array-size. */
rd_status rd_shape_check(const rd_space *space, const rd_read_options *options, rd_error *err);
/* How many of an array's `pieces` may be decoded at once, if each takes `bytes_each` of memory. */
size_t rd_decoding_threads(const rd_read_options *options, size_t bytes_each, size_t pieces);
void rd_warn_of_colour(const rd_reading *reading);
/* The options with their defaults filled in. */
rd_read_options rd_read_options_complete(const rd_read_options *options);
const char *rd_scratch_folder(const char *given);

/* json.c: parses a file as JSON, within the limits on memory and depth. */
rd_status rd_json_load(const rd_source *source, const rd_read_options *options, cJSON **out,
                       rd_error *err);
/* json.c: what rd_dataset_from_json does. */
rd_status rd_json_array_open(const cJSON *value, rd_reading *reading, rd_dataset *dataset,
                             rd_error *err);
