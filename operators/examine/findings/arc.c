/* The arc of a scan whose angles nobody gave: a half or a full turn, with or without its end view.
 */
#include "operators/base/fit.h"
#include "operators/examine/exam.h"
#include "operators/examine/opposites.h"

#include <string.h>

enum { FEWEST_VIEWS = 16, COMPARED = 16 };

static double mean_difference(const rd_sample *s, size_t apart) {
    double sum = 0;
    for (size_t i = 0; i < COMPARED; i++)
        sum += rd_view_difference(s, i * (s->frames - apart) / COMPARED,
                                  i * (s->frames - apart) / COMPARED + apart);
    return sum / COMPARED;
}

/* How many steps lie between the last view and the first, mirrored about `center` unless that is
 * NaN. It is NaN when too little moves to tell. */
static double closing_gap(const rd_sample *s, double center) {
    rd_fit fit = {.terms = isnan(center) ? 1 : 2};
    const size_t back = RD_MAX(s->frames / 120, (size_t)2), last = s->frames - 1;
    for (size_t row = 0; row < s->rows; row++)
        for (size_t bin = 1; bin + 1 < s->bins; bin++) {
            const double at = isnan(center) ? (double)bin : 2 * center - (double)bin;
            const float *end = rd_sample_line(s, last, row);
            const double motion = (rd_line_at(rd_sample_line(s, back, row), s->bins, at) -
                                   rd_sample_line(s, last - back, row)[bin]) /
                                  (double)(2 * back);
            if (at >= 0 && at <= (double)s->bins - 1)
                rd_fit_add(&fit, (const double[]){motion, end[bin + 1] - end[bin - 1]},
                           rd_line_at(rd_sample_line(s, 0, row), s->bins, at) - end[bin], 1);
        }
    double terms[2];
    const bool is_clear = rd_fit_solve(&fit, terms) &&
                          rd_fit_misfit(&fit, terms) < 0.01 * fit.normal[0][0] &&
                          mean_difference(s, 2 * back) > 3 * mean_difference(s, 1);
    return is_clear ? terms[0] : NAN;
}

static rd_status opposites_agree(rd_exam *exam, double far, bool *agree, rd_error *err) {
    const rd_sample *s = &exam->integrals;
    rd_geometry *turn = NULL;
    rd_center center;
    double mismatch = NAN;
    RD_CHECK(rd_geometry_copy(exam->spec->scan->geometry, &turn, err));
    for (size_t i = 0; i < turn->views; i++)
        turn->angles[i] *= 2;
    rd_status st = rd_sample_center(turn, s, SIZE_MAX, &center, err);
    if (st == RD_OK && center.found)
        st = rd_opposites_mismatch(turn, s, center.center, center.center, &mismatch, err);
    rd_geometry_free(turn);
    /* Half the views apart, a sample of fourfold symmetry looks the same in a half turn too. */
    const double noise = 2 * pow(rd_roughness(s->values, rd_sample_count(s)), 2);
    *agree = mismatch - noise < 0.1 * (far - noise) &&
             mean_difference(s, s->frames / 2) - noise >
                 4 * fmax(mismatch - noise, 0.02 * (far - noise));
    return st;
}

/* The mean square by which the last view misses the first, mirrored about `center`. */
static double mirror_misfit(const rd_sample *s, double center) {
    double sum = 0, count = 0;
    for (size_t row = 0; row < s->rows; row++)
        for (size_t bin = 0; bin < s->bins; bin++)
            if (2 * center >= (double)bin && 2 * center - (double)bin <= (double)s->bins - 1) {
                sum +=
                    pow(rd_line_at(rd_sample_line(s, 0, row), s->bins, 2 * center - (double)bin) -
                            rd_sample_line(s, s->frames - 1, row)[bin],
                        2);
                count++;
            }
    return sum / count;
}

