/* A beam that is weaker than it was for the flats, or drifts, so that air is not 0. A strip at the
 * detector's edge is air if the next one is level with it, and nothing in the row is clearer. */
#include "operators/examine/exam.h"

#include <string.h>

enum { FEWEST_BINS = 16, SMOOTHED_VIEWS = 7, STRIPS = 32 };
static const double LEAST_LEVEL = 0.004;

/* `air` marks, for each row, the bins that see no sample. */
static void mark_edge(const rd_sample *s, const rd_sample *mean, size_t row, size_t side,
                      float *steps, bool *air) {
    const size_t strip = RD_MAX(s->bins / STRIPS, (size_t)2), outer = side ? s->bins - strip : 0,
                 inner = side ? outer - strip : strip;
    const float *profile = rd_sample_line(mean, 0, row);
    const double edge = rd_mean(profile + outer, strip),
                 height = rd_quantile(profile, s->bins, 0.95) - edge;
    const double fixed_noise = fmin(rd_roughness(profile + RD_MIN(outer, inner), 2 * strip),
                                    rd_roughness(profile, s->bins)) *
                               sqrt(2 / (double)strip);
    for (size_t view = 0; view < s->frames; view++)
        steps[view] = (float)(rd_mean(rd_sample_line(s, view, row) + inner, strip) -
                              rd_mean(rd_sample_line(s, view, row) + outer, strip));
    const double step = rd_mean(steps, s->frames), noise = rd_roughness(steps, s->frames);
    if (fabs(step) < 0.006 * height + fmin(3 * fixed_noise, 0.01 * height) &&
        rd_quantile(steps, s->frames, 0.9) < 0.02 * height + 3 * noise &&
        rd_quantile(profile, s->bins, 0.05) > edge - 0.05 * height - 3 * fixed_noise)
        memset(air + row * s->bins + outer, true, strip);
}

static rd_status mark_air(rd_exam *exam, bool is_named, float *scratch, bool *air, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    const rd_sample *s = &exam->integrals;
    rd_status st = RD_OK;
    rd_sample mean = {0};
    bool *named = NULL;
    RD_TRY(RD_ALLOC(named, scan->raw->bins, err));
    RD_TRY(rd_ranges_mark("air", is_named ? exam->options.air : NULL, scan->raw->bins, true, named,
                          err));
    RD_TRY(rd_sample_mean(s, s, &mean, err));
    for (size_t row = 0; row < s->rows; row++) {
        memcpy(air + row * s->bins, named + scan->recording.window.first_bin, s->bins);
        for (size_t side = 0; side < 2 && !is_named; side++)
            mark_edge(s, &mean, row, side, scratch, air);
    }
done:
    rd_sample_free(&mean);
    free(named);
    return st;
}

/* Gives the noise of one level. */
static double measure(const rd_sample *s, const bool *air, float *levels) {
    const size_t pixels = s->rows * s->bins;
    double squares = 0, count = 0;
    for (size_t i = 0; i < pixels; i++)
        count += air[i];
    for (size_t view = 0; view < s->frames; view++) {
        const float *values = rd_sample_line(s, view, 0);
        double sum = 0, previous = NAN;
        for (size_t i = 0; i < pixels; i++)
            if (air[i]) {
                sum += values[i];
                squares +=
                    isnan(previous) ? 0 : (values[i] - previous) * (values[i] - previous) / 2;
                previous = values[i];
            }
        levels[view] = (float)(sum / count);
    }
    return sqrt(squares / (double)s->frames) / count;
}

static rd_status level(rd_exam *exam, bool is_named, const bool *air, float *levels,
                       double *taken_off, rd_error *err) {
    rd_sample *s = &exam->integrals;
    const size_t views = s->frames;
    const double noise = measure(s, air, levels), mean = rd_mean(levels, views);
    double spread = 0, drift = 0;
    for (size_t i = 0; i < views; i++) {
        const size_t reach = RD_MIN(RD_MIN(i, views - 1 - i), (size_t)SMOOTHED_VIEWS);
        taken_off[i] = rd_mean(levels + i - reach, 2 * reach + 1);
        spread += (levels[i] - mean) * (levels[i] - mean) / (double)views;
        drift += (taken_off[i] - mean) * (taken_off[i] - mean) / (double)views;
    }
    const double limit = LEAST_LEVEL + 3 * noise, size = sqrt(mean * mean + spread);
    if (!is_named && !(size > limit))
        return RD_OK;
    const bool flickers = is_named || rd_roughness(levels, views) > 2 * noise || noise < 1e-4;
    for (size_t i = 0; i < views; i++) {
        taken_off[i] = flickers ? levels[i] : drift > noise * noise / 4 ? taken_off[i] : mean;
        for (size_t k = 0; k < s->rows * s->bins; k++)
            rd_sample_line(s, i, 0)[k] -= (float)taken_off[i];
    }
    if (!is_named)
        rd_report_found(exam->report, "air", rd_confidence(size / limit),
                        "the beam's level differs from the flats', or drifts: air was at %.3g to "
                        "%.3g, and each view was levelled to 0",
                        rd_quantile(levels, views, 0.01), rd_quantile(levels, views, 0.99));
    return rd_exam_set_list(exam, "air_levels", &exam->spec->scan->recording.views, taken_off, 1,
                            err);
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    const char *wish = exam->options.air;
    const bool is_named = wish && !rd_exam_is_asked(exam, "air");
    if (rd_settings_says(&exam->asked->settings, "air", "none") ||
        (!wish && (!rd_exam_is_raw(exam) || exam->scope == RD_EXAMINE_ASKED ||
                   scan->data.layout.items > 1)) ||
        (!is_named && scan->geometry->bins < FEWEST_BINS))
        return RD_OK;
    RD_CHECK(rd_exam_integrals(exam, err));
    const size_t views = exam->integrals.frames,
                 pixels = exam->integrals.rows * exam->integrals.bins;
    rd_status st = RD_OK;
    float *levels = NULL;
    double *taken_off = NULL;
    bool *air = NULL;
    RD_TRY(RD_ALLOC(levels, views, err));
    RD_TRY(RD_ALLOC(taken_off, views, err));
    RD_TRY(RD_ALLOC(air, pixels, err));
    RD_TRY(mark_air(exam, is_named, levels, air, err));
    if (memchr(air, true, pixels))
        RD_TRY(level(exam, is_named, air, levels, taken_off, err));
    else if (is_named)
        RD_TRY(rd_fail(err, RD_EINVALID, "air", "none of the bins that air names is in use"));
done:
    free(levels);
    free(taken_off);
    free(air);
    return st;
}

const rd_finder rd_finder_air = {"air_levels", RD_LOOKS_ALWAYS, look};
