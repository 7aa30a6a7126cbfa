#include "operators/steps/fields.h"

#include "operators/array/vector.h"
#include "operators/steps/saturation.h"

#include <math.h>

rd_call rd_stored_call(rd_dtype dtype, rd_dtype stored, rd_call call) {
    static const char *const options[RD_DTYPE_COUNT] = {[RD_FLOAT32] = "-DSTORED=float",
                                                        [RD_FLOAT64] = "-DSTORED=double",
                                                        [RD_FLOAT16] =
                                                            "-DSTORED=half -DSTORED_HALF",
                                                        [RD_UINT8] = "-DSTORED=uchar",
                                                        [RD_INT8] = "-DSTORED=char",
                                                        [RD_UINT16] = "-DSTORED=ushort",
                                                        [RD_INT16] = "-DSTORED=short",
                                                        [RD_UINT32] = "-DSTORED=uint",
                                                        [RD_INT32] = "-DSTORED=int",
                                                        [RD_UINT64] = "-DSTORED=ulong",
                                                        [RD_INT64] = "-DSTORED=long"};
    call.source = "kernels/steps/correct.cl";
    call.dtype = dtype;
    call.options = options[stored];
    return call;
}

/* The making of one block's tables. */
typedef struct {
    const rd_correction *options;
    const rd_recording *recording;
    const rd_step_block *block;
    rd_queue *queue;
    rd_space space; /* of one table */
    rd_fields *fields;
} making;

static rd_status upload_table(const making *m, const double *values, rd_array **out,
                              rd_error *err) {
    rd_buffer *table = NULL;
    RD_CHECK(rd_table_of_reals(m->queue, m->space.dtype, values, rd_space_count(&m->space),
                               "flat field", &table, err));
    const rd_status st = rd_array_over(m->queue, table, &m->space, out, err);
    rd_buffer_release(table);
    return st;
}

static rd_status uniform_table(const making *m, double level, rd_array **out, rd_error *err) {
    RD_CHECK(rd_array_new(m->queue, &m->space, "flat field", out, err));
    return rd_array_fill(*out, level, err);
}

/* Of frames first..end - 1. `shifts` has one for each frame, or is NULL. */
static rd_status mean_table(const making *m, const rd_array *frames, size_t first, size_t end,
                            rd_buffer *shifts, double zinger, rd_array **out, rd_error *err) {
    RD_CHECK(rd_array_new(m->queue, &m->space, "flat field", out, err));
    const size_t pixels = rd_space_count(&m->space);
    const rd_call call = rd_stored_call(
        m->space.dtype, frames->space.dtype,
        (rd_call){.kernel = "mean_frames",
                  .global = {pixels},
                  RD_ARGS(rd_array_arg(frames), RD_U64(first), RD_U64(end - first), RD_U64(pixels),
                          RD_U64(m->space.dim[2]), RD_BUF(m->fields->decoding), RD_BUF(shifts),
                          RD_REAL(m->space.dtype, zinger), rd_array_arg(*out))});
    return rd_launch(m->queue, &call, err);
}

static rd_status load_fields(const making *m, rd_field_kind kind, size_t frames, rd_array **out,
                             rd_error *err) {
    rd_box box = m->block->given;
    box.first[0] = 0;
    box.count[0] = frames;
    return m->block->fields->load(m->block->fields->context, kind, &box, m->queue, out, err);
}

static rd_status open_beam_table(const making *m, rd_array **out, rd_error *err) {
    const rd_numbers *levels = &m->options->open_beam;
    if (levels->count <= 1)
        return uniform_table(m, levels->count ? levels->values[0] : 1, out, err);
    double *values = NULL;
    RD_CHECK(RD_ALLOC(values, rd_space_count(&m->space), err));
    for (size_t i = 0; i < rd_space_count(&m->space); i++)
        values[i] = levels->values[m->block->given.first[RD_ROWS] + i / m->space.dim[2]];
    const rd_status st = upload_table(m, values, out, err);
    free(values);
    return st;
}

static rd_status fill_saturated(const making *m, rd_array **flat, rd_error *err) {
    rd_status st = RD_OK;
    double *values = NULL;
    RD_TRY(rd_read_reals(*flat, &values, err));
    for (size_t row = 0; row < m->space.dim[1]; row++)
        rd_fill_saturated(values + row * m->space.dim[2], m->space.dim[2]);
    rd_array_free(*flat);
    *flat = NULL;
    RD_TRY(upload_table(m, values, flat, err));
done:
    free(values);
    return st;
}

