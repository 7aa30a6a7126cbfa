/* Each view's shift, for align=shifts. A slice's mass is the same in every view, which gives the
 * shift along the rows; and its centre follows a sinusoid, which gives that along the bins. */
#include "operators/base/fit.h"
#include "operators/examine/exam.h"

#include <string.h>

enum { BLOCK_SAMPLES = 1 << 24, ROUNDS = 4, FEWEST_ROWS = 16 };
static const double MOST_MASS_SPREAD = 0.05;

/* For each view and row. */
typedef struct {
    size_t views, rows;
    float *mass, *moment;
} profiles;

/* Air that is not quite 0 would pull the centre of mass, so the edges' level is taken off. */
static void add_view(const profiles *p, size_t view, const float *frame, size_t bins) {
    const size_t strip = RD_MAX(bins / 64, (size_t)1);
    double air = 0;
    for (size_t row = 0; row < p->rows; row++)
        air += (rd_mean(frame + row * bins, strip) +
                rd_mean(frame + (row + 1) * bins - strip, strip)) /
               (double)(2 * p->rows);
    for (size_t row = 0; row < p->rows; row++) {
        double mass = 0, moment = 0;
        for (size_t bin = 0; bin < bins; bin++) {
            mass += frame[row * bins + bin] - air;
            moment += (frame[row * bins + bin] - air) * (double)bin;
        }
        p->mass[view * p->rows + row] = (float)mass;
        p->moment[view * p->rows + row] = (float)moment;
    }
}

static rd_status read_profiles(rd_exam *exam, const profiles *p, rd_error *err) {
    const size_t bins = exam->spec->scan->geometry->bins,
                 together = rd_ceil_div(BLOCK_SAMPLES, p->rows * bins);
    rd_status st = RD_OK;
    float *block = NULL;
    RD_CHECK(rd_exam_queue(exam, err));
    RD_CHECK(RD_ALLOC(block, RD_MIN(together, p->views) * p->rows * bins, err));
    for (size_t first = 0; first < p->views; first += together) {
        const rd_box box = {{first, 0, 0}, {RD_MIN(together, p->views - first), p->rows, bins}};
        RD_TRY(rd_monitor_step(exam->context->monitor, 0, err));
        RD_TRY(rd_sample_prepare(exam->spec->scan, exam->queue, &box, block, err));
        for (size_t i = 0; i < box.count[0]; i++)
            add_view(p, first + i, block + i * p->rows * bins, bins);
    }
done:
    free(block);
    return st;
}

static double misfit(const float *profile, const float *model, size_t rows, double shift) {
    double sum = 0, mean = 0, count = 0;
    for (size_t row = 0; row < rows; row++)
        if ((double)row + shift >= 0 && (double)row + shift <= (double)rows - 1) {
            const double miss = rd_line_at(profile, rows, (double)row + shift) - model[row];
            sum += miss * miss, mean += miss, count++;
        }
    return sum / count - pow(mean / count, 2);
}

/* Whole rows are searched, and then the parabola through the best three. */
static double match(const float *profile, const float *model, size_t rows) {
    long best = 0;
    double least = misfit(profile, model, rows, 0) * (1 - 1e-6);
    for (long shift = -(long)rows / 3; shift <= (long)rows / 3; shift++) {
        const double miss = misfit(profile, model, rows, (double)shift);
        best = miss < least ? shift : best;
        least = fmin(least, miss);
    }
    const double before = misfit(profile, model, rows, (double)best - 1),
                 after = misfit(profile, model, rows, (double)best + 1),
                 bend = before - 2 * least + after;
    return (double)best + (bend > 0 ? fmin(fmax((before - after) / bend / 2, -0.5), 0.5) : 0);
}

static void find_row_shifts(const profiles *p, float *model, double *shifts) {
    memcpy(model, p->mass + p->views / 2 * p->rows, p->rows * sizeof *model);
    for (int round = 0; round < ROUNDS && p->rows >= FEWEST_ROWS; round++) {
        double mean = 0;
        for (size_t view = 0; view < p->views; view++)
            mean += (shifts[2 * view + 1] = match(p->mass + view * p->rows, model, p->rows)) /
                    (double)p->views;
        memset(model, 0, p->rows * sizeof *model);
        for (size_t view = 0; view < p->views; view++) {
            shifts[2 * view + 1] -= mean;
            for (size_t row = 0; row < p->rows; row++)
                model[row] += (float)(rd_line_at(p->mass + view * p->rows, p->rows,
                                                 (double)row + shifts[2 * view + 1]) /
                                      (double)p->views);
        }
    }
}

