/* A volume, slab by slab. */
#include "operators/engine/works/volume.h"
#include "operators/projectors/coarse.h"

#include <math.h>

/* Room for tiles beyond this many of the largest array gains less than it would for whole arrays.
 */
#define TILE_ROOM 2.5
#define MOST_TILE_ROOM 16e9 /* bytes; beyond it, whole arrays use a device better */

/* Rays cross the slices, so an iterative method must solve for all of them to give any. */
static bool solves_everything(const rd_spec *spec) {
    return ((const rd_volume_work *)spec->state)->demands.whole_volume &&
           !spec->scan->geometry->planar;
}

/* The geometry of some of the result's slices, and the rays that it needs. */
static rd_status slab_of(const rd_spec *spec, size_t first, size_t count, rd_geometry **out,
                         rd_box *rays, rd_error *err) {
    const rd_volume_work *v = spec->state;
    const rd_geometry *whole = spec->scan->geometry;
    size_t first_row = 0;
    RD_CHECK(solves_everything(spec)
                 ? rd_geometry_slab(whole, 0, whole->depth, &first_row, out, err)
                 : rd_geometry_slab(whole, v->slices.first + first, count, &first_row, out, err));
    *rays = (rd_box){{0, first_row, 0}, {whole->views, (*out)->rows, whole->bins}};
    return RD_OK;
}

static rd_status rays_of(const rd_spec *spec, size_t first, size_t count, rd_box *rays,
                         rd_error *err) {
    rd_geometry *g = NULL;
    RD_CHECK(slab_of(spec, first, count, &g, rays, err));
    rd_geometry_free(g);
    return RD_OK;
}

static rd_status slab_cost(const rd_spec *spec, const rd_pass *pass, size_t slices, rd_cost *cost,
                           rd_error *err) {
    const rd_volume_work *v = spec->state;
    const rd_geometry *g = spec->scan->geometry;
    const double real = (double)rd_dtype_size(spec->dtype);
    double volumes = 2 + v->demands.volume_copies; /* the result is written through a copy */
    for (size_t i = 0; i < RD_IMAGE_ROLE_COUNT; i++)
        volumes += v->images[i].recorded != NULL;
    const double volume = (double)(solves_everything(spec) ? g->depth : slices) *
                          (double)(g->height * g->width) * real;
    /* A cone's outer slabs need the most rows, unless the detector's edge cuts them off. */
    const size_t room = g->planar || solves_everything(spec) ? 0 : v->slices.count - slices;
    *cost = (rd_cost){0, volume};
    for (size_t i = 0; i <= (room ? 8 : 0); i++) {
        rd_box rays = {{0, (g->rows - slices) / 2, 0}, {g->views, slices, g->bins}};
        if (!g->planar)
            RD_CHECK(rays_of(spec, room * i / 8, slices, &rays, err));
        rays.count[RD_VIEWS] = v->times ? v->times->count : g->views;
        const rd_cost feeding = rd_feed_cost(spec, pass, &rays);
        const double samples =
            (double)rd_box_count(&rays) * v->demands.data_copies +
            (v->weights.recorded
                 ? rd_chain_samples(rd_preparation_moves(spec->scan->preparation), rays)
                 : 0);
        /* Freed buffers are pooled, so the stages add up. */
        cost->total = fmax(cost->total, feeding.total + v->demands.table_bytes + volume * volumes +
                                            samples * real);
        cost->largest = fmax(cost->largest, feeding.largest);
    }
    return RD_OK;
}

static rd_status tiled_cost(const rd_spec *spec, const rd_pass *pass, size_t slices, rd_cost *cost,
                            rd_error *err) {
    const rd_volume_work *v = spec->state;
    const rd_geometry *g = spec->scan->geometry;
    (void)slices, (void)err;
    *cost = rd_feed_cost(spec, pass, &(rd_box){{0, g->rows / 2, 0}, {g->views, 1, g->bins}});
    cost->total = fmax(cost->total, v->demands.least_tile_room *
                                        (double)rd_dtype_size(spec->dtype) / sizeof(float)) +
                  v->demands.table_bytes;
    return RD_OK;
}