/* Turns a mean flat into the group's beam for an exposure of 1. */
static rd_status add_beam(const making *m, const rd_array *flat, size_t group, double exposure,
                          rd_error *err) {
    const rd_step_block *block = m->block;
    const size_t pixels = rd_space_count(&m->space);
    const rd_bounds rows = rd_bounds_of(&block->counted, RD_ROWS);
    const rd_bounds bins = rd_bounds_of(&block->counted, RD_BINS);
    rd_status st = RD_OK;
    rd_buffer *tally = NULL;
    uint64_t dead_and_hot[2];
    RD_TRY(rd_counters_new(m->queue, RD_COUNT(dead_and_hot), &tally, err));
    const rd_call call = rd_stored_call(
        block->dtype, block->in->space.dtype,
        (rd_call){.kernel = "beam_table",
                  .global = {pixels},
                  RD_ARGS(rd_array_arg(m->fields->dark), rd_array_arg(flat), RD_U64(pixels),
                          RD_U64(m->space.dim[2]), RD_REAL(block->dtype, m->options->least_beam),
                          RD_REAL(block->dtype, exposure), RD_BITS(rows), RD_BITS(bins),
                          RD_U64(group), rd_array_arg(m->fields->beams), RD_BUF(tally))});
    RD_TRY(rd_launch(m->queue, &call, err));
    /* Of the blocks that share these pixels, the one with the first view counts them. */
    if (group > 0 || block->given.first[RD_VIEWS] > 0 || !block->report)
        goto done;
    RD_TRY(rd_buffer_read_scalars(m->queue, tally, sizeof dead_and_hot, dead_and_hot, err));
    if (m->recording->flats.count || dead_and_hot[0] || dead_and_hot[1]) {
        rd_report_add(block->report, "dead_pixels", (double)dead_and_hot[0]);
        rd_report_add(block->report, "hot_pixels", (double)dead_and_hot[1]);
    }
done:
    rd_buffer_release(tally);
    return st;
}

static double flat_position(const rd_recording *recording, size_t flat) {
    return recording->flat_positions ? recording->flat_positions[recording->flats.picks[flat]] : 0;
}

/* Flats that no view comes between make a group. */
static size_t group_end(const rd_recording *recording, size_t first) {
    size_t end = first + 1;
    while (end < recording->flats.count &&
           flat_position(recording, end) == flat_position(recording, first))
        end++;
    return end;
}

static rd_status upload_shifts(const making *m, rd_buffer **out, rd_error *err) {
    const rd_frame_choice *flats = &m->recording->flats;
    double *shifts = NULL;
    RD_CHECK(RD_ALLOC(shifts, flats->count, err));
    for (size_t i = 0; i < flats->count; i++)
        shifts[i] = m->options->flat_shifts.values[flats->picks[i]];
    const rd_status st =
        rd_table_of_reals(m->queue, m->space.dtype, shifts, flats->count, "flat shifts", out, err);
    free(shifts);
    return st;
}

static rd_status beams_from_flats(const making *m, rd_error *err) {
    const rd_recording *recording = m->recording;
    const rd_frame_choice *choice = &recording->flats;
    rd_status st = RD_OK;
    rd_array *flats = NULL, *mean = NULL;
    rd_buffer *shifts = NULL;
    RD_TRY(load_fields(m, RD_FLATS, choice->count, &flats, err));
    if (m->options->flat_shifts.count)
        RD_TRY(upload_shifts(m, &shifts, err));
    for (size_t first = 0, group = 0; first < choice->count; group++) {
        const size_t end = group_end(recording, first);
        double exposure = choice->exposures ? 0 : 1;
        for (size_t i = first; choice->exposures && i < end; i++)
            exposure += choice->exposures[choice->picks[i]] / (double)(end - first);
        m->fields->times[group] = fmin(fmax(flat_position(recording, first) - 0.5, 0),
                                       (double)recording->views.recorded - 1);
        RD_TRY(mean_table(m, flats, first, end, shifts, m->options->zingers, &mean, err));
        if (m->options->valid_range.count)
            RD_TRY(fill_saturated(m, &mean, err));
        RD_TRY(add_beam(m, mean, group, exposure, err));
        rd_array_free(mean);
        mean = NULL;
        first = end;
    }
done:
    rd_buffer_release(shifts);
    rd_array_free(mean);
    rd_array_free(flats);
    return st;
}

