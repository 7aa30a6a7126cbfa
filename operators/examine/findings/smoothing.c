/* How much total variation suits the object. The noise gives lambda its scale, but a foam wants
 * much less than a smooth sample. So one slice is solved without some of its views, for a few
 * multiples of that scale, and the one that best predicts those views is taken. */
#include "operators/examine/exam.h"

#include "operators/analytic/fourier_model.h"
#include "operators/array/vector.h"
#include "operators/methods/margin.h"
#include "operators/methods/method.h"

enum {
    FOLDS = 5,           /* each holds out another fifth of the views */
    ENOUGH_RAYS = 12000, /* held out, in all the folds that are tried */
    MOST_DOUBLINGS = 4,
    FEWEST_VIEWS = 2 * FOLDS,
    MOST_ROWS_READ = 32,
    LARGE_SLICE = 512 /* from here on, gridding is the quicker projector */
};
/* Views are predicted best with a little less smoothing than the picture wants; and a choice far
 * from the noise's own scale is partly chance. Both are in doublings. */
static const double BIAS = 0.2, TRUST = 0.9;

/* The slice, once for each fold. */
typedef struct {
    rd_reconstruction job;
    rd_settings settings;
    rd_geometry *geometry;
    rd_op *projector;
    rd_reusable kept; /* the same, for the solver */
    rd_array *data, *weights, *image, *misses;
    float *values;
} trial;

/* Close views share the pixel model's error, which too little smoothing would then "predict". So
 * they are held out in runs, over which the image's rim moves by several bins. */
static bool is_held_out(const rd_geometry *g, size_t ray) {
    const size_t line = ray / g->bins,
                 run = RD_MAX(RD_MIN(9 * g->views / (2 * g->bins), g->views / FEWEST_VIEWS), 1);
    return line / g->rows / run % FOLDS == (2 + 2 * (line % g->rows)) % FOLDS;
}

static rd_status make_geometry(const rd_spec *spec, trial *t, rd_error *err) {
    rd_geometry slice = *spec->scan->geometry;
    rd_box wanted;
    slice.planar = true;
    slice.depth = slice.rows =
        RD_MIN(rd_ceil_div((size_t)ENOUGH_RAYS * FOLDS, slice.views * slice.bins), (size_t)FOLDS);
    return rd_margin_add(&slice, &spec->settings, &t->geometry, &wanted, err);
}

static rd_status set_up(rd_exam *exam, const rd_spec *spec, const rd_box *row, trial *t,
                        rd_error *err) {
    static const char *const kept[] = {"prior", "direction", "anisotropy", "noise",
                                       "min",   "max",       "outline"};
    for (size_t i = 0; i < RD_COUNT(kept); i++)
        if (rd_settings_get(&spec->settings, kept[i]) &&
            !rd_inputs_get(spec->order.inputs, kept[i]))
            RD_CHECK(rd_settings_set(&t->settings, kept[i],
                                     rd_settings_get(&spec->settings, kept[i]), err));
    RD_CHECK(rd_settings_set(&t->settings, "iterations", "100", err));
    RD_CHECK(make_geometry(spec, t, err));
    const rd_geometry *g = t->geometry;
    const rd_model *model = !g->divergent && g->width > LARGE_SLICE && g->views > LARGE_SLICE
                                ? &rd_fourier_model
                                : rd_models[0];
    RD_CHECK(rd_kept_projector(&t->kept, model, exam->queue, g, RD_FLOAT32, &t->projector, err));
    const size_t rays = rd_space_count(&t->projector->range);
    RD_CHECK(RD_ALLOC(t->values, rays, err));
    RD_CHECK(rd_array_new(exam->queue, &t->projector->range, "examined", &t->data, err));
    RD_CHECK(rd_array_like(t->data, &t->weights, err));
    RD_CHECK(rd_array_like(t->data, &t->misses, err));
    RD_CHECK(rd_array_new(exam->queue, &t->projector->domain, "examined", &t->image, err));
    RD_CHECK(rd_sample_prepare(spec->scan, exam->queue, row, t->values, err));
    for (size_t i = rays; i-- > 0;)
        t->values[i] = t->values[i / g->bins / g->rows * g->bins + i % g->bins];
    RD_CHECK(rd_array_write(t->data, t->values, err));
    for (size_t i = 0; i < rays; i++)
        t->values[i] = !is_held_out(g, i);
    t->job = (rd_reconstruction){
        g, model, &t->settings, t->data, .weights = t->weights, .projector = &t->kept};
    return rd_array_write(t->weights, t->values, err);
}