/* The rows that the slab below this one has not counted. */
static rd_status find_counted(const rd_block *block, rd_box *counted, rd_error *err) {
    const rd_volume_work *v = block->spec->state;
    const size_t thickness = RD_MIN(block->pass->thickness, v->slices_before + block->first);
    rd_box below;
    if (thickness == 0 || block->spec->scan->geometry->planar)
        return RD_OK;
    RD_CHECK(rays_of(block->spec, block->first - thickness, thickness, &below, err));
    const size_t end = counted->first[RD_ROWS] + counted->count[RD_ROWS];
    counted->first[RD_ROWS] =
        RD_MIN(RD_MAX(below.first[RD_ROWS] + below.count[RD_ROWS], counted->first[RD_ROWS]), end);
    counted->count[RD_ROWS] = end - counted->first[RD_ROWS];
    return RD_OK;
}

/* Narrows a slab to the block's own trial centre, or to its run of views. */
static rd_status take_item(const rd_block *block, rd_geometry **g, rd_box *rays, rd_error *err) {
    const rd_volume_work *v = block->spec->state;
    const rd_scan *scan = block->spec->scan;
    rd_geometry *own = NULL;
    if (v->times) {
        rays->first[RD_VIEWS] = v->times[block->item].first;
        rays->count[RD_VIEWS] = v->times[block->item].count;
        RD_CHECK(rd_geometry_views(*g, rays->first[RD_VIEWS], rays->count[RD_VIEWS], &own, err));
    } else if (v->trial_centers.count) {
        const double move = v->trial_centers.values[block->item] - scan->raw->center;
        RD_CHECK(rd_geometry_recenter(
            *g, (*g)->center + move / (double)scan->recording.window.binning, &own, err));
    } else {
        return RD_OK;
    }
    rd_geometry_free(*g);
    *g = own;
    return RD_OK;
}

/* An input of a block: a stack, or else a checkpoint's frames, or else the scan. */
typedef struct {
    const char *label;
    const rd_stack *stack;
    rd_frames *frames;
    rd_box box;
    rd_chain moves; /* for the weights */
} input;

static rd_status load_stack(const rd_block *block, const input *in, const rd_box *box,
                            rd_array **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *stored = NULL;
    const rd_box given = rd_chain_input(in->moves, *box);
    RD_TRY(
        rd_stack_load(in->stack, block->item, &given, block->lane->queue, in->label, &stored, err));
    RD_TRY(rd_array_make_real(&stored, block->spec->dtype, err));
    RD_TRY(rd_chain_run(in->moves,
                        &(rd_step_block){stored, block->spec->dtype, given, *box,
                                         .reusable = &(rd_reusable){0}, .holds_weights = true},
                        out, err));
done:
    rd_array_free(stored);
    return st;
}

static rd_status load_part(const rd_block *block, const input *in, const rd_box *box,
                           rd_array **out, rd_error *err) {
    rd_box counted = *box;
    if (in->frames)
        return rd_frames_load(in->frames, box, block->lane->queue, in->label, out, err);
    if (in->stack)
        return load_stack(block, in, box, out, err);
    RD_CHECK(find_counted(block, &counted, err));
    return rd_feed_load(block, block->item, box, &counted, out, err);
}

/* With a pager, it comes in bands of rows. */
static rd_status load(const rd_block *block, rd_pager *pager, input in, rd_array **out,
                      rd_error *err) {
    if (in.stack && !in.stack->recorded)
        return RD_OK;
    if (!pager)
        return load_part(block, &in, &in.box, out, err);
    const size_t *count = in.box.count;
    const rd_space space = rd_space3(in.frames ? in.frames->space.dtype : block->spec->dtype,
                                     count[0], count[1], count[2]);
    RD_CHECK(rd_array_new_in(pager, block->lane->queue, &space, in.label, out, err));
    rd_box band = in.box;
    while (band.count[RD_ROWS] > 1 &&
           (in.stack || in.frames ? 16 * rd_chain_samples(in.moves, band)
                                  : rd_feed_cost(block->spec, block->pass, &band).total) >
               (double)pager->tile_room / 2)
        band.count[RD_ROWS] /= 2;
    rd_status st = RD_OK;
    for (size_t row = 0; st == RD_OK && row < count[RD_ROWS]; row += band.count[RD_ROWS]) {
        const rd_box place = {
            {0, row, 0}, {count[0], RD_MIN(band.count[RD_ROWS], count[RD_ROWS] - row), count[2]}};
        const rd_box box = rd_box_moved(place, &in.box);
        rd_array *part = NULL;
        st = load_part(block, &in, &box, &part, err);
        st = st ? st : rd_array_paste(*out, &place, part, err);
        rd_array_free(part);
    }
    return st;
}

