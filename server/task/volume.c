#include "server/task/volume.h"

#include "operators/text/json.h"

#include <math.h>
#include <string.h>

/* Rays cross the slices, so an iterative method must solve for all of them to give any. */
static bool solves_everything(const rd_volume_task *v) {
    return v->demands.whole_volume && !v->scan.geometry->planar;
}

static rd_status cost_at(const rd_volume_task *v, size_t first, size_t slices, rd_slab_cost *cost,
                         rd_error *err) {
    rd_geometry *g = NULL;
    size_t first_row = 0;
    RD_CHECK(rd_geometry_slab(v->scan.geometry, first, slices, &first_row, &g, err));
    const rd_space data_space = rd_geometry_projections(g, v->dtype);
    const rd_space volume_space = rd_geometry_volume(g, v->dtype);
    const double data = (double)rd_space_bytes(&data_space);
    const double volume = (double)rd_space_bytes(&volume_space);
    rd_slab_cost preparing;
    rd_scan_input_cost(&v->scan, first_row, g->rows, v->dtype, &preparing.total,
                       &preparing.largest);
    rd_geometry_free(g);
    /* Freed buffers are pooled, so the stages add up. The result is written through a copy. */
    cost->total =
        fmax(cost->total, preparing.total +
                              data * (v->demands.data_copies + (v->weights.frames != NULL)) +
                              volume * (2 + v->demands.volume_copies + (v->start.frames != NULL)));
    cost->largest = fmax(cost->largest, fmax(preparing.largest, volume));
    return RD_OK;
}

static rd_status slab_cost(void *context, size_t slices, rd_slab_cost *cost, rd_error *err) {
    const rd_volume_task *v = context;
    *cost = (rd_slab_cost){0, 0};
    if (solves_everything(v))
        return cost_at(v, 0, v->scan.geometry->depth, cost, err);
    /* A cone's outer slabs need the most rows, unless the detector's edge cuts them off. */
    const size_t room = v->slices.count - slices;
    const size_t steps = room ? 8 : 0;
    for (size_t i = 0; i <= steps; i++)
        RD_CHECK(cost_at(v, v->slices.first + room * i / 8, slices, cost, err));
    return RD_OK;
}

static rd_status load_extra(const rd_volume_task *v, const rd_scan_part *part, const char *label,
                            const rd_slab *slab, const rd_box *box, rd_array **out, rd_error *err) {
    if (!part->frames)
        return RD_OK;
    const size_t item = part->layout.items > 1 ? slab->item : 0;
    RD_CHECK(rd_layout_load(&part->layout, part->frames, item, box, slab->queue, label, out, err));
    return rd_array_make_real(out, v->dtype, err);
}

/* The slab's geometry, and the rows that it needs. */
static rd_status slab_geometry(const rd_volume_task *v, const rd_slab *slab, size_t first,
                               size_t slices, rd_raw_slab *rows, rd_geometry **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_geometry *g = NULL;
    rd_geometry *below = NULL;
    RD_TRY(rd_geometry_slab(v->scan.geometry, first, slices, &rows->first_row, &g, err));
    rows->rows = g->rows;
    const size_t before = v->slices_before + slab->first;
    if (before > 0 && !g->planar) {
        size_t row = 0;
        const size_t thickness = RD_MIN(v->slabs.thickness, before);
        RD_TRY(rd_geometry_slab(v->scan.geometry, first - thickness, thickness, &row, &below, err));
        row = RD_MAX(row + below->rows, rows->first_row);
        rows->rows_counted_elsewhere = RD_MIN(row - rows->first_row, rows->rows);
    }
    double center = g->center;
    if (v->trial_centers.count) {
        center = rd_scan_prepared_center(&v->scan, v->trial_centers.values[slab->item]);
        rows->rows_counted_elsewhere = slab->item ? rows->rows : 0;
    }
    RD_TRY(rd_geometry_recenter(g, center, out, err));
done:
    rd_geometry_free(below);
    rd_geometry_free(g);
    return st;
}

