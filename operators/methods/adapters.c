#include "operators/methods/adapters.h"

#include "operators/analytic/analytic.h"
#include "operators/array/box.h"
#include "operators/array/vector.h"
#include "operators/methods/margin.h"
#include "operators/projectors/region.h"
#include "operators/projectors/tiled.h"
#include "operators/solvers/solver.h"

#include <math.h>

/* A projector may work on rearranged copies of both its arrays. */
static const double projector_copies = 1.25;
enum { BYTES_PER_SUBSET = 8192 };

rd_status rd_plan_analytic(const rd_method *method, const rd_geometry *geometry,
                           const rd_settings *settings, rd_demands *demands, rd_error *err) {
    const rd_analytic *analytic = method->algorithm;
    *demands = (rd_demands){.passes = 1};
    RD_CHECK(rd_params_check(&rd_filter_params, settings, err));
    return analytic->plan(geometry, &demands->data_copies, &demands->volume_copies, err);
}

rd_status rd_run_analytic(const rd_method *method, const rd_reconstruction *job, rd_array *volume,
                          rd_error *err) {
    const rd_analytic *analytic = method->algorithm;
    RD_CHECK(rd_monitor_step(job->monitor, 0, err));
    RD_CHECK(analytic->run(job->geometry, job->settings, job->data, volume, job->report, err));
    return rd_monitor_step(job->monitor, 1, err);
}

/* An iteration's cost with coarse surroundings, as a share; 1 where they would not serve. They rest
 * on FBP, which needs a half turn with about as many different views as bins, and knows no weights
 * or mask. */
static double coarse_cost(const rd_geometry *g, const rd_box *wanted, bool has_weights_or_mask) {
    double data_copies = 0, volume_copies = 0;
    rd_error ignored;
    const double cost = rd_region_cost(g, wanted);
    if (cost == 1 || has_weights_or_mask || !g->angles ||
        rd_fbp.plan(g, &data_copies, &volume_copies, &ignored))
        return 1;
    const double half_turns = fabs(g->angles[g->views - 1] - g->angles[0]) / M_PI;
    return half_turns > 0.98 &&
                   (double)g->views / (g->divergent ? 1 : half_turns) >= 0.9 * (double)g->bins
               ? cost
               : 1;
}

rd_status rd_plan_iterative(const rd_method *method, const rd_geometry *geometry,
                            const rd_settings *settings, rd_demands *demands, rd_error *err) {
    const rd_solver *solver = method->algorithm;
    rd_iteration_options shared;
    rd_solver_options own;
    RD_CHECK(rd_solver_read(solver, settings, &shared, &own, err));
    double fbp_data = 0, fbp_volume = 0;
    if (rd_settings_says(settings, "start", "fbp") &&
        rd_fbp.plan(geometry, &fbp_data, &fbp_volume, err))
        return rd_error_within(err, "start=fbp");
    rd_geometry *solved = NULL;
    rd_box wanted;
    RD_CHECK(rd_margin_add(geometry, settings, &solved, &wanted, err));
    const double growth = rd_geometry_updates(solved) / rd_geometry_updates(geometry);
    const double share = coarse_cost(solved, &wanted,
                                     shared.mask || rd_settings_get(settings, "weights")),
                 cost = growth * share;
    const double least_tile_room = rd_tiled_least_room(solved, RD_FLOAT32);
    rd_geometry_free(solved);
    const bool is_coupled = !geometry->planar || rd_solver_couples_slices(solver, &own);
    const double image_copies = solver->image_copies +
                                (solver->extra_images ? solver->extra_images(&own) : 0) +
                                (shared.tolerance > 0) + (shared.mask ? 2 : 0) + (growth > 1);
    *demands = (rd_demands){
        .whole_volume = is_coupled,
        .least_tile_room = is_coupled ? least_tile_room : 0,
        .data_copies = RD_MAX(
            solver->data_copies + (shared.noise > 0) + (share < 1) + projector_copies, fbp_data),
        .volume_copies = growth * RD_MAX(image_copies + projector_copies, fbp_volume),
        .table_bytes = BYTES_PER_SUBSET * (double)RD_MIN((size_t)own.subsets, geometry->views),
        .passes = 2 * cost * (own.iterations + 1),
        .iterations = own.iterations};
    return RD_OK;
}

