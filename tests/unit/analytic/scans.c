#include "tests/unit/analytic/scans.h"

#include "operators/base/text.h"
#include "operators/geometry/vec3.h"

#include <string.h>

static double line_integral(const rd_geometry *g, const rd_view *view, const double point[3],
                            const shape *object) {
    double ray[3] = {0, 0, 0};
    double offset[3] = {0, 0, 0};
    double slope[3] = {0, 0, 0};
    for (int k = 0; k < (g->planar ? 2 : 3); k++) {
        ray[k] = g->divergent ? point[k] - view->source[k] : view->source[k];
        offset[k] = (point[k] + g->volume_center[k] - object->center[k]) / object->radii[k];
        slope[k] = ray[k] / object->radii[k];
    }
    const double stretch = rd_length3(ray) / rd_length3(slope);
    rd_advance3(offset, -rd_dot3(offset, slope) / rd_dot3(slope, slope), slope);
    const double miss = rd_dot3(offset, offset);
    return stretch *
           (object->smooth ? sqrt(2 * M_PI) * exp(-miss / 2) : 2 * sqrt(fmax(1 - miss, 0)));
}

double *exact_scan(const rd_geometry *geometry, shape object) {
    double *scan = test_alloc(geometry->views * geometry->rows * geometry->bins, sizeof *scan);
    double *next = scan;
    for (const rd_view *view = geometry->view; view < geometry->view + geometry->views; view++)
        for (size_t row = 0; row < geometry->rows; row++)
            for (size_t bin = 0; bin < geometry->bins; bin++) {
                double point[3] = {view->origin[0], view->origin[1], view->origin[2]};
                rd_advance3(point, (double)bin, view->u);
                rd_advance3(point, (double)row, view->v);
                *next++ = line_integral(geometry, view, point, &object) *
                          (geometry->planar ? (double)row + 1 : 1);
            }
    return scan;
}

/* In multiples of the shape's size. */
static double distance_from(const rd_geometry *g, size_t index, const shape *object) {
    const size_t at[3] = {index % g->width, index / g->width % g->height,
                          index / g->width / g->height};
    const size_t size[3] = {g->width, g->height, g->depth};
    double offset[3] = {0, 0, 0};
    for (int k = 0; k < (g->planar ? 2 : 3); k++) {
        const double steps = ((double)at[k] - ((double)size[k] - 1) / 2) * (k == 1 ? -1 : 1);
        offset[k] =
            (steps * g->pixel_size + g->volume_center[k] - object->center[k]) / object->radii[k];
    }
    return rd_length3(offset);
}

double *exact_bell(const rd_geometry *geometry, shape object) {
    const size_t count = geometry->depth * geometry->height * geometry->width;
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = exp(-pow(distance_from(geometry, i, &object), 2) / 2);
    return values;
}

static void release_report(void *report) {
    rd_report_free(report);
}

picture reconstruct_data(const rd_analytic *method, const rd_geometry *geometry,
                         const rd_array *data, const char *words) {
    rd_report *report = NULL;
    OK(rd_report_new(&report, ERR));
    test_defer(report, release_report);
    rd_array *volume = test_array(rd_geometry_volume(geometry, data->space.dtype), NULL);
    if (data->queue != volume->queue)
        volume = as_on_a_gpu(volume);
    double copies[2];
    OK(method->plan(geometry, &copies[0], &copies[1], ERR));
    OK(method->run(geometry, test_settings("%s", words), data, volume, report, ERR));
    const rd_fact *weighting = rd_report_find(report, "weighting");
    const char *warning = rd_report_warning(report, 0);
    REQUIRE(weighting);
    return (picture){geometry, test_values(volume), rd_space_count(&volume->space), weighting->text,
                     warning ? warning : ""};
}

picture reconstruct(const rd_analytic *method, const rd_geometry *geometry, shape object,
                    const char *words) {
    const rd_space space = rd_geometry_projections(geometry, RD_FLOAT32);
    return reconstruct_data(method, geometry, test_array(space, exact_scan(geometry, object)),
                            words);
}

spread spread_within(picture image, shape region, double from, double to) {
    spread result = {INFINITY, -INFINITY, 0};
    size_t count = 0;
    for (size_t i = 0; i < image.count; i++) {
        const double distance = distance_from(image.geometry, i, &region);
        if (distance < from || distance >= to)
            continue;
        REQUIRE(isfinite(image.values[i]));
        result.low = fmin(result.low, image.values[i]);
        result.high = fmax(result.high, image.values[i]);
        result.mean += image.values[i];
        count++;
    }
    REQUIRE(count > 0);
    result.mean /= (double)count;
    return result;
}

double core_mean(picture image, shape object) {
    return spread_within(image, object, 0, 0.5).mean;
}

double largest_difference(picture a, picture b, double radius) {
    REQUIRE(a.count == b.count);
    double *difference = test_alloc(a.count, sizeof *difference);
    for (size_t i = 0; i < a.count; i++)
        difference[i] = fabs(a.values[i] - b.values[i]);
    a.values = difference;
    return spread_within(a, DISC(radius), 0, 1).high;
}

void find_centroid(picture image, double centroid[2]) {
    const double threshold = spread_within(image, DISC(1), 0, INFINITY).high / 10;
    double sums[3] = {0, 0, 0};
    for (size_t i = 0; i < image.count; i++) {
        const size_t row = i / image.geometry->width;
        const double at[3] = {(double)row, (double)(i % image.geometry->width), 1};
        rd_advance3(sums, image.values[i] > threshold ? image.values[i] : 0, at);
    }
    centroid[0] = sums[0] / sums[2];
    centroid[1] = sums[1] / sums[2];
}

const char *number_list(const double *values, size_t count) {
    rd_text text = {0};
    for (size_t i = 0; i < count; i++)
        rd_text_printf(&text, "%s%.17g", i ? "," : "", values[i]);
    OK(rd_text_check(&text, ERR));
    return test_defer(text.data, free);
}

static rd_runtime *gpu_runtime;
static rd_queue *gpu_queue;

static void close_gpu(void) {
    rd_queue_close(gpu_queue);
    rd_runtime_close(gpu_runtime);
}

rd_array *as_on_a_gpu(const rd_array *array) {
    if (!gpu_runtime) {
        const rd_runtime_options options = {getenv("RADOND_CACHE_DIR"),
                                            .devices = getenv("RADOND_DEVICE")};
        const bool already_set = getenv("RADOND_AS_GPU");
        setenv("RADOND_AS_GPU", "1", 0);
        const rd_status opened = rd_runtime_open(&options, &gpu_runtime, ERR);
        if (!already_set)
            unsetenv("RADOND_AS_GPU");
        OK(opened);
        OK(rd_queue_open(rd_runtime_device(gpu_runtime, 0), &gpu_queue, ERR));
        atexit(close_gpu);
    }
    rd_array *copy = NULL;
    void *host = test_alloc(rd_space_bytes(&array->space), 1);
    OK(rd_array_new(gpu_queue, &array->space, "test", &copy, ERR));
    test_keep_array(copy);
    OK(rd_array_read(array, host, ERR));
    OK(rd_array_write(copy, host, ERR));
    return copy;
}
