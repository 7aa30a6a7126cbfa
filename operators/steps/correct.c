/* The first step, in one kernel: crop, flat and dark correction, repair and logarithm. */
#include "operators/steps/fields.h"

#include <math.h>

static const char *const signs[] = {"none", "wrapped", "offset", NULL};

#define T rd_correction
#define FOUND .automatic = "found from a raw scan"

static const rd_param params[] = {
    {RD_FLAG(T, log), .keyword = "auto",
     .automatic = "true with flat fields or open_beam, else auto",
     .help =
         "The data is transmitted intensity: take its negative logarithm. auto tells from the data",
     .common = true},
    {RD_NUMBERS(T, open_beam), RD_RANGE(1e-30, 1e30),
     .automatic = "with log=true: 1 for transmissions, and the brightest bins for counts",
     .help = "What the detector reads with no sample, for a scan that has no flat fields: one "
             "level, or one for each row"},
    {RD_CHOICE(T, signed_counts, signs), FOUND,
     .help = "Unsigned counts lie in signed words: wrapped above the largest, or offset by half "
             "the range"},
    {RD_NUMBERS(T, valid_range), FOUND,
     .help = "LOW,HIGH: counts outside it, as markers and saturated ones are, measure nothing and "
             "are filled in"},
    {RD_DOUBLE(T, least_beam), FOUND, RD_RANGE(0, 1e30),
     .help = "Pixels whose flat is fewer counts above the dark are unlit, and measure nothing"},
    {RD_DOUBLE(T, least_transmission), FOUND, RD_RANGE(0, 1),
     .help = "A ray that passes less of the beam is taken to pass this much"},
    {RD_DOUBLE(T, count_bias), FOUND, RD_RANGE(0, 1e30),
     .help =
         "Counts to add before the logarithm; half a photon's worth removes its bias at low dose"},
    {RD_NUMBERS(T, air_levels), FOUND, RD_RANGE(-1e6, 1e6),
     .help = "For each view, the line integral that air has, which is taken off"},
    {RD_NUMBERS(T, beam_shifts), FOUND, RD_RANGE(-1e3, 1e3), .unit = "bins",
     .help = "For each view, how far the beam's pattern has moved"},
    {RD_NUMBERS(T, flat_shifts), FOUND, RD_RANGE(-1e3, 1e3), .unit = "bins",
     .help = "The same for each flat"},
    {0}};

static rd_status check_lists(const rd_correction *o, const rd_recording *recording, rd_error *err) {
    if (o->open_beam.count > 1)
        RD_CHECK(
            rd_list_check("open_beam", &o->open_beam, 1, recording->geometry->rows, "rows", err));
    if (o->valid_range.count &&
        (o->valid_range.count != 2 || o->valid_range.values[0] >= o->valid_range.values[1]))
        return rd_fail(err, RD_EINVALID, "valid_range",
                       "valid_range is LOW,HIGH, with LOW below HIGH");
    RD_CHECK(
        rd_list_check("air_levels", &o->air_levels, 1, recording->views.recorded, "views", err));
    RD_CHECK(
        rd_list_check("beam_shifts", &o->beam_shifts, 1, recording->views.recorded, "views", err));
    return rd_list_check("flat_shifts", &o->flat_shifts, 1, recording->flats.recorded, "flats",
                         err);
}

static rd_status plan(rd_stage *stage, rd_recording *recording, rd_error *err) {
    rd_correction *options = stage->state;
    const rd_detector_window *window = &recording->window;
    const bool has_beam = recording->flats.count || options->open_beam.count;
    RD_CHECK(check_lists(options, recording, err));
    options->signed_counts = RD_MAX(options->signed_counts, 0);
    options->count_bias = fmax(options->count_bias, 0);
    options->least_beam = fmax(options->least_beam, 0);
    recording->takes_log = options->log == RD_UNSET ? has_beam : options->log;
    recording->keeps_transmissions = has_beam && !recording->takes_log;
    stage->offset[RD_ROWS] = window->first_row;
    stage->offset[RD_BINS] = window->first_bin;
    stage->out[RD_ROWS] = window->rows;
    stage->out[RD_BINS] = window->bins;
    /* A dead row spoils many slices of a cone-beam scan, but only its own of a stack. */
    stage->reach[RD_ROWS] = recording->takes_log && !recording->geometry->planar;
    stage->reach[RD_BINS] = RD_REACH_ALL;
    stage->copies = 1;
    return rd_params_read(&rd_step_zingers.params, recording->settings, &options->zingers, err);
}

static rd_space result_space(const rd_step_block *block) {
    const size_t *count = block->wanted.count;
    return rd_space3(block->dtype, block->given.count[RD_VIEWS], count[RD_ROWS], count[RD_BINS]);
}

