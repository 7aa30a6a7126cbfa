/* A spec's projections: the frames that are used, their geometry, and their preparation. */
#pragma once

#include "operators/engine/layout.h"
#include "operators/engine/spec.h"
#include "operators/steps/preparation.h"

/* Frames as [frames][rows][bins], whatever their stored order. */
typedef struct {
    rd_frames *recorded; /* NULL when there are none */
    rd_frames *picked;   /* owned; NULL when all are used */
    rd_layout layout;    /* of those that are used */
} rd_stack;

struct rd_scan {
    rd_layout_options options;
    rd_stack data, flats, darks;
    rd_geometry
        *recorded;    /* of all views, on the detector as it is, in whose bins centres are stated */
    rd_geometry *raw; /* of the views that are used */
    rd_geometry *geometry; /* of those, once they are prepared */
    rd_recording recording;
    rd_preparation *preparation;
};

/* The choice of views, flats and darks. */
extern const rd_param_group rd_frame_params;

/* Sets spec->scan. `use` says how the default volume and a roll are treated. */
rd_status rd_scan_open(rd_spec *spec, rd_extents use, rd_report *report, rd_error *err);
void rd_scan_close(rd_scan *scan);

/* An array of the data's shape, such as the weights, with the same views in use. */
rd_status rd_scan_stack_like_data(const rd_scan *scan, const char *name, rd_frames *frames,
                                  rd_stack *stack, rd_error *err);
rd_status rd_stack_load(const rd_stack *stack, size_t item, const rd_box *box, rd_queue *queue,
                        const char *label, rd_array **out, rd_error *err);
/* See rd_frames_expect_rows. These are rows of the prepared scan. */
void rd_scan_expect_rows(const rd_scan *scan, size_t first, size_t count);

static inline rd_chain rd_scan_chain(const rd_scan *scan) {
    return (rd_chain){scan->preparation->stages, scan->preparation->count};
}