/* Gives the spread of the masses. What a sinusoid explains is the sample's place, and no shift. */
static double find_bin_shifts(const profiles *p, const double *angles, double *shifts,
                              double *center) {
    double reach = 0, terms[3] = {0, 0, 0};
    rd_fit fit = {.terms = 3}, masses = {.terms = 1};
    for (size_t view = 0; view < p->views; view++)
        reach = fmax(reach, fabs(shifts[2 * view + 1]));
    for (size_t view = 0; view < p->views; view++) {
        double mass = 0, moment = 0;
        for (size_t row = (size_t)reach; row + (size_t)reach < p->rows; row++) {
            mass +=
                rd_line_at(p->mass + view * p->rows, p->rows, (double)row + shifts[2 * view + 1]);
            moment +=
                rd_line_at(p->moment + view * p->rows, p->rows, (double)row + shifts[2 * view + 1]);
        }
        shifts[2 * view] = moment / mass;
        rd_fit_add(&fit, (const double[]){1, cos(angles[view]), sin(angles[view])},
                   shifts[2 * view], 1);
        rd_fit_add(&masses, (const double[]){1}, mass, 1);
    }
    double mass = 0;
    if (!rd_fit_solve(&fit, terms) || !rd_fit_solve(&masses, &mass))
        return NAN;
    *center = isnan(*center) ? terms[0] : *center;
    for (size_t view = 0; view < p->views; view++)
        shifts[2 * view] -= *center + terms[1] * cos(angles[view]) + terms[2] * sin(angles[view]);
    return sqrt(fmax(rd_fit_misfit(&masses, &mass), 0)) / fabs(mass);
}

static rd_status look(rd_exam *exam, rd_error *err) {
    if (!rd_settings_says(&exam->spec->settings, "align", "shifts"))
        return RD_OK;
    const rd_geometry *g = exam->spec->scan->geometry;
    const double first_bin = (double)exam->spec->scan->recording.window.first_bin;
    if (!g->angles || g->divergent)
        return rd_fail(err, RD_EINVALID, "align",
                       "align=shifts is for type=parallel; give other scans their shifts");
    rd_status st = RD_OK;
    profiles p = {g->views, .rows = g->rows};
    double *shifts = NULL, center = rd_spec_is_open(exam->spec, "center") ? NAN : g->center;
    RD_TRY(RD_ALLOC(p.mass, (2 * p.views + 1) * p.rows, err));
    RD_TRY(RD_ALLOC(shifts, 2 * p.views, err));
    p.moment = p.mass + p.views * p.rows;
    RD_TRY(read_profiles(exam, &p, err));
    find_row_shifts(&p, p.moment + p.views * p.rows, shifts);
    const double spread = find_bin_shifts(&p, g->angles, shifts, &center);
    if (!(spread < MOST_MASS_SPREAD))
        RD_TRY(rd_fail(err, RD_EINVALID, "align",
                       "align=shifts needs a sample that stays within the detector's width, but "
                       "its mass changes from view to view; give shifts"));
    rd_exam_rate(exam, "shifts", rd_confidence(MOST_MASS_SPREAD / spread));
    rd_report_found(exam->report, "shifts", rd_confidence(MOST_MASS_SPREAD / spread),
                    "each view's shift along the bins and the rows was found, and undone");
    RD_TRY(rd_settings_set_number(&exam->found, "center", rint(1e3 * (center + first_bin)) / 1e3,
                                  err));
    RD_TRY(rd_exam_set_list(exam, "shifts", &exam->spec->scan->recording.views, shifts, 2, err));
    rd_exam_forget(exam, false);
done:
    free(p.mass);
    free(shifts);
    return st;
}

const rd_finder rd_finder_shifts = {"shifts", RD_LOOKS_ALWAYS, look};