/* The image with a margin of `filling`. It stays NULL for none. */
static rd_status surround(const rd_array *image, const rd_array *like, const rd_box *wanted,
                          double filling, rd_array **out, rd_error *err) {
    if (!image)
        return RD_OK;
    if (rd_space_equal(&image->space, &like->space))
        return rd_array_over(image->queue, image->buffer, &image->space, out, err);
    RD_CHECK(rd_array_like(like, out, err));
    RD_CHECK(rd_array_fill(*out, filling, err));
    const rd_box all = rd_box_whole(&image->space);
    return rd_array_copy_box(*out, wanted, image, &all, err);
}

/* FBP of the thickest slab, from `*first` on, that fits the room for tiles; moves `*first` on. */
static rd_status filter_slab(const rd_reconstruction *job, const rd_geometry *whole, size_t *first,
                             rd_array *volume, rd_error *err) {
    const rd_dtype dtype = volume->space.dtype;
    const size_t room = rd_buffer_pager(volume->buffer)->tile_room;
    rd_status st = RD_OK;
    rd_geometry *g = NULL;
    rd_array *data = NULL, *slab = NULL;
    size_t row = 0;
    double bytes = INFINITY, data_copies = 0, volume_copies = 0;
    for (size_t slices = whole->depth - *first; slices && bytes > (double)room; slices /= 2) {
        rd_geometry_free(g);
        g = NULL;
        RD_TRY(rd_geometry_slab(whole, *first, slices, &row, &g, err));
        RD_TRY(rd_fbp.plan(g, &data_copies, &volume_copies, err));
        bytes = ((1 + data_copies) * (double)(g->views * g->rows * g->bins) +
                 (1 + volume_copies) * (double)(slices * g->height * g->width)) *
                (double)rd_dtype_size(dtype);
    }
    if (!g || bytes > (double)room)
        RD_TRY(rd_fail(err, RD_ETOOBIG, "start",
                       "start=fbp needs %s for one slice, and %s is available",
                       rd_bytes_text(bytes).text, rd_bytes_text((double)room).text));
    const rd_space space = rd_geometry_volume(g, dtype);
    RD_TRY(
        rd_array_cut(job->data, &(rd_box){{0, row, 0}, {g->views, g->rows, g->bins}}, &data, err));
    RD_TRY(rd_array_new(volume->queue, &space, "tile", &slab, err));
    RD_TRY(rd_fbp.run(g, job->settings, data, slab, job->report, err));
    RD_TRY(rd_array_paste(volume, &(rd_box){{*first, 0, 0}, {g->depth, g->height, g->width}}, slab,
                          err));
    *first += g->depth;
done:
    rd_array_free(slab);
    rd_array_free(data);
    rd_geometry_free(g);
    return st;
}

static rd_status start_from_fbp(const rd_reconstruction *job, const rd_geometry *g,
                                rd_array *volume, rd_error *err) {
    if (!rd_buffer_pager(volume->buffer))
        return rd_fbp.run(g, job->settings, job->data, volume, job->report, err);
    for (size_t first = 0; first < g->depth;)
        RD_CHECK(filter_slab(job, g, &first, volume, err));
    return RD_OK;
}

/* The coarse grid cannot explain the surroundings' fine detail, which would streak the region. So
 * FBP estimates that detail once, and its projections are taken from the data. */
static rd_status coarsen(const rd_reconstruction *job, const rd_geometry *g, const rd_box *wanted,
                         rd_problem *problem, rd_op **region, rd_array **rest, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *own = NULL;
    RD_TRY(rd_region_projector_new(job->model, problem->op->queue, g, wanted,
                                   job->data->space.dtype, region, err));
    if (!rd_settings_says(job->settings, "start", "fbp")) {
        RD_TRY(rd_array_like(problem->image, &own, err));
        RD_TRY(rd_fbp.run(g, job->settings, job->data, own, NULL, err));
    }
    const rd_array *estimate = own ? own : problem->image;
    RD_TRY(rd_array_like(job->data, rest, err));
    RD_TRY(rd_array_copy(*rest, job->data, err));
    RD_TRY(rd_op_apply(problem->op, RD_FORWARD, -1, estimate, 1, *rest, err));
    RD_TRY(rd_op_apply(*region, RD_FORWARD, 1, estimate, 1, *rest, err));
    problem->exact_op = problem->op;
    problem->exact_data = problem->data;
    problem->op = *region;
    problem->data = *rest;
done:
    rd_array_free(own);
    return st;
}

