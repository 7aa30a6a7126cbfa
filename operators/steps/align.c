/* Moves each view back by its shift, and undoes the detector's roll. It follows the ring removal,
 * for stripes lie along the detector's own columns. */
#include "operators/steps/launching.h"

#include <math.h>

static const char *const alignments[] = {"none", "shifts", NULL};

typedef struct {
    int align;
    rd_numbers shifts;
    double roll, aspect, pivot[2];
} options;

static const rd_param params[] = {
    {RD_CHOICE(options, align, alignments), .fallback = "none",
     .help = "shifts finds how far each view has moved, as in nano-tomography and tilt series"},
    {RD_NUMBERS(options, shifts), RD_RANGE(-1e6, 1e6), .takes_array = true,
     .automatic = "the file's own",
     .help = "For each view, how far its picture has moved, in bins and rows: a list, a file or a "
             "stored array"},
    {0}};

/* In samples of the step's input. */
static double shift_of(const rd_stage *stage, size_t view, int axis) {
    const rd_numbers *shifts = &((const options *)stage->state)->shifts;
    const rd_recording *recording = stage->recording;
    const size_t each = shifts->count / recording->views.recorded;
    return (size_t)axis < each
               ? shifts->values[recording->views.picks[view] * each + (size_t)axis] /
                     (double)(axis ? recording->window.row_binning : recording->window.binning)
               : 0;
}

static rd_status plan(rd_stage *stage, rd_recording *recording, rd_error *err) {
    options *o = stage->state;
    const rd_geometry *g = recording->geometry;
    const rd_detector_window *w = &recording->window;
    if (o->shifts.count != recording->views.recorded)
        RD_CHECK(rd_list_check("shifts", &o->shifts, 2, recording->views.recorded, "views", err));
    const double row = g->planar ? ((double)g->rows - 1) / 2 : g->center_row;
    o->roll = g->is_unrolled ? g->detector_tilt[0] : 0;
    o->aspect =
        g->row_spacing * (double)w->row_binning / (g->detector_spacing * (double)w->binning);
    o->pivot[0] = (g->center - (double)w->first_bin + 0.5) / (double)w->binning - 0.5;
    o->pivot[1] = (row - (double)w->first_row + 0.5) / (double)w->row_binning - 0.5;
    double reach = 0;
    for (size_t view = 0; view < g->views; view++)
        reach = fmax(reach, fabs(shift_of(stage, view, 1)));
    reach += fabs(sin(o->roll)) *
                 fmax(fabs(o->pivot[0]), fabs((double)stage->in[RD_BINS] - o->pivot[0])) /
                 o->aspect +
             (1 - cos(o->roll)) * ((double)stage->in[RD_ROWS] + fabs(o->pivot[1]));
    stage->reach[RD_ROWS] = reach > 0 ? (size_t)reach + 2 : 0;
    stage->reach[RD_BINS] = RD_REACH_ALL;
    stage->copies = o->roll != 0 || o->shifts.count ? 2 : 0;
    return RD_OK;
}

/* For each view, where the sample at bin 0 of row 0 comes from. */
static rd_status upload_origins(const rd_stage *stage, const rd_step_block *block,
                                const double steps[4], rd_buffer **out, rd_error *err) {
    const options *o = stage->state;
    const size_t views = block->given.count[RD_VIEWS];
    double *origins = NULL;
    RD_CHECK(RD_ALLOC(origins, 2 * views, err));
    for (size_t i = 0; i < 2 * views; i++) {
        const int axis = (int)(i % 2);
        origins[i] = o->pivot[axis] - steps[axis] * o->pivot[0] - steps[2 + axis] * o->pivot[1] +
                     shift_of(stage, block->given.first[RD_VIEWS] + i / 2, axis);
    }
    const rd_status st = rd_table_of_reals(block->in->queue, block->dtype, origins, 2 * views,
                                           "view shifts", out, err);
    free(origins);
    return st;
}

static rd_status run(const rd_stage *stage, const rd_step_block *block, rd_array **out,
                     rd_error *err) {
    const options *o = stage->state;
    const rd_space *in = &block->in->space;
    const rd_space space =
        rd_space3(block->dtype, in->dim[0], block->wanted.count[RD_ROWS], in->dim[2]);
    const rd_extent size = rd_extent_of(in);
    const rd_bounds rows = rd_bounds_of(&block->wanted, RD_ROWS);
    /* In bins and rows of the input, for one bin of the result and then for one row. */
    const double steps[4] = {cos(o->roll), -sin(o->roll) / o->aspect, sin(o->roll) * o->aspect,
                             cos(o->roll)};
    rd_buffer *origins = NULL;
    RD_CHECK(rd_array_new(block->in->queue, &space, "line integrals", out, err));
    RD_CHECK(upload_origins(stage, block, steps, &origins, err));
    const rd_call call = {.source = "kernels/steps/align.cl",
                          .dtype = block->dtype,
                          .kernel = "resample",
                          RD_ARGS(rd_array_arg(block->in), RD_BITS(size),
                                  RD_U64(block->given.first[RD_ROWS]), RD_BITS(rows),
                                  RD_BUF(origins), RD_REAL(block->dtype, steps[0]),
                                  RD_REAL(block->dtype, steps[1]), RD_REAL(block->dtype, steps[2]),
                                  RD_I32(block->holds_weights), rd_array_arg(*out))};
    const rd_status st = rd_launch_lines(block->in->queue, call, &space, err);
    rd_buffer_release(origins);
    return st;
}

const rd_step rd_step_align = {.name = "shifts",
                               .params = {"preparation: alignment", params, sizeof(options)},
                               .plan = plan,
                               .run = run};
