/* A stage that stands beside the central ray. It moves the axis's shadow as a shifted detector
 * would, but the fan is then lopsided about that shadow. */
#include "operators/examine/exam.h"
#include "operators/examine/opposites.h"

static const double CLEARLY_BETTER = 0.85;

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    const rd_geometry *g = scan->geometry;
    const double middle = ((double)scan->raw->bins - 1) / 2, aside = scan->raw->center - middle;
    double shifted = NAN, beside = NAN;
    if (!g->divergent || !rd_settings_get(&exam->found, "center") ||
        !rd_exam_seeks(exam, "center") || exam->scope == RD_EXAMINE_CENTER ||
        fabs(aside) < 0.02 * (double)g->bins)
        return RD_OK;
    RD_CHECK(rd_exam_integrals(exam, err));
    RD_CHECK(rd_opposites_mismatch(g, &exam->integrals, g->center, g->center, &shifted, err));
    /* The search for the centre took the fan to be even, so it may be a little off. */
    double best = 0;
    for (int step = -10; step <= 10; step++) {
        double mismatch = NAN;
        RD_CHECK(rd_opposites_mismatch(g, &exam->integrals, g->center + 0.1 * step,
                                       g->center - aside, &mismatch, err));
        best = mismatch < beside || isnan(beside) ? 0.1 * step : best;
        beside = fmin(beside, mismatch);
        RD_CHECK(rd_opposites_mismatch(g, &exam->integrals, g->center + 0.1 * step,
                                       g->center + 0.1 * step, &mismatch, err));
        shifted = fmin(shifted, mismatch);
    }
    if (!(beside < CLEARLY_BETTER * shifted))
        return RD_OK;
    const double offset =
        (aside + best) * g->detector_spacing * g->source_origin / g->source_detector;
    rd_report_found(exam->report, "axis_offset", rd_confidence(shifted / beside),
                    "the stage stands %.4g beside the central ray; the detector is not shifted",
                    offset);
    RD_CHECK(rd_settings_set_number(&exam->found, "center", middle, err));
    return rd_exam_set_number(exam, "axis_offset", (float)offset, err);
}

const rd_finder rd_finder_stage = {"axis_offset", RD_LOOKS_AT_ORBITS, look};