static rd_status put_slab(const rd_volume_task *v, const rd_slab *slab, const rd_array *volume,
                          rd_error *err) {
    const size_t *dim = volume->space.dim;
    rd_box box = {{v->slices.first, 0, 0}, {slab->count, dim[1], dim[2]}};
    rd_array *part = NULL;
    if (dim[0] != slab->count)
        RD_CHECK(rd_array_cut(volume, &box, &part, err));
    box.first[0] = v->trial_centers.count ? slab->item : slab->first;
    const size_t item = v->trial_centers.count ? 0 : slab->item;
    const rd_status st =
        rd_layout_put(&v->result, v->task->output, item, &box, part ? part : volume, err);
    rd_array_free(part);
    return st;
}

static rd_status compute_slab(void *context, const rd_slab *slab, rd_error *err) {
    const rd_volume_task *v = context;
    const rd_task *task = v->task;
    const size_t first = solves_everything(v) ? 0 : v->slices.first + slab->first;
    const size_t slices = solves_everything(v) ? v->scan.geometry->depth : slab->count;
    rd_status st = RD_OK;
    rd_raw_slab rows = {0};
    rd_geometry *g = NULL;
    rd_array *data = NULL;
    rd_array *weights = NULL;
    rd_array *start = NULL;
    rd_array *volume = NULL;
    RD_TRY(slab_geometry(v, slab, first, slices, &rows, &g, err));
    RD_TRY(rd_scan_input_rows(&v->scan, v->scan.preparation,
                              v->trial_centers.count ? 0 : slab->item, rows, v->dtype, slab->queue,
                              task->report, &data, err));
    const rd_box rays = {{0, rows.first_row, 0}, {g->views, g->rows, g->bins}};
    const rd_box voxels = {{first, 0, 0}, {g->depth, g->height, g->width}};
    RD_TRY(load_extra(v, &v->weights, "weights", slab, &rays, &weights, err));
    RD_TRY(load_extra(v, &v->start, "start", slab, &voxels, &start, err));
    const rd_space space = rd_geometry_volume(g, v->dtype);
    RD_TRY(rd_array_new(slab->queue, &space, "volume", &volume, err));
    const rd_reconstruction job = {g,       v->model, &task->settings, data,
                                   weights, start,    slab->monitor,   task->report};
    RD_TRY(v->method->run(v->method, &job, volume, err));
    RD_TRY(put_slab(v, slab, volume, err));
done:
    rd_array_free(volume);
    rd_array_free(start);
    rd_array_free(weights);
    rd_array_free(data);
    rd_geometry_free(g);
    return st;
}

static rd_status arrange_extra(rd_volume_task *v, rd_role role, const char *name,
                               const rd_space *wanted, rd_scan_part *part, rd_error *err) {
    const rd_dataset *dataset = v->task->inputs[role];
    if (!dataset || !v->method->iterative)
        return RD_OK;
    const rd_space *space = &dataset->data->space;
    *part = (rd_scan_part){dataset->data,
                           rd_layout_of(space, role == RD_IN_WEIGHTS ? &v->scan.options : NULL)};
    if (memcmp(part->layout.dim, wanted->dim, sizeof part->layout.dim) != 0 ||
        (part->layout.items > 1 && part->layout.items != v->scan.data.layout.items))
        return rd_fail(err, RD_EINVALID, name, "%s is %s, but must be shaped as the %s: %s", name,
                       rd_space_text(space).text,
                       role == RD_IN_WEIGHTS ? "data (views x rows x bins)" : "whole volume",
                       rd_space_text(wanted).text);
    return RD_OK;
}

static rd_status choose_slices(rd_volume_task *v, rd_error *err) {
    const rd_geometry *g = v->scan.geometry;
    RD_CHECK(rd_slices_parse(v->scan.options.slices, g->depth, &v->slices, err));
    if (!v->trial_centers.count)
        return RD_OK;
    if (!v->scan.options.slices)
        v->slices = (rd_slices){g->depth / 2, 1, true};
    if (v->slices.count > 1 || v->scan.data.layout.items > 1)
        return rd_fail(err, RD_EINVALID, "centers",
                       "trial centres are compared on one slice of one scan; give slices=K");
    v->scan.centering = RD_CENTER_GIVEN;
    return RD_OK;
}

static rd_slab_style slab_style(const rd_volume_task *v) {
    if (v->demands.whole_volume)
        return RD_SLABS_ONE;
    if (v->method->iterative)
        return RD_SLABS_FEWEST;
    return v->scan.geometry->planar ? RD_SLABS_THIN : RD_SLABS_THICK;
}

