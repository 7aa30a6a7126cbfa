/* A lit frame among the darks, and a dark one, or one with the sample in it, among the flats. */
#include "operators/examine/exam.h"

enum { STRIPS = 16 };

static double exposure_of(const rd_frame_choice *flats, size_t i) {
    return flats->exposures ? flats->exposures[flats->picks[i]] : 1;
}

/* Whether some strip of the flat is far dimmer, against the other flats, than its brightest strip.
 */
static bool shows_sample(const rd_counts *c, const float *strips, size_t flat) {
    const size_t count = c->flats.rows * STRIPS, flats = c->flats.frames;
    double low = INFINITY, high = 0, brightest = 0;
    for (size_t k = 0; k < count; k++)
        brightest = fmax(brightest, strips[k * flats + flat]);
    for (size_t k = 0; k < count; k++) {
        const double usual = rd_quantile(strips + k * flats, flats, 0.6);
        if (usual > 0.2 * brightest) {
            low = fmin(low, strips[k * flats + flat] / usual);
            high = fmax(high, strips[k * flats + flat] / usual);
        }
    }
    const double noise =
        rd_roughness(rd_sample_line(&c->flats, flat, 0), c->flats.rows * c->flats.bins) /
        brightest * sqrt(STRIPS / (double)c->flats.bins);
    return low < 0.85 - 8 * noise && low < 0.8 * high && high - 1 < (1 - low) / 3;
}

static rd_status mark_flats(const rd_counts *c, const rd_frame_choice *choice, double dark,
                            float *levels, bool *spoilt, rd_error *err) {
    const size_t flats = c->flats.frames, width = c->flats.bins / STRIPS;
    float *strips = NULL;
    RD_CHECK(RD_ALLOC(strips, flats * c->flats.rows * STRIPS, err));
    for (size_t i = 0; i < flats; i++) {
        levels[i] = (float)((rd_quantile(rd_sample_line(&c->flats, i, 0),
                                         c->flats.rows * c->flats.bins, 0.75) -
                             dark) /
                            exposure_of(choice, i));
        for (size_t k = 0; k < c->flats.rows * STRIPS; k++)
            strips[k * flats + i] =
                (float)((rd_quantile(rd_sample_line(&c->flats, i, k / STRIPS) + k % STRIPS * width,
                                     width, 0.5) -
                         dark) /
                        exposure_of(choice, i));
    }
    const double usual = rd_quantile(levels, flats, 0.75);
    for (size_t i = 0; i < flats; i++)
        spoilt[i] =
            levels[i] < 0.3 * usual || (flats > 2 && width > 2 && shows_sample(c, strips, i));
    free(strips);
    return RD_OK;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_recording *recording = &exam->spec->scan->recording;
    const size_t flats = recording->flats.count, darks = recording->darks.count;
    if (flats < 2 && darks < 2)
        return RD_OK;
    RD_CHECK(rd_exam_rows(exam, err));
    const rd_counts *c = &exam->rows;
    const size_t pixels = rd_sample_count(&c->beam);
    rd_status st = RD_OK;
    float *levels = NULL;
    bool *spoilt = NULL;
    RD_TRY(RD_ALLOC(levels, RD_MAX(flats, darks), err));
    RD_TRY(RD_ALLOC(spoilt, flats + darks, err));
    for (size_t i = 0; i < darks; i++)
        levels[i] = (float)rd_quantile(rd_sample_line(&c->darks, i, 0), pixels, 0.75);
    const double dark = rd_quantile(levels, darks, 0.25),
                 beam = rd_quantile(c->beam.values, pixels, 0.75),
                 noise = rd_roughness(c->darks.values, rd_sample_count(&c->darks));
    for (size_t i = 0; i < darks; i++)
        spoilt[flats + i] = levels[i] - dark > 0.03 * beam + 2 * noise + 1e-6;
    RD_TRY(mark_flats(c, &recording->flats, dark, levels, spoilt, err));
    RD_TRY(rd_exam_leave_out(exam, "spoilt_flats", &recording->flats, spoilt,
                             "flats that are dark, or show the sample,", err));
    RD_TRY(rd_exam_leave_out(exam, "spoilt_darks", &exam->spec->scan->recording.darks,
                             spoilt + flats, "darks that are lit", err));
done:
    free(levels);
    free(spoilt);
    return st;
}

const rd_finder rd_finder_spoilt_fields = {NULL, RD_LOOKS_TO_REPAIR, look};
