/* Between the user's axes and the operators' own: [views][rows][bins] or [slices][rows][columns],
 * for each item of any leading batch axes. */
#pragma once

#include "operators/base/param.h"
#include "operators/io/input/open.h"
#include "operators/io/output/output.h"

typedef enum { RD_LAYOUT_PROJECTIONS, RD_LAYOUT_SINOGRAMS } rd_layout_kind;

typedef struct {
    int layout, transpose;
    const char *slices;
} rd_layout_options;

extern const rd_param_group rd_layout_params;

typedef struct {
    rd_space space; /* the user's */
    int order[3];   /* the operators' axis that each of the user's last three stands for */
    size_t items;
    size_t dim[3]; /* in the operators' order */
} rd_layout;

typedef struct {
    size_t first, count;
    bool single; /* asked for as K, so the result has no slice axis */
} rd_slices;

/* `options` is NULL for a volume. */
rd_layout rd_layout_of(const rd_space *space, const rd_layout_options *options);
rd_layout rd_layout_with_order(const rd_space *space, const int order[3]);
/* The layout of a result with the batch axes of `like`; with `flat`, of a single slice. */
rd_layout rd_layout_result(const rd_space *like, bool flat, const rd_space *item,
                           const rd_layout_options *options);

/* Sets chosen[i] to `value` for each i of a list of K, A:B and A:B:STEP. */
rd_status rd_ranges_mark(const char *parameter, const char *text, size_t count, bool value,
                         bool *chosen, rd_error *err);
/* The reverse: appends the items that are set. */
void rd_ranges_print(const bool *chosen, size_t count, rd_text *text);
/* Reads "K" or "A:B"; NULL is all. */
rd_status rd_slices_parse(const char *text, size_t available, rd_slices *slices, rd_error *err);

/* These take a box in the operators' order. A loaded array keeps its stored type. */
rd_status rd_layout_load(const rd_layout *layout, rd_frames *frames, size_t item, const rd_box *box,
                         rd_queue *queue, const char *label, rd_array **out, rd_error *err);
/* The same from the first item, as floats on the host. */
rd_status rd_layout_read(const rd_layout *layout, rd_frames *frames, const rd_box *box,
                         float *values, rd_error *err);
/* Refuses a block that is not finite. */
rd_status rd_layout_put(const rd_layout *layout, rd_output *output, size_t item, const rd_box *box,
                        const rd_array *block, rd_error *err);
/* Refuses an input that is not finite. */
rd_status rd_check_finite(const rd_array *input, rd_error *err);
/* Replaces *array by one of this type, unless it is of it already. */
rd_status rd_array_make_real(rd_array **array, rd_dtype dtype, rd_error *err);
