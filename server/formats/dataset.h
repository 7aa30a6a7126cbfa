/* Reading: files of any format become arrays that are read a block at a time. */
#pragma once

#include "operators/array/array.h"
#include "operators/base/hash.h"
#include "operators/base/report.h"
#include "server/formats/source.h"

#include <cjson/cJSON.h>

typedef struct rd_frames rd_frames;
struct rd_frames {
    rd_space space; /* in the stored type, in C order whatever the file's */
    bool is_plain;  /* nothing is decoded, so a block costs no more when it is read in pieces */
    /* Reads a block, densely and in the host's byte order. Several threads may call it at once. */
    rd_status (*read)(rd_frames *frames, const rd_box *box, void *host, rd_error *err);
    /* Optional, for arrays that live on a device: gives the whole array there, to be read only, or
     * leaves *out NULL when it cannot. */
    rd_status (*resident)(rd_frames *frames, rd_queue *queue, rd_array **out, rd_error *err);
    void (*close)(rd_frames *frames);
};

/* A block as a rank-3 device array in the stored type, by the fastest way. To be read only. */
rd_status rd_frames_load(rd_frames *frames, const rd_box *box, rd_queue *queue, const char *label,
                         rd_array **out, rd_error *err);

typedef struct {
    rd_frames *data;
    rd_frames *flats, *darks; /* [frames][rows][bins], or NULL */
    size_t flats_before;      /* when flats were taken both before and after the scan; else 0 */
    const char *format;       /* as `format=` names it */
    rd_digest version;        /* the same only for the same samples; empty when that is unknown */
    /* Never NULL. The document of docs/formats.md, to which other programs' headers are
     * translated; every member is optional:
     *   "radond": its version;  "content": "image" or "sinogram";
     *   "geometry": geometry parameters by name;  "parameters": the other parameters of the request
     *   that made it;  "layout", "transpose": how its own axes are ordered;  "info": the report;
     *   "defaults": other parameters that the file implies, such as log and open_beam */
    cJSON *metadata;
} rd_dataset;

typedef struct {
    const char *dataset;     /* an HDF5 path that overrides the search, or NULL */
    const char *scratch_dir; /* for what must be unpacked */
    size_t max_bytes;        /* of a decoded array: --max-array-size */
    size_t max_memory;       /* of what must be decoded whole, in memory: --max-decoded-size */
    size_t max_json_depth;   /* --max-json-depth */
} rd_read_options;

/* Opens one file, folder or archive, or several files as a series. The sources outlive the
 * dataset. Integers that were exported with a window read as the values that they stand for. */
rd_status rd_dataset_open(const rd_source *sources, size_t count, const rd_read_options *options,
                          rd_report *report, rd_dataset **out, rd_error *err);
/* Opens the value of a JSON request's "data", "flat" or the like: nested lists, {"shape", "dtype",
 * "base64"} or {"base64": a file}. It keeps no pointer into the JSON. */
rd_status rd_dataset_from_json(const cJSON *value, const rd_read_options *options,
                               rd_report *report, rd_dataset **out, rd_error *err);
void rd_dataset_close(rd_dataset *dataset);
/* Parses a file as JSON, within the limits on memory and depth. */
rd_status rd_json_load(const rd_source *source, const rd_read_options *options, cJSON **out,
                       rd_error *err);

/* Reads JSON, a scanner's settings file or a list of angles, as an object of geometry parameters
 * by name. */
rd_status rd_geometry_file_read(const rd_source *source, const rd_read_options *options,
                                rd_report *report, cJSON **geometry, rd_error *err);
/* The same as a metadata document, which also has the "defaults" that a scanner's file implies. */
rd_status rd_geometry_file_describe(const rd_source *source, const rd_read_options *options,
                                    rd_report *report, cJSON **metadata, rd_error *err);
/* Mends the angles of such a geometry, with a warning, where a scanner's habit explains why their
 * number is not `views`: a list that repeats its end angles, or a closing view. */
void rd_angles_fit(cJSON *geometry, size_t views, rd_report *report);
