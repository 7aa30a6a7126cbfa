/* What a preparation step provides. It works on blocks of [views][rows][bins], and says how far it
 * reaches around a sample, so that its result does not depend on how the scan is cut into blocks.
 */
#pragma once

#include "operators/array/array.h"
#include "operators/base/reusable.h"
#include "operators/geometry/geometry.h"

enum { RD_VIEWS, RD_ROWS, RD_BINS };
#define RD_REACH_ALL SIZE_MAX

/* The frames of one kind that are in use. */
typedef struct {
    size_t recorded, count;
    size_t *picks;     /* the index of each among those recorded */
    double *exposures; /* of each recorded frame, or NULL */
} rd_frame_choice;

/* What the steps know of a scan before they see its samples. */
typedef struct {
    const rd_settings *settings;
    const rd_geometry *geometry; /* before cropping and binning */
    rd_detector_window window;
    rd_dtype stored;
    rd_frame_choice views, flats, darks;
    double *flat_positions; /* the number of views before each recorded flat, or NULL */
    /* The first step settles these. */
    bool takes_log, keeps_transmissions;
} rd_recording;

typedef struct rd_step rd_step;

/* A step as it is planned for one scan. It is read-only once planned, so threads share it. */
typedef struct {
    const rd_step *step;
    const rd_recording *recording;
    void *state; /* the step's options, and what it has worked out from them */
    size_t in[3], out[3];
    /* Sample i of the result is made of `factor` samples of the input, from offset + i * factor,
     * and of those up to `reach` away from them. */
    size_t offset[3], factor[3], reach[3];
    /* The device memory that it holds at once, in multiples of its input in the computing
     * precision. It stays 0 when there is nothing to do. */
    double copies;
} rd_stage;

typedef enum { RD_FLATS, RD_DARKS } rd_field_kind;

/* Loads a box of the flats or darks, in their stored type. */
typedef struct {
    const void *context;
    rd_status (*load)(const void *context, rd_field_kind kind, const rd_box *box, rd_queue *queue,
                      rd_array **out, rd_error *err);
} rd_field_source;

/* One block at one step. */
typedef struct {
    const rd_array *in; /* stays as it is; the first step gets it in the stored type */
    rd_dtype dtype;     /* of the result */
    rd_box given;       /* where `in` lies in the step's input */
    rd_box wanted;      /* of the step's result */
    rd_box counted;     /* the part of `in` whose repairs no other block counts; it may be empty */
    const rd_field_source *fields;
    rd_reusable *reusable; /* lasts to this step's next block on the same queue */
    rd_report *report;     /* may be NULL */
    bool holds_weights;    /* `in` has the rays' weights, for the step that moves rays */
} rd_step_block;

struct rd_step {
    const char *name; /* the parameter that turns it on */
    rd_param_group params;
    bool needs_line_integrals;
    /* Gets the options in stage->state, and a stage that leaves every sample in its place. */
    rd_status (*plan)(rd_stage *stage, rd_recording *recording, rd_error *err);
    /* Gives the wanted box, or else all that was given. On failure too, the caller frees *out. */
    rd_status (*run)(const rd_stage *stage, const rd_step_block *block, rd_array **out,
                     rd_error *err);
};

#define RD_STEP(name) extern const rd_step rd_step_##name;
#include "operators/steps/steps.def"
#undef RD_STEP