static rd_status make_beams(const making *m, rd_error *err) {
    rd_fields *fields = m->fields;
    const bool has_beam = m->recording->takes_log || m->recording->keeps_transmissions;
    fields->groups = m->recording->flats.count ? 0 : 1;
    for (size_t first = 0; first < m->recording->flats.count;
         first = group_end(m->recording, first))
        fields->groups++;
    const rd_space space =
        rd_space3(m->space.dtype, fields->groups, m->space.dim[1], m->space.dim[2]);
    RD_CHECK(RD_ALLOC(fields->times, fields->groups, err));
    RD_CHECK(rd_array_new(m->queue, &space, "flat field", &fields->beams, err));
    if (!has_beam)
        return rd_array_fill(fields->beams, 1, err);
    if (m->recording->flats.count)
        return beams_from_flats(m, err);
    rd_array *level = NULL;
    rd_status st = open_beam_table(m, &level, err);
    if (st == RD_OK)
        st = add_beam(m, level, 0, 1, err);
    rd_array_free(level);
    return st;
}

static rd_status upload_decoding(const making *m, rd_error *err) {
    const rd_correction *o = m->options;
    const double span = ldexp(1, 8 * (int)rd_dtype_size(m->recording->stored));
    const double decoding[] = {o->signed_counts == RD_COUNTS_OFFSET ? span / 2 : 0,
                               o->signed_counts == RD_COUNTS_WRAPPED ? span : 0,
                               o->valid_range.count ? o->valid_range.values[0] : -INFINITY,
                               o->valid_range.count ? o->valid_range.values[1] : INFINITY,
                               o->count_bias,
                               o->least_transmission > 0 ? o->least_transmission : -INFINITY};
    return rd_table_of_reals(m->queue, m->space.dtype, decoding, RD_COUNT(decoding), "decoding",
                             &m->fields->decoding, err);
}

static rd_status make_fields(const rd_stage *stage, const rd_step_block *block, rd_fields *fields,
                             rd_error *err) {
    const rd_recording *recording = stage->recording;
    const making m = {
        stage->state,
        recording,
        block,
        block->in->queue,
        rd_space3(block->dtype, 1, block->given.count[RD_ROWS], block->given.count[RD_BINS]),
        fields};
    rd_status st = RD_OK;
    rd_array *darks = NULL;
    if (!recording->takes_log && !recording->keeps_transmissions && !recording->darks.count &&
        !m.options->signed_counts && !m.options->valid_range.count && !m.options->air_levels.count)
        return RD_OK;
    RD_TRY(upload_decoding(&m, err));
    if (recording->darks.count)
        RD_TRY(load_fields(&m, RD_DARKS, recording->darks.count, &darks, err));
    RD_TRY(darks ? mean_table(&m, darks, 0, recording->darks.count, NULL, 0, &fields->dark, err)
                 : uniform_table(&m, 0, &fields->dark, err));
    RD_TRY(make_beams(&m, err));
done:
    rd_array_free(darks);
    return st;
}

static void free_fields(void *object) {
    rd_fields *fields = object;
    rd_array_free(fields->dark);
    rd_array_free(fields->beams);
    rd_buffer_release(fields->decoding);
    free(fields->times);
    free(fields);
}

rd_status rd_fields_get(const rd_stage *stage, const rd_step_block *block, const rd_fields **out,
                        rd_error *err) {
    const size_t first_row = block->given.first[RD_ROWS], rows = block->given.count[RD_ROWS];
    rd_fields *fields = block->reusable->object;
    if (!fields || block->given.first[RD_VIEWS] == 0 || fields->first_row != first_row ||
        fields->rows != rows) {
        rd_reusable_clear(block->reusable);
        RD_CHECK(RD_ALLOC(fields, 1, err));
        *block->reusable = (rd_reusable){fields, free_fields};
        RD_CHECK(make_fields(stage, block, fields, err));
        fields->first_row = first_row;
        fields->rows = rows;
    }
    *out = fields;
    return RD_OK;
}