/* For each of the block's views, the `view_beam` of correct.cl. */
static rd_status upload_views(const rd_stage *stage, const rd_step_block *block,
                              const rd_fields *fields, rd_buffer **out, rd_error *err) {
    const rd_correction *o = stage->state;
    const rd_frame_choice *views = &stage->recording->views;
    const size_t count = block->given.count[RD_VIEWS];
    double(*table)[5] = NULL;
    RD_CHECK(RD_ALLOC(table, count, err));
    for (size_t i = 0; i < count; i++) {
        const size_t view = views->picks[block->given.first[RD_VIEWS] + i];
        size_t group = 0;
        while (group + 1 < fields->groups && fields->times[group + 1] <= (double)view)
            group++;
        const double since = fmax((double)view - fields->times[group], 0);
        table[i][0] = (double)group;
        table[i][1] = group + 1 < fields->groups && since > 0
                          ? since / (fields->times[group + 1] - fields->times[group])
                          : 0;
        table[i][2] =
            views->exposures && stage->recording->flats.exposures ? views->exposures[view] : 1;
        table[i][3] = o->beam_shifts.count ? o->beam_shifts.values[view] : 0;
        table[i][4] = o->air_levels.count ? o->air_levels.values[view] : 0;
    }
    const rd_status st = rd_table_of_reals(block->in->queue, block->dtype, *table,
                                           RD_COUNT(*table) * count, "view beams", out, err);
    free(table);
    return st;
}

/* With no `out`, this only counts the samples that need repair. */
static rd_status correct(const rd_stage *stage, const rd_step_block *block, const rd_fields *fields,
                         rd_array *out, uint64_t *repaired, rd_error *err) {
    const rd_space space = result_space(block);
    const rd_extent given = rd_extent_of(&block->in->space);
    const rd_bounds rows =
        out ? rd_bounds_of(&block->counted, RD_ROWS) : (rd_bounds){0, block->given.count[RD_ROWS]};
    const uint64_t part[4] = {stage->offset[RD_ROWS] + block->wanted.first[RD_ROWS] -
                                  block->given.first[RD_ROWS],
                              space.dim[1], stage->offset[RD_BINS], space.dim[2]};
    rd_status st = RD_OK;
    rd_queue *queue = block->in->queue;
    rd_buffer *tally = NULL, *views = NULL;
    RD_TRY(rd_counters_new(queue, 1, &tally, err));
    if (fields->beams)
        RD_TRY(upload_views(stage, block, fields, &views, err));
    const rd_call call = rd_stored_call(
        block->dtype, block->in->space.dtype,
        (rd_call){.kernel = "correct",
                  RD_ARGS(rd_array_arg(block->in), RD_BITS(given), RD_BITS(part),
                          RD_BUF(fields->decoding), RD_BUF(views), rd_array_arg(fields->dark),
                          rd_array_arg(fields->beams), RD_I32(stage->recording->takes_log),
                          RD_U64(stage->reach[RD_ROWS]), RD_BITS(rows), rd_array_arg(out),
                          RD_BUF(tally))});
    RD_TRY(rd_launch_lines(queue, call, &space, err));
    RD_TRY(rd_buffer_read_scalars(queue, tally, sizeof *repaired, repaired, err));
done:
    rd_buffer_release(views);
    rd_buffer_release(tally);
    return st;
}

static void report_repairs(const rd_step_block *block, bool takes_log, uint64_t repaired) {
    if (takes_log || repaired)
        rd_report_add(block->report, "repaired_samples", (double)repaired);
    if (repaired && !takes_log)
        rd_report_warn(block->report, "samples that are not finite were replaced from their "
                                      "neighbours; repaired_samples counts them");
}

static rd_status run(const rd_stage *stage, const rd_step_block *block, rd_array **out,
                     rd_error *err) {
    const rd_space space = result_space(block);
    const rd_fields *fields = NULL;
    uint64_t repaired = 0;
    RD_CHECK(rd_fields_get(stage, block, &fields, err));
    /* Line integrals that need no repair are used as they are. */
    const bool may_be_usable = !fields->beams && rd_space_equal(&space, &block->in->space);
    if (may_be_usable)
        RD_CHECK(correct(stage, block, fields, NULL, &repaired, err));
    if (may_be_usable && !repaired) {
        RD_CHECK(rd_array_over(block->in->queue, block->in->buffer, &space, out, err));
    } else {
        RD_CHECK(rd_array_new(block->in->queue, &space, "line integrals", out, err));
        RD_CHECK(correct(stage, block, fields, *out, &repaired, err));
    }
    report_repairs(block, stage->recording->takes_log, repaired);
    return RD_OK;
}

const rd_step rd_step_correct = {
    .name = "log",
    .params = {"preparation: logarithm", params, sizeof(rd_correction)},
    .plan = plan,
    .run = run};
