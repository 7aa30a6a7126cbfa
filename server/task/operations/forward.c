#include "operators/array/vector.h"
#include "operators/simulate/noise.h"
#include "operators/text/json.h"
#include "server/task/layout.h"
#include "server/task/slabs.h"

#include <math.h>

typedef struct {
    rd_task *task;
    const rd_model *model;
    rd_dtype dtype;
    rd_geometry *geometry;
    rd_layout_options options;
    rd_noise_options noise;
    rd_slices slices;
    rd_layout input, result;
    rd_slabs slabs;
} forward;

static rd_status slab_cost(void *context, size_t slices, rd_slab_cost *cost, rd_error *err) {
    (void)err;
    const forward *f = context;
    const rd_geometry *g = f->geometry;
    const double real = (double)rd_dtype_size(f->dtype);
    const double stored = (double)rd_dtype_size(f->input.space.dtype);
    const double voxels = (double)slices * (double)g->height * (double)g->width;
    const double rays = (double)g->views * (double)(g->planar ? slices : g->rows) * (double)g->bins;
    /* The projector copies both arrays, and the result is reordered and written through copies. */
    *cost = (rd_slab_cost){voxels * (stored + 2 * real) + rays * 4 * real,
                           fmax(voxels * fmax(stored, real), rays * real)};
    return RD_OK;
}

static rd_status load_volume(const forward *f, const rd_slab *slab, rd_array **volume,
                             rd_error *err) {
    const rd_box box = {{f->slices.first + slab->first, 0, 0},
                        {slab->count, f->input.dim[1], f->input.dim[2]}};
    rd_statistics statistics;
    RD_CHECK(rd_layout_load(&f->input, f->task->inputs[RD_IN_DATA]->data, slab->item, &box,
                            slab->queue, "data", volume, err));
    RD_CHECK(rd_array_make_real(volume, f->dtype, err));
    RD_CHECK(rd_array_statistics(*volume, &statistics, err));
    if (statistics.not_finite)
        return rd_fail(err, RD_EINVALID, "data",
                       "%zu of the image's values are not finite in %s; replace them first",
                       statistics.not_finite, rd_dtype_name(f->dtype));
    return RD_OK;
}

static rd_status project_slab(void *context, const rd_slab *slab, rd_error *err) {
    const forward *f = context;
    rd_status st = RD_OK;
    size_t first_row = 0;
    rd_geometry *g = NULL;
    rd_op *projector = NULL;
    rd_array *volume = NULL;
    rd_array *rays = NULL;
    RD_TRY(f->geometry->planar
               ? rd_geometry_slab(f->geometry, slab->first, slab->count, &first_row, &g, err)
               : rd_geometry_copy(f->geometry, &g, err));
    RD_TRY(load_volume(f, slab, &volume, err));
    RD_TRY(f->model->create(f->model, slab->queue, g, f->dtype, &projector, err));
    RD_TRY(rd_array_new(slab->queue, &projector->range, "projections", &rays, err));
    RD_TRY(rd_op_apply(projector, RD_FORWARD, 1, volume, 0, rays, err));
    if (!isnan(f->noise.photons))
        RD_TRY(rd_add_noise(&f->noise, slab->item, rays, f->task->report, err));
    const rd_box box = {{0, first_row, 0}, {g->views, g->rows, g->bins}};
    RD_TRY(rd_layout_put(&f->result, f->task->output, slab->item, &box, rays, err));
done:
    rd_array_free(rays);
    rd_array_free(volume);
    rd_op_release(projector);
    rd_geometry_free(g);
    return st;
}

static rd_status read_request(rd_task *task, forward *f, rd_error *err) {
    RD_CHECK(rd_task_need_data(task, err));
    RD_CHECK(rd_task_inherit(task, true, err));
    RD_CHECK(rd_task_operator(task, &f->dtype, &f->model, err));
    RD_CHECK(rd_params_read(&rd_layout_params, &task->settings, &f->options, err));
    RD_CHECK(rd_params_read(&rd_noise_params, &task->settings, &f->noise, err));
    f->input = rd_layout_of(&task->inputs[RD_IN_DATA]->data->space, NULL);
    const rd_extents known = {.depth = f->input.dim[0],
                              .height = f->input.dim[1],
                              .width = f->input.dim[2],
                              .max_dimension = (size_t)task->env->options.max_dimension};
    RD_CHECK(rd_geometry_new(&task->settings, &known, task->report, &f->geometry, err));
    if (f->options.slices && !f->geometry->planar)
        return rd_fail(err, RD_EINVALID, "slices",
                       "with type=%s the rays cross the slices, so forward takes the whole volume",
                       f->geometry->type);
    return rd_slices_parse(f->options.slices, known.depth, &f->slices, err);
}

static rd_status check(rd_task *task, rd_error *err) {
    forward *f = NULL;
    RD_CHECK(RD_ALLOC(f, 1, err));
    task->state = f;
    f->task = task;
    RD_CHECK(read_request(task, f, err));
    const rd_geometry *g = f->geometry;
    const rd_space rays =
        rd_space3(f->dtype, g->views, g->planar ? f->slices.count : g->rows, g->bins);
    const bool flat = rays.dim[1] == 1 && (f->slices.single || f->input.space.rank < 3);
    f->result = rd_layout_result(&f->input.space, flat, &rays, &f->options);
    RD_CHECK(rd_answer_check(task, &f->result.space, err));
    task->estimate.updates = (double)rd_space_count(&f->input.space) * (double)g->views *
                             (double)f->slices.count / (double)g->depth;
    /* The noise's scale and its random numbers belong to the whole array. */
    const bool whole = !g->planar || !isnan(f->noise.photons);
    f->slabs = (rd_slabs){.items = f->input.items,
                          .slices = f->slices.count,
                          .style = whole ? RD_SLABS_ONE : RD_SLABS_THIN,
                          .context = f,
                          .cost = slab_cost,
                          .work = project_slab};
    RD_CHECK(rd_slabs_plan(task, &f->slabs, err));
    task->estimate.slices = 1; /* shards are slabs of a volume */
    return RD_OK;
}

static rd_status run(rd_task *task, rd_error *err) {
    const forward *f = task->state;
    RD_CHECK(rd_answer_describe(task, "sinogram", f->geometry, err));
    if (f->options.layout == RD_LAYOUT_SINOGRAMS)
        RD_CHECK(rd_json_set(task->metadata, "layout", cJSON_CreateString("sinograms"), err));
    if (f->options.transpose)
        RD_CHECK(rd_json_set(task->metadata, "transpose", cJSON_CreateTrue(), err));
    rd_answer_record(task, &rd_operator_params);
    if (!isnan(f->noise.photons))
        rd_answer_record(task, &rd_noise_params);
    RD_CHECK(rd_answer_open(task, &f->result.space, err));
    return rd_slabs_run(task, &f->slabs, err);
}

static void release(rd_task *task) {
    rd_geometry_free(((forward *)task->state)->geometry);
}

const rd_operation rd_operation_forward = {
    .name = "forward",
    .summary = "Project an image or a volume: its line integrals",
    .takes_data = true,
    .gives_array = true,
    .groups = {&rd_geometry_params, &rd_layout_params, &rd_noise_params, &rd_operator_params,
               RD_ARRAY_TO_ARRAY_GROUPS},
    .check = check,
    .run = run,
    .release = release};
