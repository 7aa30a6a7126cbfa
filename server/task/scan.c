#include "server/task/scan.h"

#include "operators/io/scanners/side_files.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <string.h>
#include <strings.h>

/* Flats and darks are frames of the detector, stored in the first of these orders that fits. */
static rd_status arrange_fields(const rd_scan_input *scan, const char *name, rd_frames *frames,
                                rd_scan_part *part, rd_error *err) {
    static const int orders[][3] = {{0, 2, 1}, {1, 2, 0}, {0, 1, 2}, {1, 0, 2}};
    const size_t *dim = scan->data.layout.dim;
    part->frames = frames;
    if (!frames)
        return RD_OK;
    const rd_space space = rd_space_as_frames(&frames->space);
    for (size_t i = scan->options.transpose ? 0 : 2; i < RD_COUNT(orders); i++) {
        part->layout = rd_layout_with_order(&space, orders[i]);
        if (part->layout.dim[1] == dim[1] && part->layout.dim[2] == dim[2])
            return RD_OK;
    }
    return rd_fail(err, RD_EINVALID, name,
                   "%s is %s, but the data's frames have %zu rows of %zu bins", name,
                   rd_space_text(&frames->space).text, dim[1], dim[2]);
}

static rd_status arrange(const rd_task *task, rd_scan_input *scan, rd_error *err) {
    const rd_dataset *data = task->inputs[RD_IN_DATA];
    const rd_dataset *flat = task->inputs[RD_IN_FLAT];
    const rd_dataset *dark = task->inputs[RD_IN_DARK];
    RD_CHECK(rd_params_read(&rd_layout_params, &task->settings, &scan->options, err));
    scan->data = (rd_scan_part){data->data, rd_layout_of(&data->data->space, &scan->options)};
    scan->flats_before = flat ? 0 : data->flats_before;
    RD_CHECK(arrange_fields(scan, "flat", flat ? flat->data : data->flats, &scan->flats, err));
    return arrange_fields(scan, "dark", dark ? dark->data : data->darks, &scan->darks, err);
}

/* Scanners' angle lists may have more entries than there are views. */
static rd_status fit_angles(rd_task *task, size_t views, rd_error *err) {
    if (!task->angle_file)
        return RD_OK;
    cJSON *fitted = cJSON_Duplicate(task->angle_file, true);
    if (!fitted)
        return rd_fail_memory(err);
    rd_angles_fit(fitted, views, task->report);
    rd_status st = RD_OK;
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, fitted)
        if (st == RD_OK &&
            !cJSON_Compare(member, rd_json_get(task->angle_file, member->string), true))
            st = rd_settings_set_json(&task->settings, member->string, member, err);
    cJSON_Delete(fitted);
    return st;
}

static rd_status choose_centering(const rd_task *task, rd_scan_input *scan, rd_error *err) {
    const char *center = rd_settings_get(&task->settings, "center");
    if (center && strcasecmp(center, "auto") == 0)
        scan->centering = RD_CENTER_MUST_BE_FOUND;
    else if (!center && scan->raw->angles && rd_preparation_takes_log(scan->preparation))
        scan->centering = RD_CENTER_IF_FOUND;
    if (scan->centering != RD_CENTER_GIVEN && !scan->raw->angles)
        return rd_fail(err, RD_EINVALID, "center", "type=vectors has no centre to find");
    return RD_OK;
}

rd_status rd_scan_input_open(rd_task *task, rd_scan_input *scan, rd_error *err) {
    RD_CHECK(rd_task_need_data(task, err));
    RD_CHECK(rd_task_inherit(task, false, err));
    RD_CHECK(arrange(task, scan, err));
    const size_t *dim = scan->data.layout.dim;
    RD_CHECK(fit_angles(task, dim[0], err));
    RD_CHECK(rd_prepare_window(&task->settings, dim[1], dim[2], &scan->window, err));
    const rd_extents known = {.views = dim[0],
                              .rows = dim[1],
                              .bins = dim[2],
                              .window = scan->window,
                              .max_dimension = (size_t)task->env->options.max_dimension};
    RD_CHECK(rd_geometry_new(&task->settings, &known, task->report, &scan->raw, err));
    RD_CHECK(rd_geometry_window(scan->raw, &scan->window, &scan->geometry, err));
    RD_CHECK(rd_preparation_new(&task->settings, scan->raw, scan->flats.frames != NULL,
                                &scan->preparation, err));
    return choose_centering(task, scan, err);
}

void rd_scan_input_close(rd_scan_input *scan) {
    rd_preparation_free(scan->preparation);
    rd_geometry_free(scan->geometry);
    rd_geometry_free(scan->raw);
}

rd_status rd_scan_input_rows(const rd_scan_input *scan, const rd_preparation *preparation,
                             size_t item, rd_raw_slab wanted, rd_dtype dtype, rd_queue *queue,
                             rd_report *report, rd_array **out, rd_error *err) {
    static const char *const labels[] = {"data", "flat", "dark"};
    const rd_scan_part *const parts[] = {&scan->data, &scan->flats, &scan->darks};
    rd_status st = RD_OK;
    rd_array *arrays[] = {NULL, NULL, NULL};
    rd_box box = {{0, 0, 0}, {0, 0, scan->raw->bins}};
    rd_preparation_rows(preparation, wanted.first_row, wanted.rows, &box.first[1], &box.count[1]);
    for (size_t i = 0; i < RD_COUNT(parts); i++) {
        box.count[0] = parts[i]->layout.dim[0];
        if (parts[i]->frames)
            RD_TRY(rd_layout_load(&parts[i]->layout, parts[i]->frames, i == 0 ? item : 0, &box,
                                  queue, labels[i], &arrays[i], err));
    }
    wanted.data = arrays[0];
    wanted.flats = arrays[1];
    wanted.darks = arrays[2];
    wanted.flats_before = scan->flats_before;
    RD_TRY(rd_prepare(preparation, &wanted, dtype, report, out, err));
done:
    for (size_t i = 0; i < RD_COUNT(arrays); i++)
        rd_array_free(arrays[i]);
    return st;
}

void rd_scan_input_cost(const rd_scan_input *scan, size_t first_row, size_t rows, rd_dtype dtype,
                        double *total, double *largest) {
    size_t first_raw_row = 0;
    size_t raw_rows = 0;
    rd_preparation_rows(scan->preparation, first_row, rows, &first_raw_row, &raw_rows);
    const double frame = (double)raw_rows * (double)scan->raw->bins;
    const double stored = (double)rd_dtype_size(scan->data.frames->space.dtype);
    const double real = (double)rd_dtype_size(dtype);
    const size_t fields = scan->flats.layout.dim[0] + scan->darks.layout.dim[0];
    const double views = (double)scan->raw->views;
    *largest = frame * views * RD_MAX(stored, real);
    *total = frame * (views * (stored + real * rd_preparation_copies(scan->preparation)) +
                      (double)fields * real);
}