static rd_status measure(trial *t, int doublings, double *miss, rd_error *err) {
    const rd_method *tv = rd_method_find("tv");
    RD_CHECK(rd_settings_set_number(&t->settings, "smoothing", ldexp(1, doublings), err));
    RD_CHECK(tv->run(tv, &t->job, t->image, err));
    RD_CHECK(rd_array_copy(t->misses, t->data, err));
    RD_CHECK(rd_op_apply(t->projector, RD_FORWARD, 1, t->image, -1, t->misses, err));
    RD_CHECK(rd_array_read(t->misses, t->values, err));
    *miss = 0;
    /* A view's fine detail counts for more in the picture than its broad shape. */
    for (size_t i = 0; i < rd_space_count(&t->misses->space); i++)
        if (i % t->geometry->bins > 0 && is_held_out(t->geometry, i))
            *miss += pow(t->values[i] - 0.5 * t->values[i - 1], 2);
    *miss = log(*miss);
    return RD_OK;
}

/* Walks downhill, and ends with the parabola through the lowest three. */
static rd_status search(trial *t, double *doublings, rd_error *err) {
    double behind = 0, here = 0, ahead = 0;
    RD_CHECK(measure(t, 0, &here, err));
    RD_CHECK(measure(t, -1, &behind, err));
    const int way = behind < here ? -1 : 1;
    int at = way < 0 ? -1 : 0;
    if (way < 0)
        ahead = here, here = behind, behind = ahead;
    for (; abs(at) < MOST_DOUBLINGS; at += way, behind = here, here = ahead) {
        RD_CHECK(measure(t, at + way, &ahead, err));
        if (!(ahead < here))
            break;
    }
    const double bend = behind - 2 * here + ahead;
    *doublings =
        at + (abs(at) < MOST_DOUBLINGS && bend > 0 ? way * (behind - ahead) / (2 * bend) : 0);
    return RD_OK;
}

static rd_status choose(rd_exam *exam, const rd_spec *spec, rd_error *err) {
    const rd_geometry *g = spec->scan->geometry;
    RD_CHECK(rd_exam_rows(exam, err));
    const rd_sample *holding = &exam->rows.views;
    const size_t row =
        holding
            ->row[g->planar ? holding->rows / 2
                            : rd_sample_nearest(holding, exam->spec->scan->geometry->center_row)];
    const rd_box box = {{0, RD_MIN(row / spec->scan->recording.window.row_binning, g->rows - 1), 0},
                        {g->views, 1, g->bins}};
    if (g->views < FEWEST_VIEWS ||
        rd_chain_input(rd_scan_chain(spec->scan), box).count[RD_ROWS] > MOST_ROWS_READ)
        return RD_OK;
    rd_status st = RD_OK;
    trial t = {0};
    double doublings = 0;
    RD_CHECK(rd_exam_queue(exam, err));
    rd_queue_set_monitor(exam->queue, exam->context->monitor);
    RD_TRY(set_up(exam, spec, &box, &t, err));
    RD_TRY(search(&t, &doublings, err));
    /* In steps, so that rounding on another device changes nothing. */
    RD_TRY(rd_settings_set_number(&exam->found, "smoothing",
                                  (float)exp2(round(4 * (TRUST * doublings + BIAS)) / 4), err));
done:
    rd_array_free(t.misses);
    rd_array_free(t.image);
    rd_array_free(t.weights);
    rd_array_free(t.data);
    rd_reusable_clear(&t.kept);
    rd_op_release(t.projector);
    rd_geometry_free(t.geometry);
    rd_settings_free(&t.settings);
    free(t.values);
    return st;
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_geometry *g = exam->asked->scan->geometry;
    if (!rd_exam_judges_tv(exam) || !rd_spec_is_open(exam->asked, "lambda") ||
        !rd_spec_is_open(exam->asked, "smoothing") || !(g->planar || (g->angles && g->pitch == 0)))
        return RD_OK;
    rd_spec *spec = NULL;
    RD_CHECK(rd_exam_resolve_asked(exam, &spec, err));
    const rd_status st = choose(exam, spec, err);
    rd_spec_free(spec);
    return st;
}

const rd_finder rd_finder_smoothing = {NULL, RD_LOOKS_ALWAYS, look};
