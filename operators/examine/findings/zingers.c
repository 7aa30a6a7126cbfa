/* Stray photons that light single samples. Only one that outshines the open beam is proof. */
#include "operators/examine/exam.h"

enum { FEWEST = 2, MOST_SAMPLES = 1 << 20 };
static const double LEAST_EXCESS = 0.25, NOISE_STEPS = 8;

static size_t count_spots(const rd_counts *c, const rd_sample *s, double excess,
                          double least_beam) {
    const size_t pixels = rd_sample_count(&c->beam),
                 stride = rd_ceil_div(rd_sample_count(s), MOST_SAMPLES);
    size_t spots = 0;
    for (size_t frame = 0; s->frames > 1 && frame < s->frames; frame += stride) {
        const float *at = rd_sample_line(s, frame, 0),
                    *before = rd_sample_line(s, frame ? frame - 1 : 1, 0),
                    *after = rd_sample_line(s, frame + 1 < s->frames ? frame + 1 : frame - 1, 0);
        for (size_t i = 1; i + 1 < pixels; i++) {
            const float beam = c->beam.values[i], limit = at[i] - (float)excess * beam;
            spots += limit > c->dark.values[i] + beam && beam > least_beam &&
                     limit > fmaxf(fmaxf(before[i], after[i]), fmaxf(at[i - 1], at[i + 1]));
        }
    }
    return spots;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    RD_CHECK(rd_exam_rows(exam, err));
    const rd_counts *c = &exam->rows;
    const double beam = rd_quantile(c->beam.values, rd_sample_count(&c->beam), 0.5);
    const rd_sample *lit = c->flats.frames ? &c->flats : &c->views;
    const double excess =
        fmax(LEAST_EXCESS, NOISE_STEPS * rd_roughness(lit->values, rd_sample_count(lit)) / beam);
    if (!(beam > 0) || excess > 2)
        return RD_OK;
    const size_t spots =
        count_spots(c, &c->views, excess, beam / 2) + count_spots(c, &c->flats, excess, beam / 2);
    if (spots < FEWEST)
        return RD_OK;
    rd_report_found(exam->report, "zingers", rd_confidence((double)spots / FEWEST),
                    "zingers light single samples, and were replaced from their neighbours");
    return rd_exam_set_number(exam, "zingers", round(100 * excess) / 100, err);
}

const rd_finder rd_finder_zingers = {"zingers", RD_LOOKS_TO_REPAIR, look};
