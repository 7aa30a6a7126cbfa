/* Times one projector on random data that is already on the device.
 *
 *   operator-bench type=fan size=512 angles=512 ... [model=joseph] [dtype=float32]
 *       [work=forward,adjoint,backproject] [variant=cpu] [repeats=5] [check=1]
 *
 * It prints a line of name=value words for each work; the device's name comes last, in quotes. */
#include "operators/array/vector.h"
#include "operators/base/clock.h"
#include "operators/projectors/backend.h"
#include "tests/bench/timer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    int model, dtype, repeats, check;
    const char *work, *variant;
} bench_options;

static const char *const models[] = {
    [RD_WEIGHTS_JOSEPH] = "joseph", [RD_WEIGHTS_PIXEL] = "pixel", NULL};
static const char *const dtypes[] = {[RD_FLOAT32] = "float32", [RD_FLOAT64] = "float64", NULL};
static const rd_param params[] = {
    {RD_CHOICE(bench_options, model, models), .fallback = "joseph", .help = "The projector"},
    {RD_CHOICE(bench_options, dtype, dtypes), .fallback = "float32", .help = "The precision"},
    {RD_TEXT(bench_options, work), .fallback = "forward,adjoint",
     .help = "Any of forward, adjoint and backproject"},
    {RD_TEXT(bench_options, variant), .automatic = "by the device", .help = "The kernels"},
    {RD_INT(bench_options, repeats), .fallback = "5", RD_RANGE(1, 1e6),
     .help = "Timed runs, after one to warm up"},
    {RD_FLAG(bench_options, check), .fallback = "false", .help = "Compare with the plain variant"},
    {0}};
static const rd_param_group bench_params = {"Benchmark", params, sizeof(bench_options)};

typedef struct {
    const char *name;
    rd_direction direction;
    bool is_fbp;
} work;

static const work works[] = {{"forward", RD_FORWARD, false},
                             {"adjoint", RD_ADJOINT, false},
                             {"backproject", RD_ADJOINT, true}};

static rd_status fill_randomly(void *context, void *host, rd_error *err) {
    (void)err;
    const rd_space *space = context;
    const size_t count = rd_space_count(space);
    uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const double value = (double)(state >> 40) / (1 << 23) - 1;
        if (space->dtype == RD_FLOAT64)
            ((double *)host)[i] = value;
        else
            ((float *)host)[i] = (float)value;
    }
    return RD_OK;
}

static rd_status best_time(rd_op *op, rd_direction direction, const rd_array *in, rd_array *out,
                           int repeats, double *best, rd_error *err) {
    *best = INFINITY;
    for (int run = 0; run <= repeats; run++) {
        const double start = rd_now();
        RD_CHECK(rd_op_apply(op, direction, 1, in, 0, out, err));
        RD_CHECK(rd_queue_finish(op->queue, err));
        const double seconds = rd_now() - start;
        if (run > 0)
            *best = fmin(*best, seconds);
    }
    return RD_OK;
}

/* The relative L2 distance of `out` from the plain variant's result. It overwrites `out`. */
static rd_status distance_from_plain(rd_projection projection, rd_direction direction,
                                     const rd_array *in, rd_array *out, double *distance,
                                     rd_error *err) {
    rd_status st = RD_OK;
    rd_op *plain = NULL;
    double norm = 0;
    double difference = 0;
    projection.variant = RD_VARIANT_PLAIN;
    RD_TRY(rd_projector_new(&projection, &plain, err));
    RD_TRY(rd_array_dot(out, out, &norm, err));
    RD_TRY(rd_op_apply(plain, direction, -1, in, 1, out, err));
    RD_TRY(rd_array_dot(out, out, &difference, err));
    *distance = sqrt(difference / norm);
done:
    rd_op_release(plain);
    return st;
}

static rd_status measure(rd_projection projection, const work *job, const bench_options *options,
                         rd_error *err) {
    rd_status st = RD_OK;
    rd_op *op = NULL;
    rd_array *in = NULL;
    rd_array *out = NULL;
    rd_queue *queue = projection.queue;
    const rd_geometry *g = projection.geometry;
    const bool is_forward = job->direction == RD_FORWARD;
    double seconds = 0;
    double distance = 0;
    projection.weights = job->is_fbp ? RD_WEIGHTS_FBP : (rd_weights)options->model;
    RD_TRY(rd_projector_new(&projection, &op, err));
    RD_TRY(rd_array_new(queue, is_forward ? &op->domain : &op->range, "in", &in, err));
    RD_TRY(rd_array_new(queue, is_forward ? &op->range : &op->domain, "out", &out, err));
    RD_TRY(rd_buffer_produce(queue, in->buffer, rd_space_bytes(&in->space), fill_randomly,
                             &in->space, err));
    RD_TRY(best_time(op, job->direction, in, out, options->repeats, &seconds, err));
    if (options->check)
        RD_TRY(distance_from_plain(projection, job->direction, in, out, &distance, err));

    printf("work=%s type=%s model=%s dtype=%s variant=%s size=%zu,%zu,%zu views=%zu seconds=%.6f "
           "gups=%.3f ",
           job->name, g->type, job->is_fbp ? "fbp" : models[options->model], dtypes[options->dtype],
           rd_variant_name(projection.variant), g->depth, g->height, g->width, g->views, seconds,
           (double)rd_space_count(&op->domain) * (double)g->views / seconds / 1e9);
    if (options->check)
        printf("error=%.2e ", distance);
    printf("device=\"%s\"\n", rd_queue_info(queue)->name);
    fflush(stdout);
done:
    rd_array_free(out);
    rd_array_free(in);
    rd_op_release(op);
    return st;
}

static rd_status measure_all(rd_projection projection, const bench_options *options,
                             rd_error *err) {
    RD_CHECK(rd_variant_choose(projection.queue, &projection.variant, err));
    if (options->variant && !rd_variant_parse(options->variant, &projection.variant))
        return rd_fail(err, RD_EINVALID, "variant", "there is no variant '%s'", options->variant);
    size_t measured = 0;
    for (const work *job = works; job < works + RD_COUNT(works); job++) {
        if (strstr(options->work, job->name)) {
            RD_CHECK(measure(projection, job, options, err));
            measured++;
        }
    }
    if (measured == 0)
        return rd_fail(err, RD_EINVALID, "work", "work is forward, adjoint or backproject");
    return RD_OK;
}

static rd_status run(rd_queue *queue, const rd_geometry *geometry, const rd_settings *settings,
                     rd_error *err) {
    bench_options options = {0};
    RD_CHECK(rd_params_read(&bench_params, settings, &options, err));
    const rd_projection projection = {
        .queue = queue, .geometry = geometry, .dtype = (rd_dtype)options.dtype};
    return measure_all(projection, &options, err);
}

int main(int argc, char **argv) {
    return timer_main("operator-bench", argc, argv, run);
}
