/* Reads the samples that the finders share. */
#include "operators/examine/exam.h"

#include "operators/steps/fields.h"

#include <string.h>

enum { GLANCED_VIEWS = 8, GLANCED_FIELDS = 5, MOST_ROWS = 8, ROW_SAMPLES = 8 << 20 };

static void free_counts(rd_counts *counts) {
    rd_sample *const samples[] = {&counts->views, &counts->flats, &counts->darks, &counts->dark,
                                  &counts->beam};
    for (size_t i = 0; i < RD_COUNT(samples); i++)
        rd_sample_free(samples[i]);
}

void rd_exam_forget(rd_exam *exam, bool counts_too) {
    rd_sample_free(&exam->integrals);
    if (counts_too) {
        free_counts(&exam->glance);
        free_counts(&exam->rows);
    }
}

static rd_status read_counts(const rd_scan *scan, const rd_sample *like, size_t views,
                             size_t fields, rd_counts *c, rd_error *err) {
    const rd_numbers *open_beam =
        &((const rd_correction *)scan->preparation->stages->state)->open_beam;
    RD_CHECK(rd_sample_read(scan, &scan->data, like, views, &c->views, err));
    RD_CHECK(rd_sample_read(scan, &scan->flats, like, fields, &c->flats, err));
    RD_CHECK(rd_sample_read(scan, &scan->darks, like, fields, &c->darks, err));
    RD_CHECK(rd_sample_mean(&c->darks, like, &c->dark, err));
    RD_CHECK(rd_sample_mean(&c->flats, like, &c->beam, err));
    const rd_recording *r = &scan->recording;
    const double exposure = r->flats.exposures ? r->views.exposures[r->views.picks[0]] /
                                                     r->flats.exposures[r->flats.picks[0]]
                                               : 1;
    const double level = c->flats.frames || open_beam->count
                             ? 0
                             : rd_quantile(c->views.values, rd_sample_count(&c->views), 0.99);
    for (size_t i = 0; i < rd_sample_count(&c->beam); i++) {
        const size_t row =
            open_beam->count > 1 ? r->window.first_row + like->row[i / like->bins] : 0;
        const double flat = c->flats.frames    ? c->beam.values[i]
                            : open_beam->count ? open_beam->values[row]
                                               : level;
        c->beam.values[i] = (float)(exposure * (flat - c->dark.values[i]));
    }
    return RD_OK;
}

rd_status rd_exam_glance(rd_exam *exam, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    const rd_detector_window *window = &scan->recording.window;
    rd_slices slices;
    if (exam->glance.views.values)
        return RD_OK;
    RD_CHECK(
        rd_slices_parse(exam->scope == RD_EXAMINE_CENTER ? exam->asked->scan->options.slices : NULL,
                        window->rows, &slices, err));
    rd_sample like = {.rows = RD_MIN(slices.count, (size_t)RD_MOST_SAMPLE_ROWS),
                      .bins = window->bins};
    for (size_t i = 0; i < like.rows; i++)
        like.row[i] = slices.first + (2 * i + 1) * slices.count / (2 * like.rows);
    return read_counts(scan, &like, GLANCED_VIEWS, GLANCED_FIELDS, &exam->glance, err);
}

rd_status rd_exam_shadows(rd_exam *exam, rd_sample *shadows, rd_error *err) {
    RD_CHECK(rd_exam_glance(exam, err));
    const rd_counts *c = &exam->glance;
    const size_t pixels = rd_sample_count(&c->beam);
    const bool is_raw = rd_exam_is_raw(exam);
    const float lit = is_raw ? 0.05F * (float)rd_quantile(c->beam.values, pixels, 0.9) : 0;
    RD_CHECK(rd_sample_new(&c->views, c->views.frames, shadows, err));
    for (size_t view = 0; view < shadows->frames; view++)
        for (size_t i = 0; i < pixels; i++) {
            const float value = !is_raw ? c->views.values[view * pixels + i]
                                : c->beam.values[i] > lit
                                    ? -logf(fminf(fmaxf(rd_transmission(c, view, i), 0.01F), 2))
                                    : 0;
            shadows->values[view * pixels + i] = isfinite(value) ? value : 0;
        }
    return RD_OK;
}