rd_status rd_volume_check(rd_task *task, const rd_method *method, rd_numbers trial_centers,
                          rd_error *err) {
    rd_volume_task *v = calloc(1, sizeof *v);
    if (!v) {
        free(trial_centers.values);
        return rd_fail_memory(err);
    }
    task->state = v;
    *v = (rd_volume_task){.task = task, .method = method, .trial_centers = trial_centers};
    RD_CHECK(rd_task_operator(task, &v->dtype, &v->model, err));
    RD_CHECK(rd_scan_input_open(task, &v->scan, err));
    const rd_geometry *g = v->scan.geometry;
    const rd_space rays = rd_geometry_projections(g, v->dtype);
    rd_space voxels = rd_geometry_volume(g, v->dtype);
    RD_CHECK(method->plan(method, g, &task->settings, &v->demands, err));
    RD_CHECK(arrange_extra(v, RD_IN_WEIGHTS, "weights", &rays, &v->weights, err));
    RD_CHECK(arrange_extra(v, RD_IN_START, "start", &voxels, &v->start, err));
    RD_CHECK(choose_slices(v, err));

    const rd_space *input = &v->scan.data.layout.space;
    const bool flat =
        !trial_centers.count && (v->slices.single || (input->rank < 3 && g->depth == 1));
    voxels.dim[0] = trial_centers.count ? trial_centers.count : v->slices.count;
    v->result = rd_layout_result(input, flat, &voxels, NULL);
    RD_CHECK(rd_answer_check(task, &v->result.space, err));
    task->estimate.updates =
        (double)rd_space_count(&v->result.space) * (double)g->views * v->demands.passes;
    task->estimate.portable = !task->job.profile && !rd_capture_is_wanted(&task->settings);
    v->slabs = (rd_slabs){.items = RD_MAX(trial_centers.count, v->scan.data.layout.items),
                          .slices = v->slices.count,
                          .style = slab_style(v),
                          .context = v,
                          .cost = slab_cost,
                          .work = compute_slab};
    return rd_slabs_plan(task, &v->slabs, err);
}

/* On a full turn, an axis far from the detector's middle widens the field of view. */
static void suggest_wider_image(const rd_task *task, const rd_geometry *g) {
    const double reach = fmax(g->center, (double)g->bins - 1 - g->center) + 0.5;
    const bool full_turn = g->angles && fabs(g->angles[g->views - 1] - g->angles[0]) > 1.9 * M_PI;
    if (full_turn && reach > 0.6 * (double)g->bins && !rd_settings_get(&task->settings, "size"))
        rd_report_warn(task->report,
                       "the axis is far from the detector's middle, so the scan sees more than the "
                       "image shows; size=%.0f shows it all",
                       ceil(2 * reach));
}

static rd_status describe(rd_task *task, const rd_volume_task *v, rd_error *err) {
    RD_CHECK(rd_answer_describe(task, "image", v->scan.raw, err));
    rd_answer_record(task, &rd_operator_params);
    rd_answer_record(task, &rd_layout_params);
    rd_answer_record(task, &rd_prepare_params);
    for (const rd_param_group *const *group = v->method->groups; *group; group++)
        rd_answer_record(task, *group);
    for (size_t i = 0; i < v->trial_centers.count; i++)
        rd_report_series(task->report, "centers", i, v->trial_centers.values[i], RD_COMBINE_SUM);
    if (!v->trial_centers.count)
        rd_report_number(task->report, "center", v->scan.raw->center);
    suggest_wider_image(task, v->scan.geometry);
    return RD_OK;
}

rd_status rd_volume_run(rd_task *task, rd_error *err) {
    rd_volume_task *v = task->state;
    RD_CHECK(rd_answer_open(task, &v->result.space, err));
    RD_CHECK(rd_scan_settle_center(task, &v->scan, err));
    RD_CHECK(describe(task, v, err));
    return rd_slabs_run(task, &v->slabs, err);
}

void rd_volume_release(rd_task *task) {
    rd_volume_task *v = task->state;
    rd_scan_input_close(&v->scan);
    free(v->trial_centers.values);
}
