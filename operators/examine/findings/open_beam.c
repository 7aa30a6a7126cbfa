/* What the detector reads with no sample, for intensities without flats. A row that sees no air
 * takes it from the others. */
#include "operators/examine/exam.h"

#include <string.h>

/* The brightest strip of the row's mean over the views. It is air if a strip beside it is as
 * bright. */
static double brightest_strip(const rd_sample *mean, size_t row, bool *is_air) {
    const float *line = rd_sample_line(mean, 0, row);
    const size_t strip = RD_MAX(mean->bins / 32, (size_t)1);
    size_t best = 0;
    for (size_t first = 0; first + strip <= mean->bins; first += RD_MAX(strip / 4, (size_t)1))
        best = rd_quantile(line + first, strip, 0.5) > rd_quantile(line + best, strip, 0.5) ? first
                                                                                            : best;
    const size_t beside = best + 2 * strip <= mean->bins &&
                                  (best < strip || line[best + 2 * strip - 1] > line[best - strip])
                              ? best + strip
                              : best - RD_MIN(best, strip);
    const double level = rd_quantile(line + best, strip, 0.5),
                 next = rd_quantile(line + beside, strip, 0.5);
    *is_air = level - next < 0.002 * level + 3 * rd_roughness(line, mean->bins);
    return *is_air ? (level + next) / 2 : level;
}

static rd_status set_levels(rd_exam *exam, const rd_sample *mean, const float *levels,
                            rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    double *all = NULL;
    RD_CHECK(RD_ALLOC(all, scan->raw->rows, err));
    for (size_t row = 0, i = 0; row < scan->raw->rows; row++) {
        const double at = (double)row - (double)scan->recording.window.first_row;
        i += i + 2 < mean->rows && at >= (double)mean->row[i + 1];
        all[row] = (float)rd_line_at(levels, mean->rows,
                                     (double)i + (at - (double)mean->row[i]) /
                                                     (double)(mean->row[i + 1] - mean->row[i]));
    }
    const rd_status st = rd_settings_set_list(&exam->found, "open_beam", all, scan->raw->rows, err);
    free(all);
    return st ? st : rd_exam_set(exam, "log", "true", err);
}

static rd_status choose_levels(rd_exam *exam, const rd_sample *mean, rd_error *err) {
    float levels[RD_MOST_SAMPLE_ROWS] = {0}, filled[RD_MOST_SAMPLE_ROWS] = {0}, best = 0,
          least = INFINITY;
    bool is_air[RD_MOST_SAMPLE_ROWS] = {false};
    for (size_t i = 0; i < mean->rows; i++)
        best = fmaxf(best, levels[i] = (float)brightest_strip(mean, i, is_air + i));
    if (!(best > 0))
        return rd_fail(err, RD_EINVALID, "log",
                       "log=true takes intensities, but the data has no positive level");
    if (best < 2 && rd_dtype_kind(exam->spec->scan->recording.stored) == 'f')
        return rd_exam_set(exam, "open_beam", "1", err);
    for (size_t i = 0; i < mean->rows; i++) {
        size_t distance = SIZE_MAX;
        for (size_t k = 0; k < mean->rows; k++)
            if (((is_air[k] && levels[k] > best / 4) || levels[k] > 0.97 * best) &&
                RD_MAX(i, k) - RD_MIN(i, k) < distance)
                distance = RD_MAX(i, k) - RD_MIN(i, k), filled[i] = levels[k];
        least = fminf(least, filled[i]);
    }
    rd_report_found(exam->report, "open_beam", memchr(is_air, true, mean->rows) ? 0.9 : 0.5,
                    "there are no flats, so the open beam was taken from the brightest bins: %.5g",
                    best);
    return least > 0.99 * best
               ? rd_exam_set_number(exam, "open_beam", rd_quantile(filled, mean->rows, 0.5), err)
               : set_levels(exam, mean, filled, err);
}

static rd_status look(rd_exam *exam, rd_error *err) {
    rd_sample mean = {0};
    if (!rd_exam_is_raw(exam) || exam->spec->scan->recording.flats.count)
        return RD_OK;
    RD_CHECK(rd_exam_glance(exam, err));
    RD_CHECK(rd_sample_mean(&exam->glance.views, &exam->glance.views, &mean, err));
    const rd_status st = choose_levels(exam, &mean, err);
    rd_sample_free(&mean);
    rd_exam_forget(exam, true);
    return st;
}

const rd_finder rd_finder_open_beam = {"open_beam", RD_LOOKS_ALWAYS, look};
