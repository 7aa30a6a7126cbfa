#include "tests/unit/steps/scans.h"

#include <math.h>
#include <string.h>

static void free_report(void *report) {
    rd_report_free(report);
}

static void free_preparation(void *preparation) {
    rd_preparation_free(preparation);
}

static rd_frame_choice all_frames(const rd_array *frames, size_t fallback) {
    const size_t count = frames ? frames->space.dim[0] : fallback;
    size_t *picks = test_alloc(count + 1, sizeof *picks);
    for (size_t i = 0; i < count; i++)
        picks[i] = i;
    return (rd_frame_choice){count, count, picks, NULL};
}

rd_status test_plan_steps(const test_scan *scan, const char *words, rd_preparation **out) {
    const rd_geometry *g = scan->geometry;
    rd_recording r = {test_settings("%s", words),
                      g,
                      .stored = scan->data ? scan->data->space.dtype : RD_FLOAT32,
                      .views = all_frames(NULL, g->views),
                      .flats = all_frames(scan->flats, 0),
                      .darks = all_frames(scan->darks, 0)};
    r.flat_positions = test_filled(r.flats.count + 1, 0);
    for (size_t i = scan->flats_before; i && i < r.flats.count; i++)
        r.flat_positions[i] = (double)g->views;
    RD_CHECK(rd_window_read(r.settings, g->rows, g->bins, &r.window, ERR));
    RD_CHECK(rd_preparation_new(&r, out, ERR));
    test_defer(*out, free_preparation);
    return RD_OK;
}

static rd_status load_field(const void *context, rd_field_kind kind, const rd_box *box,
                            rd_queue *queue, rd_array **out, rd_error *err) {
    (void)queue;
    const test_scan *scan = context;
    return rd_array_cut(kind == RD_FLATS ? scan->flats : scan->darks, box, out, err);
}

test_prepared test_prepare(const test_scan *scan, const char *words, rd_dtype dtype,
                           size_t slab_rows) {
    test_prepared result;
    rd_preparation *preparation;
    OK(rd_report_new(&result.report, ERR));
    test_defer(result.report, free_report);
    OK(test_plan_steps(scan, words, &preparation));
    const rd_chain chain = {preparation->stages, preparation->count};
    const size_t *size = chain.first[chain.count - 1].out, step = slab_rows ? slab_rows : size[1];
    result.array = test_array(rd_space3(dtype, size[0], size[1], size[2]), NULL);
    for (size_t row = 0; row < size[1]; row += step) {
        const rd_box box = {{0, row, 0}, {size[0], RD_MIN(step, size[1] - row), size[2]}},
                     given = rd_chain_input(chain, box);
        rd_reusable kept[RD_STEP_COUNT] = {{0}};
        rd_array *in, *part;
        OK(rd_array_cut(scan->data, &given, &in, ERR));
        OK(rd_chain_run(chain,
                        &(rd_step_block){test_keep_array(in), dtype, given, box, box,
                                         &(rd_field_source){scan, load_field}, kept,
                                         .report = result.report},
                        &part, ERR));
        for (size_t i = 0; i < RD_STEP_COUNT; i++)
            rd_reusable_clear(&kept[i]);
        OK(rd_array_paste(result.array, &box, test_keep_array(part), ERR));
    }
    result.values = test_values(result.array);
    return result;
}

rd_center test_find_center(const rd_geometry *g, const rd_array *data) {
    float *samples = test_alloc(rd_space_count(&data->space), sizeof *samples);
    rd_center found;
    OK(rd_array_read(data, samples, ERR));
    OK(rd_find_center(g, samples, data->space.dim[1], &found, ERR));
    return found;
}

rd_array *test_counts(rd_space space, const double *values) {
    const size_t count = rd_space_count(&space);
    uint16_t *counts = test_alloc(count, sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[i] = (uint16_t)lround(values[i]);
    space.dtype = RD_UINT16;
    rd_array *array;
    OK(rd_array_new(test_queue(), &space, "counts", &array, ERR));
    OK(rd_array_write(test_keep_array(array), counts, ERR));
    return array;
}

double *test_filled(size_t count, double value) {
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = value;
    return values;
}

double test_fact(const test_prepared *prepared, const char *key) {
    const rd_fact *fact = rd_report_find(prepared->report, key);
    return fact ? fact->values[0] : NAN;
}

bool test_warned(const test_prepared *prepared, const char *words) {
    const char *warning;
    for (size_t i = 0; (warning = rd_report_warning(prepared->report, i)); i++)
        if (strstr(warning, words))
            return true;
    return false;
}

double test_largest_difference(const double *a, const double *b, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = isfinite(a[i] - b[i]) ? fmax(largest, fabs(a[i] - b[i])) : INFINITY;
    return largest;
}

void test_add_disc(const rd_geometry *g, double x, double y, double radius, double value,
                   double *projections) {
    for (size_t view = 0; view < g->views; view++)
        for (size_t bin = 0; bin < g->bins; bin++) {
            const double u = ((double)bin - g->center) * g->detector_spacing;
            const double fan = g->divergent ? atan(u / g->source_detector) : 0;
            const double s = g->divergent ? g->source_origin * sin(fan) : u;
            const double t = g->angles[view] - fan, miss = s - x * cos(t) - y * sin(t);
            const double chord = 2 * sqrt(fmax(radius * radius - miss * miss, 0));
            for (size_t row = 0; row < g->rows; row++)
                projections[(view * g->rows + row) * g->bins + bin] += value * chord;
        }
}
