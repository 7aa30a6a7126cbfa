/* Projects an image or a volume. */
#include "operators/array/vector.h"
#include "operators/engine/layout.h"
#include "operators/engine/works/works.h"
#include "operators/methods/method.h"
#include "operators/simulate/noise.h"
#include "operators/text/json.h"

#include <math.h>

typedef struct {
    rd_geometry *geometry;
    rd_layout_options options;
    rd_noise_options noise;
    rd_slices slices;
    rd_layout input, result;
} forward;

static rd_status slab_cost(const rd_spec *spec, const rd_pass *pass, size_t slices, rd_cost *cost,
                           rd_error *err) {
    (void)pass, (void)err;
    const forward *f = spec->state;
    const rd_geometry *g = f->geometry;
    const double real = (double)rd_dtype_size(spec->dtype),
                 stored = (double)rd_dtype_size(f->input.space.dtype);
    const double voxels = (double)slices * (double)g->height * (double)g->width;
    const double rays = (double)g->views * (double)(g->planar ? slices : g->rows) * (double)g->bins;
    /* The projector copies both arrays, and the result is reordered and written through copies. */
    *cost = (rd_cost){voxels * (stored + 2 * real) + rays * 4 * real,
                      fmax(voxels * fmax(stored, real), rays * real)};
    return RD_OK;
}

static rd_status load_volume(const rd_block *block, rd_array **volume, rd_error *err) {
    const forward *f = block->spec->state;
    const rd_box box = {{f->slices.first + block->first, 0, 0},
                        {block->count, f->input.dim[1], f->input.dim[2]}};
    RD_CHECK(rd_layout_load(&f->input, rd_inputs_get(block->spec->order.inputs, "data")->data,
                            block->item, &box, block->lane->queue, "data", volume, err));
    RD_CHECK(rd_array_make_real(volume, block->spec->dtype, err));
    return rd_check_finite(*volume, err);
}

static rd_status project_slab(const rd_block *block, rd_error *err) {
    const rd_spec *spec = block->spec;
    const forward *f = spec->state;
    rd_status st = RD_OK;
    size_t first_row = 0;
    rd_geometry *g = NULL;
    rd_op *projector = NULL;
    rd_array *volume = NULL, *rays = NULL;
    RD_TRY(f->geometry->planar
               ? rd_geometry_slab(f->geometry, block->first, block->count, &first_row, &g, err)
               : rd_geometry_copy(f->geometry, &g, err));
    RD_TRY(load_volume(block, &volume, err));
    RD_TRY(rd_kept_projector(block->count == block->pass->thickness ? &block->lane->work : NULL,
                             spec->model, block->lane->queue, g, spec->dtype, &projector, err));
    RD_TRY(rd_array_new(block->lane->queue, &projector->range, "projections", &rays, err));
    RD_TRY(rd_op_apply(projector, RD_FORWARD, 1, volume, 0, rays, err));
    if (!isnan(f->noise.photons))
        RD_TRY(rd_add_noise(&f->noise, block->item, rays, block->context->report, err));
    const rd_box box = {{0, first_row, 0}, {g->views, g->rows, g->bins}};
    RD_TRY(rd_layout_put(&f->result, block->outcome->output, block->item, &box, rays, err));
done:
    rd_array_free(rays);
    rd_array_free(volume);
    rd_op_release(projector);
    rd_geometry_free(g);
    return st;
}

static rd_status resolve(rd_spec *spec, rd_report *report, rd_error *err) {
    forward *f = spec->state;
    RD_CHECK(rd_inputs_need_data(spec->order.inputs, err));
    RD_CHECK(rd_params_read(&rd_layout_params, &spec->settings, &f->options, err));
    RD_CHECK(rd_params_read(&rd_noise_params, &spec->settings, &f->noise, err));
    f->input = rd_layout_of(&rd_inputs_get(spec->order.inputs, "data")->data->space, NULL);
    const rd_extents known = {.depth = f->input.dim[0],
                              .height = f->input.dim[1],
                              .width = f->input.dim[2],
                              .max_dimension = (size_t)spec->engine->options.max_dimension};
    RD_CHECK(rd_geometry_new(&spec->settings, &known, report, &f->geometry, err));
    const rd_geometry *g = spec->geometry = f->geometry;
    if (f->options.slices && !g->planar)
        return rd_fail(err, RD_EINVALID, "slices",
                       "with type=%s the rays cross the slices, so forward takes the whole volume",
                       g->type);
    RD_CHECK(rd_slices_parse(f->options.slices, known.depth, &f->slices, err));
    const rd_space rays =
        rd_space3(spec->dtype, g->views, g->planar ? f->slices.count : g->rows, g->bins);
    const bool is_flat = rays.dim[1] == 1 && (f->slices.single || f->input.space.rank < 3);
    f->result = rd_layout_result(&f->input.space, is_flat, &rays, &f->options);
    spec->result = f->result.space;
    spec->content = "sinogram";
    spec->updates = (double)rd_space_count(&f->input.space) * (double)g->views *
                    (double)f->slices.count / (double)g->depth;
    return RD_OK;
}

static rd_status schedule(rd_plan *plan, rd_error *err) {
    const forward *f = plan->spec->state;
    /* The noise's scale and its random numbers belong to the whole array. */
    const bool is_whole = !f->geometry->planar || !isnan(f->noise.photons);
    return rd_plan_add(plan,
                       (rd_pass){f->input.items, f->slices.count,
                                 is_whole ? RD_BLOCKS_ONE : RD_BLOCKS_THIN,
                                 rd_projector_best_depth(rd_plan_device(plan), f->geometry,
                                                         plan->spec->dtype, false),
                                 slab_cost, .work = project_slab},
                       err);
}

static rd_status describe(const rd_spec *spec, cJSON *record, rd_report *report, rd_error *err) {
    (void)report;
    const forward *f = spec->state;
    if (f->options.layout == RD_LAYOUT_SINOGRAMS)
        RD_CHECK(rd_json_set(record, "layout", cJSON_CreateString("sinograms"), err));
    return f->options.transpose == 1 ? rd_json_set(record, "transpose", cJSON_CreateTrue(), err)
                                     : RD_OK;
}

static void release(void *state) {
    rd_geometry_free(((forward *)state)->geometry);
}

const rd_work rd_work_forward = {sizeof(forward), RD_TAKES_IMAGE, resolve,
                                 schedule,        describe,       release};
