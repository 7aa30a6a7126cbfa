/* The sense of rotation. In a fan, a ray's opposite comes early or late, depending on it. */
#include "operators/examine/exam.h"
#include "operators/examine/opposites.h"

#include <string.h>

static const double CLEARLY_BETTER = 0.9;

static rd_status mismatch_of(const rd_geometry *g, const rd_sample *s, double *mismatch,
                             rd_error *err) {
    rd_center center;
    RD_CHECK(rd_sample_center(g, s, SIZE_MAX, &center, err));
    *mismatch = INFINITY;
    return center.found ? rd_opposites_mismatch(g, s, center.center, center.center, mismatch, err)
                        : RD_OK;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_spec *spec = exam->spec;
    const char *angles = rd_settings_get(&spec->stated, "angles");
    const bool is_given =
                   (angles && strpbrk(angles, ",[")) || !rd_spec_is_open(spec, "angle_range"),
               is_guessed = rd_settings_get(&spec->settings, "reverse");
    if (!spec->scan->raw->divergent || !rd_exam_seeks(exam, "reverse") || (is_given && !is_guessed))
        return RD_OK;
    RD_CHECK(rd_exam_integrals(exam, err));
    rd_status st = RD_OK;
    rd_geometry *g = NULL;
    double as_given = NAN, reversed = NAN;
    RD_CHECK(rd_geometry_copy(spec->scan->geometry, &g, err));
    RD_TRY(mismatch_of(g, &exam->integrals, &as_given, err));
    for (size_t i = 0; i < g->views; i++)
        g->angles[i] = -g->angles[i];
    RD_TRY(mismatch_of(g, &exam->integrals, &reversed, err));
    const double ratio = reversed / as_given,
                 confidence = rd_confidence(pow(fmax(ratio, 1 / ratio), 4));
    rd_exam_rate(exam, "reverse", confidence);
    if (ratio < CLEARLY_BETTER) {
        rd_report_found(exam->report, "reverse", confidence,
                        "opposite rays agree only if the sample turned the other way, so the "
                        "angles were negated");
        RD_TRY(rd_exam_set(exam, "reverse", "true", err));
    }
done:
    rd_geometry_free(g);
    return st;
}

const rd_finder rd_finder_sense = {"reverse", RD_LOOKS_AT_ORBITS, look};
