/* Blank and half-lit views: the beam is suddenly gone, even from the brightest part of a row. */
#include "operators/examine/exam.h"
#include "operators/text/json.h"

enum { STRIPS = 8, AROUND = 20, FEWEST_VIEWS = 8 };
static const double DIM = 0.7, BLANK = 0.05, SUDDEN = 0.8;

static float brightest_strip(const rd_counts *c, size_t view, size_t row) {
    const size_t bins = c->views.bins, width = RD_MAX(bins / STRIPS, (size_t)1);
    double best = 0;
    for (size_t first = 0; first + width <= bins; first += width)
        best = fmax(best, rd_mean(rd_sample_line(&c->views, view, row) + first, width) -
                              rd_mean(rd_sample_line(&c->dark, 0, row) + first, width));
    return (float)best;
}

static bool is_dim(const float *levels, size_t views, size_t view, double usual, double noise) {
    const size_t first = view - RD_MIN(view, (size_t)AROUND),
                 end = RD_MIN(view + AROUND + 1, views);
    return levels[view] < BLANK * usual ||
           levels[view] < DIM * rd_quantile(levels + first, end - first, 0.75) - 4 * noise;
}

/* A sample darkens a row gradually, and a shutter at once. */
static void mark_row(const float *levels, size_t views, bool *spoilt) {
    const double usual = rd_quantile(levels, views, 0.75), noise = rd_roughness(levels, views);
    for (size_t first = 0, end = 0; first < views && usual > 10 * noise; first = ++end) {
        while (end < views && is_dim(levels, views, end, usual, noise))
            end++;
        const bool falls = first == 0 || levels[first] < SUDDEN * levels[first - 1],
                   rises = end == views || levels[end - (end > 0)] < SUDDEN * levels[end];
        for (size_t view = first; view < end; view++)
            spoilt[view] |= (falls && rises) || levels[view] < BLANK * usual;
    }
}

static rd_status note_evidence(rd_exam *exam, const float *levels, const bool *spoilt, size_t views,
                               rd_error *err) {
    cJSON *evidence = rd_json_section(exam->document, "evidence");
    RD_CHECK(
        rd_json_set(evidence, "beam_by_view", cJSON_CreateFloatArray(levels, (int)views), err));
    cJSON *marks = cJSON_CreateArray();
    for (size_t view = 0; view < views; view++)
        if (spoilt[view])
            cJSON_AddItemToArray(marks, cJSON_CreateNumber((double)view));
    return rd_json_set(evidence, "spoilt_views", marks, err);
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_frame_choice *choice = &exam->spec->scan->recording.views;
    const size_t views = choice->count;
    if (views < FEWEST_VIEWS)
        return RD_OK;
    RD_CHECK(rd_exam_rows(exam, err));
    rd_status st = RD_OK;
    float *levels = NULL;
    bool *spoilt = NULL;
    RD_TRY(RD_ALLOC(levels, views, err));
    RD_TRY(RD_ALLOC(spoilt, views, err));
    for (size_t row = 0; row < exam->rows.views.rows; row++) {
        for (size_t view = 0; view < views; view++)
            levels[view] = brightest_strip(&exam->rows, view, row) /
                           (float)(choice->exposures ? choice->exposures[choice->picks[view]] : 1);
        mark_row(levels, views, spoilt);
    }
    if (exam->scope == RD_EXAMINE_CALIBRATING)
        RD_TRY(note_evidence(exam, levels, spoilt, views, err));
    RD_TRY(rd_exam_leave_out(exam, "spoilt_views", choice, spoilt, "blank or half-lit views", err));
done:
    free(levels);
    free(spoilt);
    return st;
}

const rd_finder rd_finder_spoilt_views = {"spoilt_views", RD_LOOKS_TO_REPAIR, look};
