/* Axes in another order. A slice has the same mass in every view, which tells the axes apart. */
#include "operators/examine/exam.h"
#include "operators/text/json.h"

enum { FEWEST = 16, MOST_LINES = 256 };

/* How much the sums along one axis vary along a second, over their mean; the third is averaged. */
static double variation(const rd_sample *s, int summed, int along) {
    const int other = 3 - summed - along;
    const size_t dim[3] = {s->frames, s->rows, s->bins}, step[3] = {s->rows * s->bins, s->bins, 1},
                 stride = rd_ceil_div(dim[other], 32);
    double variance = 0, level = 0;
    for (size_t k = 0; k < dim[other]; k += stride) {
        double mean = 0, square = 0;
        for (size_t j = 0; j < dim[along]; j++) {
            double sum = 0;
            for (size_t i = 0; i < dim[summed]; i++)
                sum += s->values[k * step[other] + j * step[along] + i * step[summed]];
            mean += sum / (double)dim[along];
            square += sum * sum / (double)dim[along];
        }
        variance += square - mean * mean;
        level += mean * mean;
    }
    return sqrt(fmax(variance, 0) / level);
}

static rd_status rearrange(rd_exam *exam, const char *name, const char *value, const char *reason,
                           double ratio, rd_error *err) {
    rd_report_found(exam->report, "layout", rd_confidence(ratio / 4),
                    "%s, so it was read with %s=%s", reason, name, value);
    rd_exam_forget(exam, true);
    return rd_exam_set(exam, name, value, err);
}

static rd_status look_at_sinogram(rd_exam *exam, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    rd_sample lines = {0};
    const rd_status st =
        rd_sample_read(scan, &scan->data, &exam->glance.views, MOST_LINES, &lines, err);
    const double top = rd_exam_is_raw(exam) ? exam->glance.beam.values[0] : 0;
    for (size_t i = 0; st == RD_OK && top > 0 && i < rd_sample_count(&lines); i++)
        lines.values[i] = (float)-log(fmax(lines.values[i] / top, 1e-3));
    const double across = st ? INFINITY : variation(&lines, RD_VIEWS, RD_BINS);
    rd_sample_free(&lines);
    return across < 0.06
               ? rearrange(exam, "transpose", "true",
                           "each column of the sinogram has the same mass, and its rows do not",
                           0.2 / across, err)
               : st;
}

/* The beam's level is no part of the sample. */
static void level_views(rd_sample *shadows) {
    const size_t pixels = shadows->rows * shadows->bins;
    const double all = rd_mean(shadows->values, rd_sample_count(shadows));
    for (float *view = shadows->values; view < shadows->values + rd_sample_count(shadows);
         view += pixels) {
        const float excess = (float)(rd_mean(view, pixels) - all);
        for (size_t i = 0; i < pixels; i++)
            view[i] -= excess;
    }
}

static rd_status compare_axes(rd_exam *exam, rd_sample *shadows, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    const bool has_angles = rd_settings_get(&exam->spec->stated, "angles") || !scan->raw->angles ||
                            scan->raw->views < scan->recorded->views;
    double by_view = variation(shadows, RD_BINS, RD_VIEWS);
    if (!(by_view > 0.02))
        return RD_OK;
    if (scan->data.layout.space.rank < 3)
        return by_view > 0.2 && !scan->recording.flats.count &&
                       (!has_angles || scan->raw->views == scan->raw->bins) &&
                       scan->raw->views >= FEWEST
                   ? look_at_sinogram(exam, err)
                   : RD_OK;
    if (shadows->rows < FEWEST)
        return RD_OK;
    const double by_row = variation(shadows, RD_BINS, RD_ROWS);
    if (by_view > 0.1 && by_row < 0.02 && !has_angles && !scan->recording.flats.count &&
        variation(shadows, RD_VIEWS, RD_ROWS) > 5 * by_row && !rd_exam_is_raw(exam))
        return rearrange(exam, "layout", "sinograms",
                         "the mass stays the same along the second axis, and not along the first",
                         by_view / by_row, err);
    level_views(shadows);
    by_view = variation(shadows, RD_BINS, RD_VIEWS);
    const double sideways = variation(shadows, RD_ROWS, RD_VIEWS);
    if (by_view > 0.02 && sideways < by_view / 4 && scan->raw->angles && scan->raw->pitch == 0 &&
        rd_spec_is_open(exam->spec, "center") && rd_exam_is_raw(exam))
        return rearrange(exam, "transpose", "true", "the sample turns about a horizontal axis",
                         by_view / sideways, err);
    return RD_OK;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    const rd_detector_window *window = &scan->recording.window;
    rd_sample shadows = {0};
    if (exam->scope == RD_EXAMINE_ASKED || scan->options.layout != RD_UNSET ||
        scan->options.transpose != RD_UNSET || window->bins < FEWEST ||
        window->bins < scan->raw->bins || window->rows < scan->raw->rows ||
        rd_settings_says(&exam->spec->settings, "align", "shifts") ||
        *rd_json_text(rd_inputs_get(exam->spec->order.inputs, "data")->metadata, "content"))
        return RD_OK;
    RD_CHECK(rd_exam_shadows(exam, &shadows, err));
    const rd_status st = compare_axes(exam, &shadows, err);
    rd_sample_free(&shadows);
    return st;
}

const rd_finder rd_finder_layout = {"transpose", RD_LOOKS_ALWAYS, look};
