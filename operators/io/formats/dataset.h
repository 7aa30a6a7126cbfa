/* What an opened file holds, and the limits within which it is read. */
#pragma once

#include "operators/base/hash.h"
#include "operators/base/report.h"
#include "operators/io/blocks/frames.h"
#include "operators/io/files/file_set.h"

#include <cjson/cJSON.h>

typedef struct {
    rd_frames *data;
    rd_frames *flats, *darks; /* [frames][rows][bins], or NULL */
    size_t flats_before;      /* when flats were taken both before and after the scan; else 0 */
    const char *format;       /* as `format=` names it */
    rd_digest version;        /* the same only for the same samples; empty when that is unknown */
    rd_file_set *files;       /* every file that it is read from, side files included */
    /* Never NULL. The document of docs/formats.md, to which other programs' headers are
     * translated; every member is optional:
     *   "radond": its version;  "content": "image" or "sinogram";
     *   "geometry": geometry parameters by name;  "parameters": the other parameters of the request
     *   that made it;  "layout", "transpose": how its own axes are ordered;  "info": the report;
     *   "defaults": other parameters that the file implies, such as log and open_beam;
     *   "timing": "flat_positions", the number of views before each flat, and "exposures", lists
     *   for "data", "flats" and "darks";  "reader_findings": what the reader put right;
     *   "guesses": parameters that examining may overrule;  "places": of a series' frames among the
     * views; "angle": of a single frame, in degrees */
    cJSON *metadata;
} rd_dataset;

typedef struct {
    const char *dataset;     /* an HDF5 path that overrides the search, or NULL */
    const char *scratch_dir; /* for what must be unpacked */
    size_t max_bytes;        /* of a decoded array: --max-array-size */
    size_t max_memory;       /* of what must be decoded whole, in memory: --max-decoded-size */
    size_t max_json_depth;   /* --max-json-depth */
    rd_file_set *files;      /* collects the files that are read, unless NULL */
    /* The memory that one read may take to decode on several threads; 0 for no limit. One thread
     * always may: see rd_frames.decoding_bytes. */
    size_t max_decoding;
    rd_raw_layout raw;  /* of files without a header; its rank is 0 when there are none */
    bool raw_any_count; /* such a file may hold another number of frames, as flats do */
    bool are_fields;    /* every frame is a flat, or every one a dark, whatever its name */
    bool as_stored;     /* a TIFF's orientation is not applied */
} rd_read_options;