/* Writes a box of an array, which is the block's result or else its checkpoint. */
static rd_status put(const rd_block *block, const rd_array *array, const rd_box *box,
                     rd_output *checkpoint, rd_error *err) {
    const rd_volume_work *v = block->spec->state;
    const rd_pager *pager = rd_buffer_pager(array->buffer);
    const rd_space space =
        rd_space3(array->space.dtype, box->count[0], box->count[1], box->count[2]);
    rd_status st = RD_OK;
    for (rd_box part = {0};
         st == RD_OK && rd_box_next(&space, pager ? pager->tile_room / 8 : SIZE_MAX, &part);) {
        rd_box from = rd_box_moved(part, box), to = part;
        rd_array *cut = NULL;
        if (pager || rd_box_count(&part) != rd_space_count(&array->space))
            st = rd_array_cut(array, &from, &cut, err);
        to.first[0] += v->trial_centers.count ? block->item : block->first;
        if (st == RD_OK)
            st = checkpoint ? checkpoint->put(checkpoint, &part, cut ? cut : array, err)
                            : rd_layout_put(&v->result, block->outcome->output,
                                            v->trial_centers.count ? 0 : block->item, &to,
                                            cut ? cut : array, err);
        rd_array_free(cut);
    }
    return st;
}

static rd_status put_results(const rd_block *block, const rd_array *volume, const rd_array *state,
                             rd_error *err) {
    const rd_volume_work *v = block->spec->state;
    const size_t *dim = volume->space.dim;
    rd_outcome *outcome = block->outcome;
    if (state) {
        const rd_box all = rd_box_whole(&state->space);
        RD_CHECK(
            outcome->open_checkpoint(outcome->context, &state->space, &outcome->checkpoint, err));
        RD_CHECK(put(block, state, &all, outcome->checkpoint, err));
    }
    return put(block, volume,
               &(rd_box){{dim[0] != block->count ? v->slices.first : 0, 0, 0},
                         {block->count, dim[1], dim[2]}},
               NULL, err);
}

/* Gives the block's own file for its solver's state. */
static rd_status run_method(const rd_block *block, rd_reconstruction job, rd_array *volume,
                            rd_error *err) {
    const rd_method *method = ((const rd_volume_work *)block->spec->state)->method;
    rd_resumption own;
    char *path = NULL;
    if (block->context->resumption && method->iterative) {
        own = *block->context->resumption;
        RD_CHECK(rd_string_printf(&path, err, "%s-%zu-%zu-%zu", own.path, block->item, block->first,
                                  block->count));
        own.path = path;
        own.keeps_end = block->pass->items > 1 || block->count < block->pass->length;
        job.resumption = &own;
    }
    const rd_status st = method->run(method, &job, volume, err);
    free(path);
    return st;
}

