/* Where the axis meets the detector, and how far it leans within the detector's plane. */
#include "operators/base/fit.h"
#include "operators/examine/exam.h"
#include "operators/examine/opposites.h"
#include "operators/text/json.h"

enum { FEWEST_ROWS = 3, LEAST_SPAN = 8, MOST_ROUNDS = 3 };
static const double DOUBTFUL = 0.6, PROOF = 0.8;
/* In bins: what line integrals may be off unremarked, and what a roll must move the outer rows by.
 */
static const double TOLERATED = 0.75, LEAST_LEAN = 0.15;

typedef struct {
    double center, slope,
        slope_error; /* at the row that the detector turns about; bins for each row */
} axis_line;

/* Rows that lie far from the line count for less in each round. */
static bool fit_line(const double *rows, const rd_center *centers, size_t count, axis_line *line) {
    double terms[2] = {0, 0};
    for (int round = 0; round < 8; round++) {
        rd_fit fit = {.terms = 2};
        for (size_t i = 0; i < count; i++) {
            const double error = hypot(centers[i].error, 0.03),
                         miss = round ? centers[i].center - terms[0] - terms[1] * rows[i] : 0;
            rd_fit_add(&fit, (const double[]){1, rows[i]}, centers[i].center,
                       1 / (error * error + miss * miss));
        }
        if (count < FEWEST_ROWS || !rd_fit_solve(&fit, terms))
            return false;
        *line = (axis_line){
            terms[0], terms[1],
            1 / sqrt(fit.normal[1][1] - fit.normal[0][1] * fit.normal[0][1] / fit.normal[0][0])};
    }
    return true;
}

typedef struct {
    const rd_exam *exam;
    rd_center centers[RD_MOST_SAMPLE_ROWS];
} row_search;

static rd_status search_row(void *context, size_t row, rd_error *err) {
    row_search *search = context;
    return rd_sample_center(search->exam->spec->scan->geometry, &search->exam->integrals, row,
                            &search->centers[row], err);
}

static rd_status measure_lean(rd_exam *exam, axis_line *line, bool *leans, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    const rd_sample *s = &exam->integrals;
    const double pivot =
        (scan->raw->planar ? ((double)scan->raw->rows - 1) / 2 : scan->raw->center_row) -
        (double)scan->recording.window.first_row;
    const size_t span = s->row[s->rows - 1] - s->row[0];
    row_search search = {.exam = exam};
    double rows[RD_MOST_SAMPLE_ROWS];
    size_t count = 0;
    *leans = false;
    if (s->rows < FEWEST_ROWS || span < LEAST_SPAN)
        return RD_OK;
    RD_CHECK(rd_spread(s->rows, 64 * rd_sample_count(s), search_row, &search, err));
    cJSON *evidence = cJSON_CreateArray();
    for (size_t i = 0; i < s->rows; i++)
        if (search.centers[i].found) {
            rows[count] = (double)s->row[i] - pivot;
            search.centers[count++] = search.centers[i];
            cJSON_AddItemToArray(
                evidence, cJSON_CreateDoubleArray(
                              (const double[]){(double)s->row[i], search.centers[i].center}, 2));
        }
    if (rd_settings_get(&exam->found, "detector_tilt"))
        cJSON_Delete(evidence);
    else
        RD_CHECK(rd_json_set(rd_json_section(exam->document, "evidence"), "center_by_row", evidence,
                             err));
    if (!fit_line(rows, search.centers, count, line))
        return RD_OK;
    *leans = fabs(line->slope) > 3 * line->slope_error &&
             fabs(line->slope) * (double)span / 2 >
                 (rd_settings_get(&exam->found, "detector_tilt") ? 0.02 : LEAST_LEAN);
    rd_exam_rate(exam, "detector_tilt", rd_confidence(0.1 * M_PI / 180 / line->slope_error));
    return RD_OK;
}

static rd_status find_roll(rd_exam *exam, rd_error *err) {
    bool leans = true;
    for (int round = 0; round < MOST_ROUNDS && leans; round++) {
        const rd_scan *scan = exam->spec->scan;
        axis_line line;
        RD_CHECK(rd_exam_integrals(exam, err));
        RD_CHECK(measure_lean(exam, &line, &leans, err));
        if (!leans)
            break;
        const double degrees =
            (scan->raw->detector_tilt[0] +
             atan(line.slope * scan->raw->detector_spacing / scan->raw->row_spacing)) *
            180 / M_PI;
        if (rd_spec_is_open(exam->spec, "center"))
            RD_CHECK(rd_settings_set_number(&exam->found, "center",
                                            line.center + (double)scan->recording.window.first_bin,
                                            err));
        RD_CHECK(rd_exam_set_number(exam, "detector_tilt", rint(1e3 * degrees) / 1e3, err));
        rd_exam_forget(exam, false);
    }
    if (rd_settings_get(&exam->found, "detector_tilt"))
        rd_report_found(
            exam->report, "detector_tilt", 0.9,
            "the axis leans in the detector's plane, and a roll of %s degrees was corrected",
            rd_settings_get(&exam->found, "detector_tilt"));
    return RD_OK;
}