/* How far a row's shadows vary, beyond their noise. */
static double contrast_of(const rd_sample *shadows, size_t row) {
    double sum = 0;
    for (size_t view = 0; view < shadows->frames; view++) {
        const float *line = rd_sample_line(shadows, view, row);
        const double mean = rd_mean(line, shadows->bins);
        for (size_t bin = 1; bin < shadows->bins; bin++)
            sum += (line[bin] - mean) * (line[bin - 1] - mean);
    }
    return sum;
}

/* Spreads them over the rows that hold the sample. A cone's central row is among them. */
static rd_status choose_rows(rd_exam *exam, rd_sample *like, rd_error *err) {
    const rd_geometry *g = exam->spec->scan->geometry;
    rd_sample shadows = {0};
    double contrast[RD_MOST_SAMPLE_ROWS] = {0}, most = 0;
    size_t holding[RD_MOST_SAMPLE_ROWS] = {0}, count = 0;
    RD_CHECK(rd_exam_shadows(exam, &shadows, err));
    for (size_t i = 0; i < shadows.rows; i++)
        most = fmax(most, contrast[i] = fmax(contrast_of(&shadows, i), 0));
    for (size_t i = 0; i < shadows.rows; i++)
        if (!(contrast[i] < 0.1 * most))
            holding[count++] = shadows.row[i];
    const size_t affordable =
        rd_exam_seeks(exam, "center") ? RD_MAX(ROW_SAMPLES / (g->views * g->bins), (size_t)3) : 1;
    *like =
        (rd_sample){.rows = RD_MIN(RD_MIN(count, affordable), (size_t)MOST_ROWS), .bins = g->bins};
    const size_t margin = count > 2 * like->rows ? count / 16 : 0;
    for (size_t i = 0; i < like->rows; i++)
        like->row[i] = holding[margin + rd_spread_index(i, like->rows, count - 2 * margin)];
    if (!g->planar && g->center_row >= (double)holding[0] &&
        g->center_row <= (double)holding[RD_MAX(count, (size_t)1) - 1])
        like->row[rd_sample_nearest(like, g->center_row)] = (size_t)lround(g->center_row);
    rd_sample_free(&shadows);
    return RD_OK;
}

rd_status rd_exam_rows(rd_exam *exam, rd_error *err) {
    rd_sample like;
    if (exam->rows.views.values)
        return RD_OK;
    RD_CHECK(choose_rows(exam, &like, err));
    for (size_t i = 0; i < like.rows; i++)
        rd_scan_expect_rows(exam->spec->scan, like.row[i], 1);
    return read_counts(exam->spec->scan, &like, SIZE_MAX, SIZE_MAX, &exam->rows, err);
}

rd_status rd_exam_queue(rd_exam *exam, rd_error *err) {
    return exam->queue ? RD_OK
                       : rd_context_queue(
                             &(rd_context){exam->context->engine, .profile = exam->context->profile,
                                           .first_device = exam->context->first_device},
                             0, &exam->queue, err);
}

rd_status rd_exam_integrals(rd_exam *exam, rd_error *err) {
    const rd_scan *scan = exam->spec->scan;
    rd_sample *s = &exam->integrals;
    if (s->values)
        return RD_OK;
    RD_CHECK(rd_exam_rows(exam, err));
    RD_CHECK(rd_sample_new(&exam->rows.views, exam->rows.views.frames, s, err));
    if (!rd_exam_is_raw(exam) && scan->preparation->count == 1) {
        const float *given = exam->rows.views.values;
        for (size_t i = 0; s->values && i < rd_sample_count(s); i++)
            s->values[i] = isfinite(given[i]) ? given[i] : i ? s->values[i - 1] : 0;
        return RD_OK;
    }
    rd_status st = RD_OK;
    float *row = NULL;
    RD_CHECK(rd_exam_queue(exam, err));
    RD_CHECK(RD_ALLOC(row, s->frames * s->bins, err));
    for (size_t i = 0; i < s->rows; i++) {
        RD_TRY(rd_sample_prepare(scan, exam->queue,
                                 &(rd_box){{0, s->row[i], 0}, {s->frames, 1, s->bins}}, row, err));
        for (size_t view = 0; view < s->frames; view++)
            memcpy(rd_sample_line(s, view, i), row + view * s->bins, s->bins * sizeof *row);
    }
done:
    free(row);
    return st;
}
