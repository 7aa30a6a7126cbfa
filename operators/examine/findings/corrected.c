/* Transmissions, or line integrals, that were saved beside the raw flats they were made with. */
#include "operators/examine/exam.h"

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_recording *recording = &exam->spec->scan->recording;
    if (!recording->flats.count || rd_dtype_kind(recording->stored) != 'f' ||
        recording->flats.exposures)
        return RD_OK;
    RD_CHECK(rd_exam_glance(exam, err));
    const rd_counts *c = &exam->glance;
    const double top = rd_quantile(c->views.values, rd_sample_count(&c->views), 0.99),
                 beam = rd_quantile(c->beam.values, rd_sample_count(&c->beam), 0.5);
    if (!(top > 0 && top < 10 && beam > 100 * fmax(top, 1)))
        return RD_OK;
    const float *line = rd_sample_line(&c->views, 0, c->views.rows / 2);
    const bool are_integrals =
        fmaxf(line[0], line[c->views.bins - 1]) < rd_mean(line, c->views.bins) / 2;
    rd_report_found(exam->report, "corrected", rd_confidence(beam / top / 10),
                    "the data is already corrected (it reaches %.3g, and the flats %.0f), so the "
                    "flats and darks were not used",
                    top, beam);
    rd_exam_forget(exam, true);
    RD_CHECK(rd_exam_set(exam, "corrected", "true", err));
    return rd_exam_set(exam, "log", are_integrals ? "false" : "true", err);
}

const rd_finder rd_finder_corrected = {"corrected", RD_LOOKS_ALWAYS, look};