static rd_status compute_slab(const rd_block *block, rd_error *err) {
    const rd_spec *spec = block->spec;
    const rd_volume_work *v = spec->state;
    rd_status st = RD_OK;
    rd_box rays;
    rd_geometry *g = NULL;
    rd_array *data = NULL, *weights = NULL, *volume = NULL, *images[RD_IMAGE_ROLE_COUNT] = {NULL};
    rd_array *resume = NULL, *checkpoint = NULL;
    rd_pager own = block->pass->pager, *pager = own.tile_room ? &own : NULL;
    const rd_dataset *earlier = rd_inputs_get(spec->order.inputs, "resume");
    RD_TRY(slab_of(spec, block->first, block->count, &g, &rays, err));
    RD_TRY(take_item(block, &g, &rays, err));
    RD_TRY(load(block, pager, (input){"data", .box = rays}, &data, err));
    RD_TRY(load(
        block, pager,
        (input){"weights", &v->weights, NULL, rays, rd_preparation_moves(spec->scan->preparation)},
        &weights, err));
    rd_reconstruction job = {g,
                             spec->model,
                             &spec->settings,
                             data,
                             weights,
                             block->context->monitor,
                             block->context->report,
                             .projector = v->times || v->trial_centers.count ||
                                                  block->pass->thickness < block->pass->length
                                              ? NULL
                                              : &block->lane->work};
    const rd_box voxels = {{solves_everything(spec) ? 0 : v->slices.first + block->first, 0, 0},
                           {g->depth, g->height, g->width}};
    for (size_t i = 0; i < RD_IMAGE_ROLE_COUNT; i++) {
        RD_TRY(load(block, pager, (input){rd_image_roles[i], &v->images[i], .box = voxels},
                    &images[i], err));
        job.images[i] = images[i];
    }
    const rd_space space = rd_geometry_volume(g, spec->dtype);
    RD_TRY(rd_array_new_in(pager, block->lane->queue, &space, "volume", &volume, err));
    if (earlier)
        RD_TRY(
            load(block, pager,
                 (input){"resume", NULL, earlier->data, .box = rd_box_whole(&earlier->data->space)},
                 &resume, err));
    job.resume = resume;
    job.checkpoint = spec->keeps_checkpoint ? &checkpoint : NULL;
    RD_TRY(run_method(block, job, volume, err));
    RD_TRY(put_results(block, volume, checkpoint, err));
    if (pager)
        rd_report_number(block->context->report, "tile_bytes", (double)pager->tile_room);
done:
    for (size_t i = 0; i < RD_IMAGE_ROLE_COUNT; i++)
        rd_array_free(images[i]);
    rd_array_free(checkpoint);
    rd_array_free(resume);
    rd_array_free(volume);
    rd_array_free(weights);
    rd_array_free(data);
    rd_geometry_free(g);
    return st;
}

rd_status rd_volume_schedule(rd_plan *plan, rd_error *err) {
    const rd_spec *spec = plan->spec;
    const rd_volume_work *v = spec->state;
    const rd_geometry *g = spec->scan->geometry;
    const size_t shared = v->trial_centers.count + v->time_count;
    rd_pass pass = {
        shared ? shared : spec->scan->data.layout.items,
        v->slices.count,
        v->demands.whole_volume ? RD_BLOCKS_ONE
        : v->method->iterative  ? RD_BLOCKS_FEWEST
        : g->planar             ? RD_BLOCKS_THIN
                                : RD_BLOCKS_THICK,
        rd_projector_best_depth(rd_plan_device(plan), g, spec->dtype, spec->mixes_precision),
        slab_cost,
        .work = compute_slab};
    rd_box wanted;
    RD_CHECK(rays_of(spec, 0, v->slices.count, &wanted, err));
    const rd_plan empty = *plan;
    const rd_status st = rd_feed_schedule(plan, pass, &wanted, rays_of, shared > 1, err);
    /* Tiles would not agree on the coarse rows of model=pixel. */
    if (st != RD_ETOOBIG || v->demands.least_tile_room == 0 ||
        (!g->planar && spec->model == rd_model_find("pixel") && rd_pixels_outgrow_bins(g)))
        return st;
    rd_cost whole;
    *plan = empty;
    RD_CHECK(slab_cost(spec, &pass, pass.length, &whole, err));
    pass.cost = tiled_cost;
    RD_CHECK(rd_feed_schedule(plan, pass, &wanted, rays_of, shared > 1, err));
    rd_cost least;
    RD_CHECK(tiled_cost(spec, &plan->passes[plan->count - 1], 0, &least, err));
    rd_plan_tile(plan, whole.total,
                 fmax(fmin(TILE_ROOM * whole.largest, MOST_TILE_ROOM), least.total));
    return RD_OK;
}
