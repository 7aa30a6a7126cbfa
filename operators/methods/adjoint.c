#include "operators/methods/adjoint.h"

#include "operators/analytic/analytic.h"
#include "operators/runtime/launch.h"

typedef struct {
    int weighted;
} options;

static const rd_param params[] = {
    {RD_FLAG(options, weighted), .fallback = "false",
     .help = "Weights each view by its angle, so that all-ones data over a half turn gives pi"},
    {0}};

const rd_param_group rd_adjoint_params = {"adjoint", params, sizeof(options)};

static rd_status plan(const rd_method *method, const rd_geometry *geometry,
                      const rd_settings *settings, rd_demands *demands, rd_error *err) {
    (void)method, (void)geometry;
    options o;
    RD_CHECK(rd_params_read(&rd_adjoint_params, settings, &o, err));
    *demands = (rd_demands){.data_copies = 1 + o.weighted, .volume_copies = 1, .passes = 1};
    return RD_OK;
}

/* Each ray's share of the detector and the arc, over a voxel's share of space: this makes the
 * transpose the adjoint between continuous functions. */
static rd_status weigh_views(const rd_geometry *g, const rd_array *data, rd_array *weighted,
                             rd_error *err) {
    const rd_dtype dtype = data->space.dtype;
    const double measure = g->detector_spacing / (g->pixel_size * g->pixel_size) *
                           (g->planar ? 1 : g->row_spacing / g->pixel_size);
    rd_status st = RD_OK;
    double *weights = NULL;
    float *narrow = NULL;
    rd_buffer *table = NULL;
    RD_TRY(RD_ALLOC(weights, g->views, err));
    RD_TRY(RD_ALLOC(narrow, g->views, err));
    RD_TRY(rd_angle_weights(g, weights, err));
    for (size_t i = 0; i < g->views; i++)
        narrow[i] = (float)(weights[i] *= measure);
    RD_TRY(rd_buffer_new_table(data->queue, dtype == RD_FLOAT64 ? (void *)weights : narrow,
                               g->views * rd_dtype_size(dtype), "view weights", &table, err));
    RD_TRY(
        rd_launch(data->queue,
                  &(rd_call){.source = "kernels/methods/weigh_views.cl",
                             .dtype = dtype,
                             .kernel = "weigh_views",
                             .global = {g->rows * g->bins, g->views},
                             RD_ARGS(RD_BUF(data->buffer), RD_BUF(table), RD_BUF(weighted->buffer),
                                     RD_U64(g->rows * g->bins), RD_U64(g->views))},
                  err));
done:
    rd_buffer_release(table);
    free(narrow);
    free(weights);
    return st;
}

static rd_status run(const rd_method *method, const rd_reconstruction *job, rd_array *volume,
                     rd_error *err) {
    (void)method;
    rd_status st = RD_OK;
    options o;
    rd_op *projector = NULL;
    rd_array *weighted = NULL;
    RD_TRY(rd_params_read(&rd_adjoint_params, job->settings, &o, err));
    if (o.weighted) {
        RD_TRY(rd_array_like(job->data, &weighted, err));
        RD_TRY(weigh_views(job->geometry, job->data, weighted, err));
    }
    RD_TRY(rd_kept_projector(job->projector, job->model, volume->queue, job->geometry,
                             volume->space.dtype, &projector, err));
    RD_TRY(rd_op_apply(projector, RD_ADJOINT, 1, weighted ? weighted : job->data, 0, volume, err));
done:
    rd_op_release(projector);
    rd_array_free(weighted);
    return st;
}

const rd_method rd_method_adjoint = {
    .name = "adjoint", .groups = {&rd_adjoint_params}, .plan = plan, .run = run};
