#include "tests/unit/steps/scans.h"

#include <math.h>
#include <string.h>

static void free_report(void *report) {
    rd_report_free(report);
}

static void free_preparation(void *preparation) {
    rd_preparation_free(preparation);
}

static const rd_array *some_rows(const rd_array *frames, size_t first, size_t rows) {
    if (!frames)
        return NULL;
    rd_box box = rd_box_whole(&frames->space);
    box.first[1] = first;
    box.count[1] = rows;
    rd_array *part;
    OK(rd_array_cut(frames, &box, &part, ERR));
    return test_keep_array(part);
}

test_prepared test_prepare(const test_scan *scan, const char *words, rd_dtype dtype,
                           size_t slab_rows) {
    const rd_settings *settings = test_settings("%s", words);
    const rd_geometry *g = scan->geometry;
    test_prepared result;
    rd_preparation *preparation;
    rd_detector_window window;
    OK(rd_report_new(&result.report, ERR));
    test_defer(result.report, free_report);
    OK(rd_preparation_new(settings, g, scan->flats, &preparation, ERR));
    test_defer(preparation, free_preparation);
    OK(rd_prepare_window(settings, g->rows, g->bins, &window, ERR));
    const size_t rows = window.rows / window.row_binning, bins = window.bins / window.binning;
    const size_t step = slab_rows ? slab_rows : rows;
    result.array = test_array(rd_space3(dtype, g->views, rows, bins), NULL);
    for (size_t row = 0; row < rows; row += step) {
        const rd_box box = {{0, row, 0}, {g->views, RD_MIN(step, rows - row), bins}};
        size_t first, count;
        rd_preparation_rows(preparation, row, box.count[1], &first, &count);
        const rd_raw_slab slab = {.data = some_rows(scan->data, first, count),
                                  .flats = some_rows(scan->flats, first, count),
                                  .darks = some_rows(scan->darks, first, count),
                                  .flats_before = scan->flats_before,
                                  .first_row = row,
                                  .rows = box.count[1]};
        rd_array *part;
        OK(rd_prepare(preparation, &slab, dtype, result.report, &part, ERR));
        OK(rd_array_paste(result.array, &box, test_keep_array(part), ERR));
    }
    result.values = test_values(result.array);
    return result;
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
