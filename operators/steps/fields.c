/* The tables that turn counts into transmission, from flats, darks or an open-beam level. */
#include "operators/array/vector.h"
#include "operators/base/ranking.h"
#include "operators/steps/steps.h"

#include <math.h>

static const double BRIGHTEST_QUANTILE = 0.97; /* leaves hot pixels out */
static const double OPEN_BEAM_SPREAD = 0.95;   /* of the brightest: what still counts as air */
static const double MOST_TRANSMISSION = 2;     /* brighter data is taken to be counts */

static rd_space table_space(const rd_pass *pass) {
    return rd_space3(pass->dtype, 1, pass->given.end - pass->given.first,
                     pass->preparation->raw_bins);
}

static rd_status new_table(const rd_pass *pass, rd_array **out, rd_error *err) {
    const rd_space space = table_space(pass);
    return rd_array_new(pass->queue, &space, "flat field", out, err);
}

static rd_status uniform_table(const rd_pass *pass, double level, rd_array **out, rd_error *err) {
    RD_CHECK(new_table(pass, out, err));
    return rd_array_fill(*out, level, err);
}

static size_t frame_count(const rd_array *frames) {
    return rd_space_as_frames(&frames->space).dim[0];
}

static rd_status mean_table(const rd_pass *pass, const rd_array *frames, size_t first, size_t end,
                            double zinger, rd_array **out, rd_error *err) {
    RD_CHECK(new_table(pass, out, err));
    const size_t pixels = rd_space_count(&(*out)->space);
    const rd_call call = rd_stored_call(
        pass, frames->space.dtype,
        (rd_call){.kernel = "mean_frames",
                  .global = {pixels},
                  RD_ARGS(rd_array_arg(frames), RD_U64(first), RD_U64(end - first), RD_U64(pixels),
                          RD_REAL(pass->dtype, zinger), rd_array_arg(*out))});
    return rd_launch(pass->queue, &call, err);
}

/* The level of the brightest bins, given each bin's mean over the views. */
static double open_beam_level(double *means, size_t bins) {
    for (size_t bin = 0; bin < bins; bin++)
        means[bin] = isfinite(means[bin]) ? means[bin] : 0;
    rd_sort(means, bins);
    const size_t top = (size_t)(BRIGHTEST_QUANTILE * (double)(bins - 1));
    size_t first = top;
    while (first > 0 && means[first - 1] >= OPEN_BEAM_SPREAD * means[top])
        first--;
    return means[(first + bins - 1) / 2];
}

static void report_estimate(const rd_pass *pass, size_t row, double level) {
    const rd_detector_window *window = &pass->preparation->window;
    rd_report_warn(pass->report,
                   "there is no flat field, so each row's open-beam level was estimated from its "
                   "brightest bins; give flat fields or open_beam to be exact");
    if (pass->given.first + row == window->first_row + window->rows / 2)
        rd_report_number(pass->report, "open_beam", level);
}

/* Each row has its own level, so that no row depends on the others of its slab. */
static rd_status estimated_flat(const rd_pass *pass, rd_array **out, rd_error *err) {
    const rd_array *data = pass->slab->data;
    const rd_space space = table_space(pass);
    const size_t rows = space.dim[1], bins = space.dim[2];
    rd_status st = RD_OK;
    rd_array *means = NULL;
    rd_buffer *table = NULL;
    double *values = NULL;
    RD_TRY(mean_table(pass, data, 0, frame_count(data), 0, &means, err));
    RD_TRY(rd_read_reals(means, &values, err));
    for (size_t row = 0; row < rows; row++) {
        double level = open_beam_level(values + row * bins, bins);
        if (level > MOST_TRANSMISSION)
            report_estimate(pass, row, level);
        else
            level = 1;
        for (size_t bin = 0; bin < bins; bin++)
            values[row * bins + bin] = level;
    }
    RD_TRY(rd_table_of_reals(pass->queue, pass->dtype, values, rows * bins, "flat field", &table,
                             err));
    RD_TRY(rd_array_over(pass->queue, table, &space, out, err));
done:
    rd_buffer_release(table);
    rd_array_free(means);
    free(values);
    return st;
}

/* *after stays NULL unless flats were taken at both ends of the scan. */
static rd_status mean_flats(const rd_pass *pass, rd_array **before, rd_array **after,
                            rd_error *err) {
    const rd_prepare_options *options = &pass->preparation->options;
    const rd_array *flats = pass->slab->flats;
    if (!flats)
        return isnan(options->open_beam) ? estimated_flat(pass, before, err)
                                         : uniform_table(pass, options->open_beam, before, err);
    const size_t count = frame_count(flats), split = pass->slab->flats_before;
    if (split == 0 || split >= count)
        return mean_table(pass, flats, 0, count, options->zingers, before, err);
    RD_CHECK(mean_table(pass, flats, 0, split, options->zingers, before, err));
    return mean_table(pass, flats, split, count, options->zingers, after, err);
}

static rd_status beam_tables(const rd_pass *pass, rd_fields *fields, rd_error *err) {
    const rd_preparation *p = pass->preparation;
    const size_t pixels = rd_space_count(&fields->dark->space);
    const rd_span rows = rd_span_from(pass->counted, pass->given.first);
    const rd_span bins = {p->window.first_bin, p->window.first_bin + p->window.bins};
    rd_status st = RD_OK;
    rd_array *before = NULL, *after = NULL;
    RD_TRY(mean_flats(pass, &before, &after, err));
    RD_TRY(new_table(pass, &fields->beam, err));
    if (after)
        RD_TRY(new_table(pass, &fields->drift, err));
    const rd_call call =
        rd_stored_call(pass, pass->slab->data->space.dtype,
                       (rd_call){.kernel = "beam_tables",
                                 .global = {pixels},
                                 RD_ARGS(rd_array_arg(fields->dark), rd_array_arg(before),
                                         rd_array_arg(after), RD_U64(pixels), RD_U64(p->raw_bins),
                                         RD_BITS(rows), RD_BITS(bins), rd_array_arg(fields->beam),
                                         rd_array_arg(fields->drift), RD_BUF(pass->tally))});
    RD_TRY(rd_launch(pass->queue, &call, err));
done:
    rd_array_free(before);
    rd_array_free(after);
    return st;
}

rd_status rd_fields_make(const rd_pass *pass, rd_fields *fields, rd_error *err) {
    const rd_preparation *p = pass->preparation;
    const rd_array *darks = pass->slab->darks;
    const bool has_beam = pass->slab->flats || p->takes_log || !isnan(p->options.open_beam);
    if (!has_beam && !darks)
        return RD_OK;
    RD_CHECK(darks ? mean_table(pass, darks, 0, frame_count(darks), 0, &fields->dark, err)
                   : uniform_table(pass, 0, &fields->dark, err));
    return has_beam ? beam_tables(pass, fields, err) : uniform_table(pass, 1, &fields->beam, err);
}

void rd_fields_free(rd_fields *fields) {
    rd_array_free(fields->dark);
    rd_array_free(fields->beam);
    rd_array_free(fields->drift);
}
