/* Times one reconstruction method on data that is already on the device.
 *
 *   method-bench type=cone size=256,256,256 angles=256 ... [method=fbp] [dtype=float32]
 *       [repeats=5] [profile=1] [any of the method's parameters]
 *
 * It prints a line of name=value words; the device's name comes last, in quotes. */
#include "operators/analytic/fourier_model.h"
#include "operators/base/clock.h"
#include "operators/methods/method.h"
#include "operators/runtime/profile.h"
#include "tests/bench/timer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    int dtype, repeats, profile;
    const char *method, *model;
} bench_options;

static const char *const dtypes[] = {[RD_FLOAT32] = "float32", [RD_FLOAT64] = "float64", NULL};
static const rd_param params[] = {
    {RD_TEXT(bench_options, method), .fallback = "fbp", .help = "The method"},
    {RD_TEXT(bench_options, model), .fallback = "joseph", .help = "The projector"},
    {RD_CHOICE(bench_options, dtype, dtypes), .fallback = "float32", .help = "The precision"},
    {RD_INT(bench_options, repeats), .fallback = "5", RD_RANGE(1, 1e6),
     .help = "Timed runs, after one to warm up"},
    {RD_FLAG(bench_options, profile), .fallback = "false",
     .help = "Run once more, and list the time of each kernel"},
    {0}};
static const rd_param_group bench_params = {"Benchmark", params, sizeof(bench_options)};

/* Every row is the shadow of one centred cylinder. */
static rd_status fill_rows(void *context, void *host, rd_error *err) {
    (void)err;
    const rd_space *space = context;
    const size_t bins = space->dim[2];
    const size_t row_bytes = bins * rd_dtype_size(space->dtype);
    for (size_t bin = 0; bin < bins; bin++) {
        const double offset = ((double)bin + 0.5) / (double)bins - 0.5;
        const double value = 2 * (double)bins * sqrt(fmax(0.16 - offset * offset, 0));
        if (space->dtype == RD_FLOAT64)
            ((double *)host)[bin] = value;
        else
            ((float *)host)[bin] = (float)value;
    }
    for (size_t row = 1; row < space->dim[0] * space->dim[1]; row++)
        memcpy((char *)host + row * row_bytes, host, row_bytes);
    return RD_OK;
}

static rd_status run_once(const rd_method *method, const rd_reconstruction *job, rd_array *volume,
                          double *seconds, rd_error *err) {
    const double start = rd_now();
    RD_CHECK(method->run(method, job, volume, err));
    RD_CHECK(rd_queue_finish(volume->queue, err));
    *seconds = rd_now() - start;
    return RD_OK;
}

static rd_status print_profile(const rd_method *method, const rd_reconstruction *job,
                               rd_array *volume, rd_error *err) {
    rd_profile *profile = NULL;
    double seconds = 0;
    RD_CHECK(rd_profile_new(true, &profile, err));
    rd_queue_set_profile(volume->queue, profile);
    const rd_status st = run_once(method, job, volume, &seconds, err);
    rd_queue_set_profile(volume->queue, NULL);
    const rd_timing_total *total = NULL;
    for (size_t i = 0; st == RD_OK && (total = rd_profile_total(profile, i)); i++)
        printf("  %-8s %-24s %6zu calls %10.3f ms\n", rd_phase_name(total->phase), total->name,
               total->calls, 1e3 * total->seconds);
    rd_profile_free(profile);
    return st;
}

static rd_status measure(rd_queue *queue, const rd_method *method, rd_reconstruction job,
                         const bench_options *options, rd_error *err) {
    rd_status st = RD_OK;
    const rd_geometry *g = job.geometry;
    const rd_space data_space = rd_geometry_projections(g, (rd_dtype)options->dtype);
    const rd_space volume_space = rd_geometry_volume(g, (rd_dtype)options->dtype);
    rd_array *data = NULL;
    rd_array *volume = NULL;
    rd_demands demands = {0};
    RD_TRY(method->plan(method, g, job.settings, &demands, err));
    RD_TRY(rd_array_new(queue, &data_space, "data", &data, err));
    RD_TRY(rd_array_new(queue, &volume_space, "volume", &volume, err));
    RD_TRY(rd_buffer_produce(queue, data->buffer, rd_space_bytes(&data_space), fill_rows,
                             &data->space, err));
    job.data = data;
    double best = INFINITY;
    for (int run = 0; run <= options->repeats; run++) {
        double seconds = 0;
        RD_TRY(run_once(method, &job, volume, &seconds, err));
        best = run > 0 ? fmin(best, seconds) : best;
    }
    printf("method=%s type=%s dtype=%s size=%zu,%zu,%zu views=%zu seconds=%.6f ms_per_slice=%.4f "
           "device=\"%s\"\n",
           method->name, g->type, dtypes[options->dtype], g->depth, g->height, g->width, g->views,
           best, 1e3 * best / (double)g->depth, rd_queue_info(queue)->name);
    if (options->profile)
        RD_TRY(print_profile(method, &job, volume, err));
done:
    rd_array_free(volume);
    rd_array_free(data);
    return st;
}

static rd_status run(rd_queue *queue, const rd_geometry *geometry, const rd_settings *settings,
                     rd_error *err) {
    bench_options options = {0};
    RD_CHECK(rd_params_read(&bench_params, settings, &options, err));
    const rd_method *method = rd_method_find(options.method);
    const rd_model *model = strcmp(options.model, rd_fourier_model.name) == 0
                                ? &rd_fourier_model
                                : rd_model_find(options.model);
    if (!method || !model)
        return rd_fail(err, RD_EINVALID, NULL, "there is no %s '%s'", method ? "model" : "method",
                       method ? options.model : options.method);
    return measure(queue, method, (rd_reconstruction){geometry, model, .settings = settings},
                   &options, err);
}

int main(int argc, char **argv) {
    return timer_main("method-bench", argc, argv, run);
}
