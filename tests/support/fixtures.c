#include "tests/support/fixtures.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static rd_runtime *runtime;
static rd_queue *queue;

static void close_device(void) {
    rd_queue_close(queue);
    rd_runtime_close(runtime);
}

rd_runtime *test_runtime(void) {
    if (!runtime) {
        const rd_runtime_options options = {.cache_dir = getenv("RADOND_CACHE_DIR"),
                                            .devices = getenv("RADOND_DEVICE")};
        OK(rd_runtime_open(&options, &runtime, ERR));
        printf("on %s ... ", rd_device_get_info(rd_runtime_device(runtime, 0))->name);
        atexit(close_device);
    }
    return runtime;
}

rd_queue *test_queue(void) {
    if (!queue)
        OK(rd_queue_open(rd_runtime_device(test_runtime(), 0), &queue, ERR));
    return queue;
}

static void release_settings(void *settings) {
    rd_settings_free(settings);
}

static void release_geometry(void *geometry) {
    rd_geometry_free(geometry);
}

static void release_array(void *array) {
    rd_array_free(array);
}

static void release_op(void *op) {
    rd_op_release(op);
}

__attribute__((format(printf, 1, 0))) static rd_settings *parse(const char *format, va_list args) {
    char *words = NULL;
    REQUIRE(vasprintf(&words, format, args) >= 0);
    test_defer(words, free);
    rd_settings *settings = test_defer(test_alloc(1, sizeof *settings), release_settings);
    OK(rd_settings_parse(settings, words, ERR));
    return settings;
}

const rd_settings *test_settings(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const rd_settings *settings = parse(format, args);
    va_end(args);
    return settings;
}

const rd_geometry *test_geometry(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const rd_settings *settings = parse(format, args);
    va_end(args);
    rd_geometry *geometry = NULL;
    OK(rd_geometry_new(settings, &(rd_extents){0}, NULL, &geometry, ERR));
    return test_defer(geometry, release_geometry);
}

rd_array *test_keep_array(rd_array *array) {
    return test_defer(array, release_array);
}

rd_op *test_keep_op(rd_op *op) {
    return test_defer(op, release_op);
}

rd_array *test_array(rd_space space, const double *values) {
    rd_array *array = NULL;
    OK(rd_array_new(test_queue(), &space, "test", &array, ERR));
    test_keep_array(array);
    const size_t count = rd_space_count(&space);
    void *host = test_alloc(count, rd_dtype_size(space.dtype));
    for (size_t i = 0; i < count; i++) {
        const double value = values ? values[i] : NAN;
        if (space.dtype == RD_FLOAT64)
            ((double *)host)[i] = value;
        else
            ((float *)host)[i] = (float)value;
    }
    OK(rd_array_write(array, host, ERR));
    return array;
}

rd_array *test_random_array(rd_space space) {
    const size_t count = rd_space_count(&space);
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = test_uniform(-1, 1);
    return test_array(space, values);
}

double *test_values(const rd_array *array) {
    const size_t count = rd_space_count(&array->space);
    void *host = test_alloc(count, rd_dtype_size(array->space.dtype));
    OK(rd_array_read(array, host, ERR));
    if (array->space.dtype == RD_FLOAT64)
        return host;
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = ((const float *)host)[i];
    return values;
}

rd_array *test_apply(rd_op *op, rd_direction direction, const rd_array *in) {
    rd_array *out = test_array(direction == RD_FORWARD ? op->range : op->domain, NULL);
    OK(rd_op_apply(op, direction, 1, in, 0, out, ERR));
    return out;
}

static double host_dot(const rd_array *a, const rd_array *b) {
    const double *left = test_values(a);
    const double *right = test_values(b);
    const size_t count = rd_space_count(&a->space);
    long double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (long double)left[i] * right[i];
    return (double)sum;
}

double test_adjoint_mismatch(rd_op *op) {
    const rd_array *x = test_random_array(op->domain);
    const rd_array *y = test_random_array(op->range);
    const rd_array *ax = test_apply(op, RD_FORWARD, x);
    const rd_array *aty = test_apply(op, RD_ADJOINT, y);
    const double mismatch = fabs(host_dot(ax, y) - host_dot(x, aty));
    return mismatch == 0 ? 0 : mismatch / sqrt(host_dot(ax, ax) * host_dot(y, y));
}

bool test_has_float64(void) {
    if (!rd_queue_info(test_queue())->has_float64)
        test_skip("float64", "the device lacks it");
    return rd_queue_info(test_queue())->has_float64;
}
