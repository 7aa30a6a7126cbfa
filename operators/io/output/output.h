/* Writing: a result arrives a block at a time, in any order, and appears whole or not at all. */
#pragma once

#include "operators/array/array.h"
#include "operators/base/report.h"
#include "operators/base/text.h"

#include <cjson/cJSON.h>

typedef struct rd_output rd_output;
struct rd_output {
    rd_space space;
    /* Takes a block from the device. Several threads may call it at once. It may keep the block's
     * buffer, which the caller must not change afterwards. */
    rd_status (*put)(rd_output *output, const rd_box *box, const rd_array *block, rd_error *err);
    /* Completes the result; may add to the metadata (see rd_dataset), as a window does. */
    rd_status (*commit)(rd_output *output, cJSON *metadata, rd_error *err);
    /* Without a commit, leaves nothing behind. */
    void (*close)(rd_output *output);
};

typedef struct {
    const char *name; /* as `format=` names it */
    const char *media_type;
    const char *extension; /* without the dot */
} rd_format_info;

/* The formats that can be written; NULL past the end. */
const rd_format_info *rd_output_format(size_t index);
/* By name, extension or media type, in any letter case; or NULL. */
const rd_format_info *rd_output_format_find(const char *key);
bool rd_output_format_holds_one_slice(const rd_format_info *format);
bool rd_output_format_is_folder(const rd_format_info *format); /* or several files */
/* The format that a path's ending says; a folder takes a TIFF series. */
rd_status rd_output_format_of_path(const char *path, const rd_format_info **format, rd_error *err);
/* The error for a `format` that is none of them. */
rd_status rd_output_format_refuse(const char *name, rd_error *err);

typedef struct {
    const rd_format_info *format;
    const char *path; /* or NULL to write into `memory` */
    rd_text *memory;
    const char *scratch_dir;
    bool durable;       /* sync to disk before the file appears */
    bool fortran_order; /* where the format has it */
    int bits;           /* 8 or 16 to export integers; 0 for float where the format has it */
    double window[2];   /* the values of the lowest and highest integer; NAN: the data's range */
    rd_report *report;
    const cJSON *record; /* the metadata so far, or NULL; read only while opening */
    int zarr_format;     /* 3 for OME-Zarr 0.5; else 0.4 is written */
    bool overwrite;      /* as the user asked; see target.h */
    bool is_shared;      /* the result gets the permissions of its folder */
} rd_write_options;

/* Refuses, before any work is done, what the format cannot hold. */
rd_status rd_output_check(const rd_space *space, const rd_write_options *options, rd_error *err);
rd_status rd_output_open(const rd_space *space, const rd_write_options *options, rd_output **out,
                         rd_error *err);
/* As `put`, from host memory; only for outputs made by rd_output_open. */
rd_status rd_output_put_host(rd_output *output, const rd_box *box, const void *host, rd_error *err);
