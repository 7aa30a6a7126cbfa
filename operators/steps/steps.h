/* What the steps of a preparation share. Each step makes a new array, and leaves its input as it
 * was. */
#pragma once

#include "operators/runtime/launch.h"
#include "operators/steps/prepare.h"

enum { RD_STRIPES_NONE, RD_STRIPES_SORT, RD_STRIPES_LARGE, RD_STRIPES_DEAD, RD_STRIPES_ALL };

typedef struct {
    int log, binning;
    double open_beam, zingers;
    int stripes, stripe_size, large_stripe_size;
    double stripe_snr;
    double paganin, paganin_energy, paganin_distance, paganin_pixel;
    const char *crop_bins, *crop_rows;
    rd_numbers beam_hardening;
} rd_prepare_options;

struct rd_preparation {
    rd_prepare_options options;
    rd_detector_window window;
    size_t views, raw_rows, raw_bins;
    bool takes_log;
    size_t repair_margin;      /* raw rows */
    size_t phase_margin;       /* prepared rows */
    double bin_blur, row_blur; /* the phase filter's length, in prepared samples, squared */
    uint64_t *view_order;      /* the views by rising angle */
};

typedef struct {
    uint64_t first, end;
} rd_span;

/* As kernels/steps/tally.h orders them. */
typedef struct {
    uint64_t repaired, dead, hot, zingers, bright_edges;
} rd_tally;

/* One slab on its way through the steps. Spans count rows of the raw detector. */
typedef struct {
    const rd_preparation *preparation;
    const rd_raw_slab *slab;
    rd_queue *queue;
    rd_dtype dtype;
    rd_span given, used, counted;
    rd_buffer *tally;
    rd_report *report;
} rd_pass;

/* Tables of [the given rows][all raw bins]. All are NULL when the data needs no correction. */
typedef struct {
    rd_array *dark;
    rd_array *beam;  /* flat - dark at the first view; NaN at dead and hot pixels */
    rd_array *drift; /* its change by the last view, or NULL */
} rd_fields;

/* On failure too, the caller frees the tables. */
rd_status rd_fields_make(const rd_pass *pass, rd_fields *fields, rd_error *err);
void rd_fields_free(rd_fields *fields);

/* The used rows and the window's bins, corrected and repaired. It may share the data's buffer. */
rd_status rd_correct(const rd_pass *pass, rd_array **out, rd_error *err);
/* Warns of what the tally shows, once the steps have run. */
void rd_correct_warn(const rd_pass *pass, const rd_tally *tally);

/* On failure too, the caller frees *out. */
typedef rd_status rd_step_fn(const rd_pass *pass, const rd_array *in, rd_array **out,
                             rd_error *err);
rd_step_fn rd_remove_zingers, rd_merge_samples, rd_remove_stripes, rd_correct_hardening;
/* This one also drops the margin: it gives only the slab's wanted rows. */
rd_step_fn rd_retrieve_phase;

/* Sets the preparation's blur and margin, from its options and window. */
rd_status rd_paganin_plan(const rd_geometry *raw, rd_preparation *preparation, rd_error *err);
size_t rd_paganin_length(const rd_preparation *preparation); /* of a padded row */

/* A rank-3 shape as a kernel's ulong4. */
typedef struct {
    uint64_t dim[4];
} rd_extent;

static inline rd_extent rd_extent_of(const rd_space *space) {
    return (rd_extent){{space->dim[0], space->dim[1], space->dim[2]}};
}

static inline rd_span rd_span_from(rd_span span, uint64_t origin) {
    return (rd_span){span.first - origin, span.end - origin};
}

/* Samples that one work-item takes at a time; see kernels/steps/lanes.h. */
static inline size_t rd_lanes(const rd_queue *queue) {
    return rd_queue_info(queue)->is_gpu ? 1 : 16;
}

static inline size_t rd_group_size(const rd_queue *queue) {
    const rd_device_info *device = rd_queue_info(queue);
    return device->is_gpu ? RD_MIN((size_t)128, device->max_group_size) : 1;
}

/* Launches a kernel whose work-items stride along a line (dimension 0) of a row (1) of a view
 * (2). */
rd_status rd_launch_lines(rd_queue *queue, rd_call call, const rd_space *lines, rd_error *err);
/* Completes the call of a kernel of correct.cl that reads samples of the type `stored`. */
rd_call rd_stored_call(const rd_pass *pass, rd_dtype stored, rd_call call);

static inline rd_arg rd_array_arg(const rd_array *array) {
    return RD_BUF(array ? array->buffer : NULL);
}

/* A float32 or float64 array on the host. On failure too, the caller frees *out. */
rd_status rd_read_reals(const rd_array *array, double **out, rd_error *err);
rd_status rd_view_order_table(const rd_pass *pass, rd_buffer **out, rd_error *err);
