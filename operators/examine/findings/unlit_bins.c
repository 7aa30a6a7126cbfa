/* Bins at the detector's sides that slits leave in the dark. */
#include "operators/examine/exam.h"

enum { NARROWEST = 3 };
static const double LIT = 0.03; /* of the beam */

static rd_status look(rd_exam *exam, rd_error *err) {
    if (!exam->spec->scan->recording.flats.count)
        return RD_OK;
    RD_CHECK(rd_exam_glance(exam, err));
    const rd_sample *beam = &exam->glance.beam;
    const float *line = rd_sample_line(beam, 0, beam->rows / 2);
    const double least = LIT * rd_quantile(line, beam->bins, 0.9);
    size_t left = 0, right = 0;
    while (left < beam->bins && line[left] < least)
        left++;
    while (right < beam->bins && line[beam->bins - 1 - right] < least)
        right++;
    if (RD_MAX(left, right) < NARROWEST || !(least > 0))
        return RD_OK;
    rd_report_found(exam->report, "unlit_bins", 0.95,
                    "the first %zu and the last %zu bins get no beam, and measure nothing", left,
                    right);
    return rd_exam_set_number(exam, "least_beam", (float)least, err);
}

const rd_finder rd_finder_unlit_bins = {"least_beam", RD_LOOKS_TO_REPAIR, look};
