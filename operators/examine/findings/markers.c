/* Counts that measure nothing: saturated flats, and a detector's marks for gaps and dead pixels. */
#include "operators/examine/exam.h"

#include <stdio.h>

static double share_at(const rd_sample *s, float value) {
    size_t count = 0;
    for (size_t i = 0; i < rd_sample_count(s); i++)
        count += s->values[i] == value;
    return (double)count / (double)rd_sample_count(s);
}

/* The level with all bits set, if the frames pile up there; else infinity. */
static double find_ceiling(const rd_counts *c) {
    const rd_sample *s = c->flats.frames ? &c->flats : &c->views;
    double range[2] = {INFINITY, -INFINITY};
    rd_samples_range(s->values, RD_FLOAT32, rd_sample_count(s), range);
    const double top = range[1], power = exp2(round(log2(top))), share = share_at(s, (float)top);
    if (!(top >= 255 && power - top <= fmax(1, power / 4096) && power >= top &&
          (power > top || top > 1e9)))
        return INFINITY;
    const bool stands_apart = rd_quantile(s->values, rd_sample_count(s), 0.75) < top / 4;
    return stands_apart || (c->flats.frames && share > 0.002 && share < 0.6) ? top : INFINITY;
}

/* A mark is in the same pixels in every frame, which noise about 0 is not. */
static bool has_negative_marks(const rd_counts *c) {
    const size_t pixels = rd_sample_count(&c->beam);
    for (size_t i = 0; i < pixels && c->views.frames > 2; i++) {
        size_t same = 0;
        for (size_t view = 0; c->views.values[i] <= -1 && view < c->views.frames; view++)
            same += c->views.values[view * pixels + i] == c->views.values[i];
        if (same == c->views.frames)
            return true;
    }
    return false;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    RD_CHECK(rd_exam_glance(exam, err));
    const double ceiling = find_ceiling(&exam->glance);
    const bool has_marks = has_negative_marks(&exam->glance);
    char range[64];
    if (isfinite(ceiling))
        rd_report_found(exam->report, "saturation", 0.95,
                        "counts of %.0f are saturated, or mark dead pixels, and were filled from "
                        "their neighbours",
                        ceiling);
    if (has_marks)
        rd_report_found(
            exam->report, "markers", 0.95,
            "negative counts mark gaps or dead pixels, and were filled from their neighbours");
    snprintf(range, sizeof range, "%g,%.9g", has_marks ? -0.5 : -1e30,
             fmin(ceiling - fmax(0.5, ceiling / 1e6), 1e30));
    return isfinite(ceiling) || has_marks ? rd_exam_set(exam, "valid_range", range, err) : RD_OK;
}

const rd_finder rd_finder_markers = {"valid_range", RD_LOOKS_TO_REPAIR, look};
