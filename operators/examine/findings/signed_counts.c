/* Unsigned counts that were stored in signed words. */
#include "operators/examine/exam.h"

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_dtype stored = exam->spec->scan->recording.stored;
    if (!rd_exam_is_raw(exam) || rd_dtype_kind(stored) != 'i' || rd_dtype_size(stored) > 2)
        return RD_OK;
    RD_CHECK(rd_exam_glance(exam, err));
    const rd_counts *c = &exam->glance;
    const double span = ldexp(1, 8 * (int)rd_dtype_size(stored));
    size_t count = 0, negative = 0, jumps = 0;
    for (const rd_sample *s = &c->views; s; s = s == &c->views ? &c->flats : NULL)
        for (size_t i = 1; i < rd_sample_count(s); i++, count++) {
            negative += s->values[i] < -span / 64;
            jumps += i % s->bins && fabsf(s->values[i] - s->values[i - 1]) > 0.9 * span;
        }
    if (negative < count / 50 || negative == 0)
        return RD_OK;
    const bool wrapped = c->darks.frames
                             ? rd_mean(c->dark.values, rd_sample_count(&c->dark)) > -span / 4
                             : jumps > c->views.frames;
    rd_report_found(exam->report, "signed_counts", 0.95,
                    "the counts lie in signed words, %s %.0f, and were read as unsigned",
                    wrapped ? "wrapped from" : "less", span / 2);
    rd_exam_forget(exam, true);
    return rd_exam_set(exam, "signed_counts", wrapped ? "wrapped" : "offset", err);
}

const rd_finder rd_finder_signed_counts = {"signed_counts", RD_LOOKS_ALWAYS, look};
