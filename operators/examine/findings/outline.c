/* A short arc does not show where a sample ends along the beam, and `tv` smears it that way. But
 * the rays that graze it show how its outline bends. They are tangents, to which an ellipse is
 * fitted. */
#include "operators/examine/exam.h"

#include "operators/base/fit.h"

#include <string.h>

/* In degrees. */
static const double SHORTEST_ARC = 15, LONGEST_ARC = 150;
/* Of the deepest shadow: less is air; and noise above this would hide the edges. */
static const double FAINT = 0.04, NOISIEST = 0.03;
enum { FEWEST_VIEWS = 10 };

/* The sample lies where x cos(angle) + y sin(angle) <= reach. */
typedef struct {
    double angle, reach;
} tangent;

/* The bin where a frame's shadow ends, on side -1 or 1; NaN if that is off the detector. */
static double edge_of(const rd_sample *s, size_t frame, int side, double level) {
    const float *line = rd_sample_line(s, frame, 0);
    double last = 0;
    for (size_t i = 0; i < s->bins; i++) {
        const size_t bin = side < 0 ? i : s->bins - 1 - i;
        double deepest = -INFINITY;
        for (size_t row = 0; row < s->rows; row++)
            deepest = fmax(deepest, line[row * s->bins + bin]);
        if (deepest > level)
            return i ? (double)bin + side * (deepest - level) / (deepest - last) : NAN;
        last = deepest;
    }
    return NAN;
}

/* Two for each frame. The geometry's image is one pixel. */
static void find_tangents(const rd_sample *s, const rd_geometry *g, double level, tangent *out) {
    for (size_t i = 0; i < 2 * s->frames; i++) {
        const int side = i % 2 ? 1 : -1;
        const double bin = edge_of(s, i / 2, side, level);
        double m[3][4];
        rd_geometry_projection(g, rd_spread_index(i / 2, s->frames, g->views), m);
        const double x = side * (m[0][0] - bin * m[2][0]), y = -side * (m[0][1] - bin * m[2][1]);
        out[i] = (tangent){atan2(y, x), (side * (bin * m[2][3] - m[0][3]) * g->pixel_size +
                                         x * g->volume_center[0] + y * g->volume_center[1]) /
                                            hypot(x, y)};
    }
}

static double reach_from(const double middle[2], tangent t) {
    return t.reach - middle[0] * cos(t.angle) - middle[1] * sin(t.angle);
}

/* Two terms for the middle, and three for the shape. */
static const double *basis_at(double angle, double across, double basis[5]) {
    const double c = cos(angle - across), s = sin(angle - across);
    return memcpy(basis, (double[]){cos(angle), sin(angle), c * c, s * s, 2 * c * s},
                  5 * sizeof *basis);
}

/* An ellipse's squared reach is a quadratic form of the direction. `form` is that across the mean
 * ray, along it, and between the two; `across` is the angle of the first. */
static bool fit_ellipse(const tangent *all, size_t count, double across,
                        double middle[RD_MOST_TERMS], double form[3]) {
    rd_fit place = {.terms = 5}, shape = {.terms = 3};
    double basis[5];
    for (size_t i = 0; i < count; i++)
        rd_fit_add(&place, basis_at(all[i].angle, across, basis), all[i].reach, 1);
    if (!rd_fit_solve(&place, middle))
        return false;
    for (size_t i = 0; i < count; i++)
        rd_fit_add(&shape, basis_at(all[i].angle, across, basis) + 2,
                   pow(reach_from(middle, all[i]), 2), 1);
    return rd_fit_solve(&shape, form);
}

/* The first `fitted` tangents shape it, and it grows to hold them all. Rays that graze a corner
 * show no bend, so it is at least as long along the beam as across. */
static bool enclose(const tangent *all, size_t fitted, size_t count, double outline[5]) {
    double twice[2] = {0, 0}, middle[RD_MOST_TERMS] = {0}, form[3] = {0}, growth = 0;
    for (size_t i = 0; i < fitted; i++)
        twice[0] += cos(2 * all[i].angle), twice[1] += sin(2 * all[i].angle);
    const double across = atan2(twice[1], twice[0]) / 2;
    if (!isfinite(across) || !fit_ellipse(all, fitted, across, middle, form))
        return false;
    form[1] = fmax(form[1], form[0]);
    const double mean = (form[0] + form[1]) / 2, spread = hypot(form[0] - mean, form[2]),
                 angle = across + atan2(form[2], form[0] - mean) / 2;
    const double a = sqrt(mean + spread), b = sqrt(mean - spread);
    for (size_t i = 0; i < count; i++) {
        if (isnan(all[i].reach))
            return false;
        growth = fmax(growth, reach_from(middle, all[i]) - hypot(a * cos(all[i].angle - angle),
                                                                 b * sin(all[i].angle - angle)));
    }
    const double found[] = {middle[0], middle[1], a + growth, b + growth, angle * 180 / M_PI};
    for (size_t i = 0; i < RD_COUNT(found); i++)
        outline[i] = (float)found[i];
    return b > 0;
}

static bool is_short_arc(const rd_geometry *g) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < g->views; i++)
        low = fmin(low, g->angles[i]), high = fmax(high, g->angles[i]);
    const double arc = (high - low) * 180 / M_PI;
    return g->views >= FEWEST_VIEWS && arc >= SHORTEST_ARC && arc < LONGEST_ARC;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_order *asked = &exam->asked->order;
    const rd_geometry *g = exam->spec->scan->geometry;
    if (!rd_exam_judges_tv(exam) || !rd_spec_is_open(exam->asked, "outline") ||
        rd_inputs_get(asked->inputs, "mask") || exam->spec->scan->data.layout.items > 1 ||
        !is_short_arc(g))
        return RD_OK;
    RD_CHECK(rd_exam_integrals(exam, err));
    const rd_sample *rows = &exam->integrals;
    const double peak = rd_quantile(rows->values, rd_sample_count(rows), 0.99),
                 noise = rd_roughness(rows->values, rd_sample_count(rows)),
                 level = fmax(FAINT * peak, 5 * noise);
    if (!(noise < NOISIEST * peak))
        return RD_OK;
    rd_status st = RD_OK;
    rd_sample glance = {0};
    tangent *all = NULL;
    double outline[5];
    RD_TRY(rd_exam_shadows(exam, &glance, err));
    RD_TRY(RD_ALLOC(all, 2 * (rows->frames + glance.frames), err));
    find_tangents(rows, g, level, all);
    find_tangents(&glance, g, level, all + 2 * rows->frames);
    if (enclose(all, 2 * rows->frames, 2 * (rows->frames + glance.frames), outline)) {
        rd_report_found(exam->report, "outline", 0.8,
                        "the arc is short, so the sample was taken to end where its outline bends "
                        "to; outline=none turns this off");
        RD_TRY(rd_settings_set_list(&exam->found, "outline", outline, RD_COUNT(outline), err));
    }
done:
    free(all);
    rd_sample_free(&glance);
    return st;
}

const rd_finder rd_finder_outline = {NULL, RD_LOOKS_AT_ORBITS, look};
