/* Counts or transmissions that came without flats. Air is their brightest part, and the darkest of
 * line integrals. */
#include "operators/examine/exam.h"
#include "operators/text/json.h"

enum { FEWEST_BINS = 16, FEWEST_VIEWS = 4 };

typedef struct {
    double edges[2], insides[2], middle;
} profile;

static profile mean_profile(const rd_sample *s, size_t strip) {
    const size_t lines = s->frames * s->rows;
    profile p = {0};
    for (const float *line = s->values; line < s->values + rd_sample_count(s); line += s->bins) {
        for (size_t side = 0; side < 2; side++) {
            p.edges[side] += rd_mean(line + side * (s->bins - strip), strip) / (double)lines;
            p.insides[side] +=
                rd_mean(line + (side ? s->bins - 2 * strip : strip), strip) / (double)lines;
        }
        p.middle += rd_mean(line + s->bins / 4, s->bins / 2) / (double)lines;
    }
    return p;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    const cJSON *metadata = rd_inputs_get(exam->spec->order.inputs, "data")->metadata;
    if (rd_exam_is_raw(exam) || rd_settings_get(&exam->found, "log") ||
        scan->geometry->bins < FEWEST_BINS || scan->geometry->views < FEWEST_VIEWS ||
        (!rd_exam_is_asked(exam, "log") &&
         (exam->scope == RD_EXAMINE_ASKED || *rd_json_text(metadata, "content"))))
        return RD_OK;
    RD_CHECK(rd_exam_glance(exam, err));
    const rd_sample *s = &exam->glance.views;
    const size_t count = rd_sample_count(s), strip = RD_MAX(s->bins / 32, (size_t)1);
    const profile p = mean_profile(s, strip);
    const int side = p.edges[1] > p.edges[0];
    const double edge = p.edges[side];
    if (!(edge > 1.005 * p.middle))
        return RD_OK;
    const double top = rd_quantile(s->values, count, 0.99),
                 noise =
                     rd_roughness(s->values, count) / sqrt((double)(strip * s->frames * s->rows));
    if (edge - p.middle < 8 * noise || edge < 0.6 * top || p.edges[!side] < 0.05 * top ||
        rd_quantile(s->values, count, 0.02) < -0.02 * top)
        return RD_OK;
    const bool are_whole = rd_dtype_kind(scan->recording.stored) != 'f';
    const bool is_level = fabs(edge - p.insides[side]) < 0.03 * (edge - p.middle) + 4 * noise;
    if (!are_whole && !is_level && top < 1000)
        return rd_fail(err, RD_EINVALID, "log",
                       "the data is brightest at its edge, as intensities are, but shows no open "
                       "beam; say log=true for intensities, or log=false for line integrals");
    rd_report_found(exam->report, "intensities", is_level ? 0.95 : 0.8,
                    "the data is brightest in the air, so it was taken for intensities, and its "
                    "logarithm was used; log=false turns this off");
    return rd_exam_set(exam, "log", "true", err);
}

const rd_finder rd_finder_intensities = {"log", RD_LOOKS_ALWAYS, look};
