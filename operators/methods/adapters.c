#include "operators/methods/adapters.h"

#include "operators/analytic/analytic.h"
#include "operators/solvers/solver.h"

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
    const double image_copies = solver->image_copies + (shared.tolerance > 0);
    *demands = (rd_demands){
        .whole_volume = !geometry->planar || rd_solver_couples_slices(solver, &own),
        .data_copies = RD_MAX(solver->data_copies + projector_copies, fbp_data),
        .volume_copies = RD_MAX(image_copies + projector_copies, fbp_volume),
        .table_bytes = BYTES_PER_SUBSET * (double)RD_MIN((size_t)own.subsets, geometry->views),
        .passes = 2.0 * (own.iterations + 1),
        .iterations = own.iterations};
    return RD_OK;
}

static rd_status load_start(const rd_reconstruction *job, rd_array *volume, rd_error *err) {
    return job->images[RD_IMAGE_START]
               ? rd_array_copy(volume, job->images[RD_IMAGE_START], err)
               : rd_fbp.run(job->geometry, job->settings, job->data, volume, job->report, err);
}

rd_status rd_run_iterative(const rd_method *method, const rd_reconstruction *job, rd_array *volume,
                           rd_error *err) {
    rd_problem problem = {.data = job->data,
                          .weights = job->weights,
                          .image = volume,
                          .has_start = job->images[RD_IMAGE_START] ||
                                       rd_settings_says(job->settings, "start", "fbp"),
                          .separable = job->geometry->planar,
                          .settings = job->settings,
                          .monitor = job->monitor,
                          .report = job->report};
    if (problem.has_start)
        RD_CHECK(load_start(job, volume, err));
    RD_CHECK(job->model->create(job->model, volume->queue, job->geometry, volume->space.dtype,
                                &problem.op, err));
    const rd_status st = rd_solve(method->algorithm, &problem, err);
    rd_op_release(problem.op);
    return st;
}
