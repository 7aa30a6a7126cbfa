/* Few photons: the logarithm of a small count is too large on average, and that of none has no
 * value. */
#include "operators/examine/exam.h"

/* In the air. Above this, the bias is under 1 % in any ray that is worth measuring. */
enum { FEW_PHOTONS = 500 };
/* A ray is starved up to this many times the least signal, so that noise does not break a run. */
enum { CLEAR_OF_NOISE = 4 };

/* The variance between one frame and the next, in which the fixed pattern cancels. */
static double frame_variance(const rd_sample *s) {
    enum { USED = 2048 };
    const size_t pixels = s->rows * s->bins, pairs = s->frames > 1 ? (s->frames - 1) * pixels : 0,
                 count = RD_MIN(pairs, (size_t)USED);
    float squares[USED] = {0};
    for (size_t i = 0; i < count; i++) {
        const float *at = s->values + i * pairs / count;
        squares[i] = (at[pixels] - at[0]) * (at[pixels] - at[0]) / 2;
    }
    /* Leaving out the largest hundredth takes 8 % off a normal distribution's variance. */
    const double limit = rd_quantile(squares, count, 0.99);
    for (size_t i = 0; i < count; i++)
        squares[i] = squares[i] > limit ? NAN : squares[i];
    return rd_mean(squares, count) / 0.925;
}

/* Runs of samples at the floor, in pixels that work. */
static size_t count_starved(const rd_counts *c, double floor_counts, double beam) {
    const size_t pixels = rd_sample_count(&c->beam);
    size_t starved = 0, run = 0;
    for (size_t i = 0; i < rd_sample_count(&c->views); i++) {
        const float signal = c->views.values[i] - c->dark.values[i % pixels];
        run = signal <= floor_counts && c->beam.values[i % pixels] > beam / 4 ? run + 1 : 0;
        starved += run >= 3 && run < c->beam.bins / 2 ? 1 : 0;
        starved -= run == c->beam.bins / 2 && run > 3 ? run - 3 : 0; /* a blank view */
    }
    return starved;
}

/* A dead pixel is dark in every view. */
static bool moves(const rd_counts *c, double floor_counts) {
    const size_t pixels = rd_sample_count(&c->beam);
    for (size_t i = 0; i < pixels; i++)
        if (c->views.values[i] - c->dark.values[i] <= floor_counts &&
            c->views.values[c->views.frames / 3 * pixels + i] - c->dark.values[i] >
                4 * floor_counts)
            return true;
    return false;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    RD_CHECK(rd_exam_glance(exam, err));
    const rd_counts *c = &exam->glance;
    const double beam = rd_quantile(c->beam.values, rd_sample_count(&c->beam), 0.5),
                 dark_variance = frame_variance(&c->darks);
    const double variance =
        fmin(frame_variance(&c->flats),
             pow(rd_roughness(c->flats.values, rd_sample_count(&c->flats)) * 1.2, 2));
    const double photon = fmax(variance - dark_variance, 0) / beam;
    const bool is_low = beam < FEW_PHOTONS * photon && isfinite(photon);
    if (is_low && rd_spec_is_open(exam->spec, "count_bias"))
        RD_CHECK(rd_exam_set_number(exam, "count_bias", (float)(photon / 2), err));
    const double step =
        rd_dtype_kind(exam->spec->scan->recording.stored) == 'f' ? 1e-5 * beam : 0.5;
    const double floor_counts = fmax(fmax(sqrt(dark_variance), photon / 2), step);
    if (!(beam > 2 * floor_counts) || !rd_spec_is_open(exam->spec, "least_transmission") ||
        count_starved(c, floor_counts, beam) == 0 || (!c->flats.frames && !moves(c, floor_counts)))
        return RD_OK;
    if (!is_low)
        rd_report_found(exam->report, "starved_rays", 0.9,
                        "some rays are starved: no signal passes the densest parts, whose values "
                        "are lower bounds");
    return rd_exam_set_number(exam, "least_transmission",
                              (float)((is_low ? 1 : CLEAR_OF_NOISE) * floor_counts / beam), err);
}

const rd_finder rd_finder_dose = {NULL, RD_LOOKS_TO_REPAIR, look};