static rd_status set_arc(rd_exam *exam, double degrees, bool has_end_view, rd_error *err) {
    const double views = (double)exam->spec->scan->recorded->views;
    rd_report_found(exam->report, "angle_range", 0.9,
                    "no angles were given, and the views cover %s of %.0f degrees%s",
                    degrees > 180 ? "a full turn" : "a half turn", degrees,
                    has_end_view ? ", with both ends" : "");
    return rd_exam_set_number(exam, "angle_range",
                              has_end_view ? degrees * views / (views - 1) : degrees, err);
}

static rd_status judge(rd_exam *exam, rd_error *err) {
    const rd_geometry *g = exam->spec->scan->geometry;
    const rd_sample *s = &exam->integrals;
    const double near = mean_difference(s, 1),
                 far = fmax(mean_difference(s, s->frames / 4), mean_difference(s, s->frames / 8)),
                 ends = rd_view_difference(s, 0, s->frames - 1);
    const bool seeks = rd_exam_seeks(exam, "angle_range");
    bool is_full = g->divergent;
    if (!(far > 1.5 * near))
        return RD_OK;
    rd_exam_rate(exam, "angle_range", rd_confidence(far / near / 1.5));
    if (g->divergent && seeks && ends > 16 * near && ends > far / 2 &&
        exam->scope == RD_EXAMINE_ALL)
        return rd_fail(err, RD_EINVALID, "angle_range",
                       "the last view does not lead on to the first, so the scan is no full turn; "
                       "give angle_range or angles");
    if (!g->divergent && ends < 3 * near + 0.05 * far)
        RD_CHECK(opposites_agree(exam, far, &is_full, err));
    rd_center center = {.center = NAN};
    if (!is_full && seeks)
        RD_CHECK(rd_sample_center(g, s, SIZE_MAX, &center, err));
    const double rings = 10 * pow(rd_roughness(s->values, rd_sample_count(s)), 2);
    if (center.found && exam->scope == RD_EXAMINE_ALL && rd_spec_is_open(exam->spec, "center") &&
        mirror_misfit(s, center.center) > fmax(16 * near + rings, 0.05 * far))
        return rd_fail(err, RD_EINVALID, "angle_range",
                       "the last view is neither like the first nor its mirror image, so the scan "
                       "is incomplete, or covers another arc than a half or a full turn; give "
                       "angle_range or angles");
    const bool has_end_view = (is_full || (center.found && s->frames % 2)) &&
                              fabs(closing_gap(s, center.center)) < 0.3 && (seeks || !g->divergent);
    return has_end_view || is_full != g->divergent
               ? set_arc(exam, is_full ? 360 : 180, has_end_view, err)
               : RD_OK;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    const char *angles = rd_settings_get(&exam->spec->settings, "angles");
    const rd_frame_choice *views = &scan->recording.views;
    if ((angles && strpbrk(angles, ",[")) || views->count < FEWEST_VIEWS ||
        views->count < views->recorded * 9 / 10 || views->picks[0] > 0 ||
        views->picks[views->count - 1] + 1 < views->recorded ||
        rd_settings_get(&exam->asked->stated, "time_series") ||
        rd_settings_says(&exam->spec->settings, "angle_unit", "rad") ||
        rd_settings_says(&exam->spec->settings, "align", "shifts"))
        return RD_OK;
    if (!rd_exam_seeks(exam, "angle_range")) {
        if (exam->scope == RD_EXAMINE_ASKED || scan->raw->divergent)
            return RD_OK;
        RD_CHECK(rd_exam_glance(exam, err));
        const rd_sample *glance = &exam->glance.views;
        if (!(rd_view_difference(glance, 0, glance->frames - 1) <
              0.25 * rd_view_difference(glance, 0, 2)))
            return RD_OK;
    }
    RD_CHECK(rd_exam_integrals(exam, err));
    return judge(exam, err);
}

const rd_finder rd_finder_arc = {"angle_range", RD_LOOKS_AT_ORBITS, look};