static rd_status solve(const rd_solver *solver, const rd_reconstruction *job, const rd_geometry *g,
                       const rd_box *wanted, rd_array *volume, rd_error *err) {
    static const double fillings[RD_IMAGE_ROLE_COUNT] = {
        [RD_IMAGE_MIN] = -1e30, [RD_IMAGE_MAX] = 1e30};
    rd_status st = RD_OK;
    rd_array *images[RD_IMAGE_ROLE_COUNT] = {NULL};
    rd_array *rest = NULL;
    rd_op *projector = NULL, *region = NULL;
    for (size_t i = 0; i < RD_IMAGE_ROLE_COUNT; i++)
        RD_TRY(surround(job->images[i], volume, wanted, fillings[i], &images[i], err));
    const bool starts_from_fbp = rd_settings_says(job->settings, "start", "fbp");
    if (images[RD_IMAGE_START] || starts_from_fbp)
        RD_TRY(starts_from_fbp ? start_from_fbp(job, g, volume, err)
                               : rd_array_copy(volume, images[RD_IMAGE_START], err));
    const bool is_tiled = rd_buffer_pager(volume->buffer);
    const rd_dtype dtype = volume->space.dtype;
    RD_TRY(is_tiled ? rd_tiled_projector_new(job->model, volume->queue, g, dtype, &projector, err)
                    : rd_kept_projector(job->projector, job->model, volume->queue, g, dtype,
                                        &projector, err));
    rd_problem problem = {projector,
                          job->data,
                          job->weights,
                          volume,
                          images[RD_IMAGE_START] || starts_from_fbp,
                          g->planar,
                          job->settings,
                          job->monitor,
                          job->report,
                          images[RD_IMAGE_MASK],
                          images[RD_IMAGE_MIN],
                          images[RD_IMAGE_MAX],
                          g->slice_thickness / g->pixel_size,
                          job->resume,
                          job->checkpoint,
                          .resumption = job->resumption,
                          .pixel_size = g->pixel_size,
                          .axis = {rd_middle(g->width) - g->volume_center[0] / g->pixel_size,
                                   rd_middle(g->height) + g->volume_center[1] / g->pixel_size}};
    if (!is_tiled && coarse_cost(g, wanted, job->weights || images[RD_IMAGE_MASK]) < 1)
        RD_TRY(coarsen(job, g, wanted, &problem, &region, &rest, err));
    RD_TRY(rd_solve(solver, &problem, err));
done:
    rd_array_free(rest);
    rd_op_release(region);
    rd_op_release(projector);
    for (size_t i = 0; i < RD_IMAGE_ROLE_COUNT; i++)
        rd_array_free(images[i]);
    return st;
}

rd_status rd_run_iterative(const rd_method *method, const rd_reconstruction *job, rd_array *volume,
                           rd_error *err) {
    rd_status st = RD_OK;
    rd_geometry *g = NULL;
    rd_array *larger = NULL;
    rd_box wanted;
    RD_CHECK(rd_margin_add(job->geometry, job->settings, &g, &wanted, err));
    const rd_space space = rd_geometry_volume(g, volume->space.dtype);
    if (!rd_space_equal(&space, &volume->space))
        RD_TRY(rd_array_like(&(rd_array){volume->queue, volume->buffer, space}, &larger, err));
    RD_TRY(solve(method->algorithm, job, g, &wanted, larger ? larger : volume, err));
    const rd_box all = rd_box_whole(&volume->space);
    if (larger)
        RD_TRY(rd_array_copy_box(volume, &all, larger, &wanted, err));
done:
    rd_array_free(larger);
    rd_geometry_free(g);
    return st;
}
