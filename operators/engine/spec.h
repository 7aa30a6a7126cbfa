/* Resolving: from what a user asks for, and what the files say, to all that the run will do. */
#pragma once

#include "operators/engine/inputs.h"
#include "operators/projectors/projector.h"

typedef struct rd_work rd_work;
typedef struct rd_scan rd_scan;

/* What is asked for. All that it points to outlives the spec. */
typedef struct {
    const rd_work *work;
    const rd_settings *given;
    const rd_settings *found; /* in the data, by examining it; or NULL */
    rd_inputs *inputs;
    size_t first_slice, slices; /* of the result, for a shard; 0 slices means all */
} rd_order;

typedef struct {
    rd_order order;
    const rd_engine *engine;
    rd_settings stated;   /* by the user, or else by the data's file */
    rd_settings settings; /* those, then what was found, then the file's guesses */
    rd_dtype dtype;
    bool mixes_precision;
    const rd_model *model;
    rd_model *custom_model; /* owned */
    rd_scan *scan;          /* NULL unless the work reads projections */
    void *state;            /* the work's own */

    /* The work sets these. */
    const char *content;         /* "image" or "sinogram"; or NULL */
    const rd_geometry *geometry; /* for the record; or NULL */
    rd_space result;             /* of rank 0 when it is a document */
    double voxel[3], origin[3];  /* z, y, x of an image's first voxel; the sizes are 0 if unknown */
    double updates;              /* voxels x views x passes: the cost */
    bool keeps_checkpoint;
    size_t separate_slices; /* that can be computed apart; 1 when the work cannot be split */
} rd_spec;

typedef struct rd_plan rd_plan;

/* What a work's data is, and so what it takes from that file's metadata. */
typedef enum { RD_TAKES_SCAN, RD_TAKES_IMAGE, RD_TAKES_ANY } rd_data_kind;

/* A kind of work. */
struct rd_work {
    size_t state_size;
    rd_data_kind takes;
    /* Settles what can be known without a device, and refuses bad input. */
    rd_status (*resolve)(rd_spec *spec, rd_report *report, rd_error *err);
    /* The rest are optional. This one adds the plan's passes. */
    rd_status (*schedule)(rd_plan *plan, rd_error *err);
    /* Adds what is particular to it to the result's record and report. */
    rd_status (*describe)(const rd_spec *spec, cJSON *record, rd_report *report, rd_error *err);
    void (*release)(void *state);
};

rd_status rd_spec_resolve(const rd_order *order, rd_report *report, rd_spec **out, rd_error *err);
void rd_spec_free(rd_spec *spec);
/* Whether neither the user nor the file gives a value, other than "auto". */
bool rd_spec_is_open(const rd_spec *spec, const char *name);
/* A built-in model, or one from --kernel-dir, which the caller unloads through *custom. */
rd_status rd_engine_find_model(const rd_engine *engine, const char *name, const rd_model **model,
                               rd_model **custom, rd_error *err);

/* file_settings.c: adds to `stated` what a file's metadata says and the user has not, and gives the
 * values that the file is unsure of. */
rd_status rd_file_settings(const cJSON *metadata, bool is_image, rd_report *report,
                           rd_settings *stated, rd_settings *guesses, rd_error *err);
