/* A volume, slab by slab. */
#include "operators/engine/works/volume.h"

#include <math.h>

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
        /* Freed buffers are pooled, so the stages add up. */
        cost->total =
            fmax(cost->total, feeding.total + v->demands.table_bytes + volume * volumes +
                                  (double)rd_box_count(&rays) * real *
                                      (v->demands.data_copies + (v->weights.recorded != NULL)));
        cost->largest = fmax(cost->largest, feeding.largest);
    }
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

static rd_status load_extra(const rd_block *block, const rd_stack *stack, const char *label,
                            const rd_box *box, rd_array **out, rd_error *err) {
    if (!stack->recorded)
        return RD_OK;
    RD_CHECK(rd_stack_load(stack, block->item, box, block->lane->queue, label, out, err));
    return rd_array_make_real(out, block->spec->dtype, err);
}

static rd_status put_slab(const rd_block *block, const rd_array *volume, rd_error *err) {
    const rd_volume_work *v = block->spec->state;
    const size_t *dim = volume->space.dim;
    rd_box box = {{v->slices.first, 0, 0}, {block->count, dim[1], dim[2]}};
    rd_array *part = NULL;
    if (dim[0] != block->count)
        RD_CHECK(rd_array_cut(volume, &box, &part, err));
    box.first[0] = v->trial_centers.count ? block->item : block->first;
    const rd_status st =
        rd_layout_put(&v->result, block->outcome->output, v->trial_centers.count ? 0 : block->item,
                      &box, part ? part : volume, err);
    rd_array_free(part);
    return st;
}

static rd_status put_checkpoint(rd_outcome *outcome, const rd_array *state, rd_error *err) {
    const rd_box all = rd_box_whole(&state->space);
    RD_CHECK(outcome->open_checkpoint(outcome->context, &state->space, &outcome->checkpoint, err));
    return outcome->checkpoint->put(outcome->checkpoint, &all, state, err);
}

static rd_status compute_slab(const rd_block *block, rd_error *err) {
    const rd_spec *spec = block->spec;
    const rd_volume_work *v = spec->state;
    rd_status st = RD_OK;
    rd_box rays;
    rd_geometry *g = NULL;
    rd_array *data = NULL, *weights = NULL, *volume = NULL, *images[RD_IMAGE_ROLE_COUNT] = {NULL};
    rd_array *resume = NULL, *checkpoint = NULL;
    const rd_dataset *earlier = rd_inputs_get(spec->order.inputs, "resume");
    RD_TRY(slab_of(spec, block->first, block->count, &g, &rays, err));
    RD_TRY(take_item(block, &g, &rays, err));
    rd_box counted = rays;
    RD_TRY(find_counted(block, &counted, err));
    RD_TRY(rd_feed_load(block, block->item, &rays, &counted, &data, err));
    RD_TRY(load_extra(block, &v->weights, "weights", &rays, &weights, err));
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
        RD_TRY(load_extra(block, &v->images[i], rd_image_roles[i], &voxels, &images[i], err));
        job.images[i] = images[i];
    }
    const rd_space space = rd_geometry_volume(g, spec->dtype);
    RD_TRY(rd_array_new(block->lane->queue, &space, "volume", &volume, err));
    if (earlier) {
        const rd_box all = rd_box_whole(&earlier->data->space);
        RD_TRY(rd_frames_load(earlier->data, &all, block->lane->queue, "resume", &resume, err));
    }
    job.resume = resume;
    job.checkpoint = spec->keeps_checkpoint ? &checkpoint : NULL;
    RD_TRY(v->method->run(v->method, &job, volume, err));
    if (checkpoint)
        RD_TRY(put_checkpoint(block->outcome, checkpoint, err));
    RD_TRY(put_slab(block, volume, err));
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
    const rd_pass pass = {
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
    return rd_feed_schedule(plan, pass, &wanted, rays_of, shared > 1, err);
}
