#include "operators/methods/adapters.h"

#include "operators/analytic/analytic.h"
#include "operators/array/vector.h"
#include "operators/methods/margin.h"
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
    rd_geometry_free(solved);
    const double image_copies = solver->image_copies +
                                (solver->extra_images ? solver->extra_images(&own) : 0) +
                                (shared.tolerance > 0) + (shared.mask ? 2 : 0) + (growth > 1);
    *demands = (rd_demands){
        .whole_volume = !geometry->planar || rd_solver_couples_slices(solver, &own),
        .data_copies =
            RD_MAX(solver->data_copies + (shared.noise > 0) + projector_copies, fbp_data),
        .volume_copies = growth * RD_MAX(image_copies + projector_copies, fbp_volume),
        .table_bytes = BYTES_PER_SUBSET * (double)RD_MIN((size_t)own.subsets, geometry->views),
        .passes = 2 * growth * (own.iterations + 1),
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
    return rd_array_paste(*out, wanted, image, err);
}

static rd_status solve(const rd_solver *solver, const rd_reconstruction *job, const rd_geometry *g,
                       const rd_box *wanted, rd_array *volume, rd_error *err) {
    static const double fillings[RD_IMAGE_ROLE_COUNT] = {
        [RD_IMAGE_MIN] = -1e30, [RD_IMAGE_MAX] = 1e30};
    rd_status st = RD_OK;
    rd_array *images[RD_IMAGE_ROLE_COUNT] = {NULL};
    rd_op *projector = NULL;
    for (size_t i = 0; i < RD_IMAGE_ROLE_COUNT; i++)
        RD_TRY(surround(job->images[i], volume, wanted, fillings[i], &images[i], err));
    const bool starts_from_fbp = rd_settings_says(job->settings, "start", "fbp");
    if (images[RD_IMAGE_START] || starts_from_fbp)
        RD_TRY(starts_from_fbp ? rd_fbp.run(g, job->settings, job->data, volume, job->report, err)
                               : rd_array_copy(volume, images[RD_IMAGE_START], err));
    RD_TRY(rd_kept_projector(job->projector, job->model, volume->queue, g, volume->space.dtype,
                             &projector, err));
    const rd_problem problem = {projector,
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
                                job->checkpoint};
    RD_TRY(rd_solve(solver, &problem, err));
done:
    rd_op_release(projector);
    for (size_t i = 0; i < RD_IMAGE_ROLE_COUNT; i++)
        rd_array_free(images[i]);
    return st;
}

rd_status rd_run_iterative(const rd_method *method, const rd_reconstruction *job, rd_array *volume,
                           rd_error *err) {
    rd_status st = RD_OK;
    rd_geometry *g = NULL;
    rd_array *larger = NULL, *part = NULL;
    rd_box wanted;
    RD_CHECK(rd_margin_add(job->geometry, job->settings, &g, &wanted, err));
    const rd_space space = rd_geometry_volume(g, volume->space.dtype);
    if (!rd_space_equal(&space, &volume->space))
        RD_TRY(rd_array_new(volume->queue, &space, "volume", &larger, err));
    RD_TRY(solve(method->algorithm, job, g, &wanted, larger ? larger : volume, err));
    if (larger) {
        RD_TRY(rd_array_cut(larger, &wanted, &part, err));
        RD_TRY(rd_array_copy(volume, part, err));
    }
done:
    rd_array_free(part);
    rd_array_free(larger);
    rd_geometry_free(g);
    return st;
}