/* A quick test for line integrals: their centre of mass circles the detector's middle. */
static bool circles_the_middle(const rd_exam *exam) {
    const rd_sample *s = &exam->glance.views;
    const rd_geometry *g = exam->spec->scan->geometry;
    rd_fit fit = {.terms = 3};
    double terms[3];
    for (size_t i = 0; i < s->frames; i++) {
        const double angle = g->angles[rd_spread_index(i, s->frames, g->views)];
        double mass = 0, moment = 0;
        for (size_t row = 0; row < s->rows; row++)
            for (size_t bin = 0; bin < s->bins; bin++) {
                mass += rd_sample_line(s, i, row)[bin];
                moment += rd_sample_line(s, i, row)[bin] * (double)bin;
            }
        rd_fit_add(&fit, (const double[]){1, cos(angle), sin(angle)}, moment / mass - g->center, 1);
    }
    return rd_fit_solve(&fit, terms) && fabs(terms[0]) < TOLERATED / 2;
}

static rd_status note_search(rd_exam *exam, const rd_center *found, rd_error *err) {
    cJSON *evidence = rd_json_section(rd_json_section(exam->document, "evidence"), "center");
    RD_CHECK(rd_json_set(evidence, found->found ? "method" : "reason",
                         cJSON_CreateString(found->method), err));
    rd_exam_rate(exam, "center", found->confidence);
    if (found->found)
        rd_report_number(exam->report, "center_confidence", found->confidence);
    return found->found ? rd_json_set(evidence, "value", cJSON_CreateNumber(found->center), err)
                        : RD_OK;
}

/* A narrow overlap correlates weakly. It is no cause for doubt if only noise tells its rays apart.
 */
static rd_status confirm(const rd_exam *exam, rd_center *found, rd_error *err) {
    const rd_sample *s = &exam->integrals;
    double mismatch = NAN;
    if (!found->found || found->confidence >= DOUBTFUL || found->error > 0.1)
        return RD_OK;
    RD_CHECK(rd_opposites_mismatch(exam->spec->scan->geometry, s, found->center, found->center,
                                   &mismatch, err));
    const size_t reach = (size_t)fmax(fmin(found->center, (double)s->bins - 1 - found->center), 2);
    double variance = 0;
    for (size_t i = 0; i < s->rows && found->center > 2 && found->center + 3 < (double)s->bins; i++)
        variance +=
            pow(rd_roughness(rd_sample_line(s, s->frames / 2, i) + (size_t)found->center - reach,
                             2 * reach),
                2) /
            (double)s->rows;
    if (mismatch < 3 * variance)
        found->confidence = DOUBTFUL;
    return RD_OK;
}

static rd_status find_center(rd_exam *exam, rd_error *err) {
    const bool seeks = rd_exam_seeks(exam, "center");
    rd_center found;
    RD_CHECK(rd_exam_integrals(exam, err));
    const rd_scan *scan = exam->spec->scan;
    const double assumed = scan->raw->center;
    RD_CHECK(rd_sample_center(scan->geometry, &exam->integrals, SIZE_MAX, &found, err));
    RD_CHECK(confirm(exam, &found, err));
    found.center = rint(1e3 * (found.center + (double)scan->recording.window.first_bin)) / 1e3;
    if (!seeks && !(found.found && found.confidence > PROOF &&
                    fabs(found.center - assumed) > TOLERATED + 3 * found.error))
        return RD_OK;
    RD_CHECK(note_search(exam, &found, err));
    const bool has_guess = rd_settings_get(&exam->spec->settings, "center") &&
                           !rd_settings_says(&exam->spec->settings, "center", "auto");
    if (!found.found && !has_guess && exam->scope != RD_EXAMINE_CENTER)
        return rd_fail(err, RD_EINVALID, "center",
                       "the rotation centre was not found, as %s; give center, or center=middle. "
                       "centers=A:B shows a slice for each",
                       found.method);
    if (!found.found && has_guess)
        rd_report_warn(
            exam->report,
            "the data does not confirm the rotation centre of %g, as %s; check it with centers=A:B",
            assumed, found.method);
    if (found.found && found.confidence < DOUBTFUL)
        rd_report_warn(
            exam->report,
            "the rotation centre of %g is doubtful (confidence %.2f); check it with centers=A:B",
            found.center, found.confidence);
    if (!seeks)
        rd_report_found(
            exam->report, "center", found.confidence,
            "the axis is at bin %g, not in the detector's middle; center=middle turns this off",
            found.center);
    return found.found ? rd_exam_set_number(exam, "center", found.center, err) : RD_OK;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_geometry *g = exam->spec->scan->raw;
    const bool is_orbit = g->angles && g->pitch == 0;
    const bool is_aligned = rd_settings_get(&exam->found, "shifts");
    if (is_orbit && g->is_unrolled && rd_spec_is_open(exam->spec, "detector_tilt") &&
        (rd_exam_seeks(exam, "detector_tilt") || is_aligned) && exam->scope != RD_EXAMINE_CENTER)
        RD_CHECK(find_roll(exam, err));
    if (is_aligned || !rd_spec_is_open(exam->spec, "center") ||
        rd_settings_get(&exam->asked->stated, "centers") ||
        (!is_orbit && !rd_exam_is_asked(exam, "center") && exam->scope != RD_EXAMINE_CENTER))
        return RD_OK;
    if (!rd_exam_seeks(exam, "center")) {
        if (exam->scope == RD_EXAMINE_ASKED)
            return RD_OK;
        RD_CHECK(rd_exam_glance(exam, err));
        if (circles_the_middle(exam))
            return RD_OK;
    }
    return find_center(exam, err);
}

const rd_finder rd_finder_axis = {NULL, RD_LOOKS_ALWAYS, look};
