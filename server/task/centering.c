/* Finds a scan's rotation centre from a few of its rows. */
#include "server/task/scan.h"

#include "operators/io/files/memo.h"
#include "operators/schema/schema.h"

#include <math.h>
#include <string.h>

#define DOUBTFUL_CONFIDENCE 0.6

/* The same rows whichever slices are asked for, so that all get one centre. */
static size_t sample_row(const rd_geometry *g, size_t index, size_t count) {
    if (g->planar)
        return (2 * index + 1) * g->rows / (2 * count);
    const double first = round(g->center_row - ((double)count - 1) / 2);
    return (size_t)fmin(fmax(first, 0), (double)(g->rows - count)) + index;
}

/* Without the steps that blur the rows or need many neighbours. */
static rd_status plain_preparation(const rd_task *task, const rd_scan_input *scan,
                                   rd_preparation **out, rd_error *err) {
    static const char *const kept[] = {"log", "open_beam", "crop_bins", "crop_rows", "binning"};
    rd_status st = RD_OK;
    rd_settings settings = {0};
    for (size_t i = 0; i < RD_COUNT(kept); i++) {
        const char *value = rd_settings_get(&task->settings, kept[i]);
        if (value)
            RD_TRY(rd_settings_set(&settings, kept[i], value, err));
    }
    RD_TRY(rd_preparation_new(&settings, scan->raw, scan->flats.frames != NULL, out, err));
done:
    rd_settings_free(&settings);
    return st;
}

static rd_status search(const rd_task *task, const rd_scan_input *scan, rd_center *found,
                        rd_error *err) {
    const rd_geometry *g = scan->geometry;
    const size_t count = RD_MIN(g->rows, (size_t)RD_CENTER_ROWS);
    const rd_space space = rd_space3(RD_FLOAT32, g->views, count, g->bins);
    rd_status st = RD_OK;
    rd_preparation *preparation = NULL;
    rd_queue *queue = NULL;
    rd_array *sample = NULL;
    rd_array *row = NULL;
    RD_TRY(plain_preparation(task, scan, &preparation, err));
    RD_TRY(rd_task_queue(task, 0, &queue, err));
    RD_TRY(rd_array_new(queue, &space, "center rows", &sample, err));
    for (size_t i = 0; i < count; i++) {
        const rd_raw_slab wanted = {.first_row = sample_row(g, i, count), .rows = 1};
        RD_TRY(
            rd_scan_input_rows(scan, preparation, 0, wanted, RD_FLOAT32, queue, NULL, &row, err));
        RD_TRY(rd_array_paste(sample, &(rd_box){{0, i, 0}, {g->views, 1, g->bins}}, row, err));
        rd_array_free(row);
        row = NULL;
    }
    RD_TRY(rd_find_center(g, sample, found, err));
    const double raw =
        scan->raw->center + (found->center - g->center) * (double)scan->window.binning;
    found->center = round(raw * 1000) / 1000;
done:
    rd_array_free(row);
    rd_array_free(sample);
    rd_queue_close(queue);
    rd_preparation_free(preparation);
    return st;
}

/* Of all that the search depends on; empty if an input has no version. */
static rd_digest search_key(const rd_task *task) {
    static const rd_param_group *const groups[] = {&rd_geometry_params, &rd_layout_params,
                                                   &rd_prepare_params, NULL};
    rd_hash hash;
    rd_hash_init(&hash);
    for (rd_role role = RD_IN_DATA; role <= RD_IN_DARK; role++) {
        const rd_dataset *input = task->inputs[role];
        if (input && !*input->version.hex)
            return (rd_digest){0};
        rd_hash_string(&hash, input ? input->version.hex : NULL);
    }
    for (size_t i = 0; i < task->settings.count; i++) {
        const char *name = task->settings.items[i].name;
        if (rd_groups_find(groups, name) && strcmp(name, "slices") != 0) {
            rd_hash_string(&hash, name);
            rd_hash_string(&hash, task->settings.items[i].value);
        }
    }
    return rd_hash_finish(&hash);
}

/* The search costs more than a slice does, and people ask for one slice after another. */
rd_status rd_scan_find_center(const rd_task *task, const rd_scan_input *scan, rd_center *found,
                              rd_error *err) {
    _Static_assert(sizeof *found <= RD_MEMO_BYTES, "the memo must hold a centre");
    const rd_digest key = search_key(task);
    if (rd_memo_get(&key, found, sizeof *found))
        return RD_OK;
    RD_CHECK(search(task, scan, found, err));
    rd_memo_put(&key, found, sizeof *found);
    return RD_OK;
}

double rd_scan_prepared_center(const rd_scan_input *scan, double raw_center) {
    return scan->geometry->center + (raw_center - scan->raw->center) / (double)scan->window.binning;
}

static rd_status move_center(rd_geometry **geometry, double center, rd_error *err) {
    rd_geometry *moved = NULL;
    RD_CHECK(rd_geometry_recenter(*geometry, center, &moved, err));
    rd_geometry_free(*geometry);
    *geometry = moved;
    return RD_OK;
}

rd_status rd_scan_use_center(rd_scan_input *scan, double raw_center, rd_error *err) {
    scan->centering = RD_CENTER_GIVEN;
    RD_CHECK(move_center(&scan->geometry, rd_scan_prepared_center(scan, raw_center), err));
    return move_center(&scan->raw, raw_center, err);
}

rd_status rd_scan_settle_center(const rd_task *task, rd_scan_input *scan, rd_error *err) {
    if (scan->centering == RD_CENTER_GIVEN)
        return RD_OK;
    rd_center found = {0};
    RD_CHECK(rd_scan_find_center(task, scan, &found, err));
    if (!found.found && scan->centering == RD_CENTER_MUST_BE_FOUND)
        return rd_fail(err, RD_EINVALID, "center",
                       "the rotation centre was not found (%s); give center, or compare trial "
                       "centres with centers=A:B:STEP",
                       found.method);
    scan->centering = RD_CENTER_GIVEN;
    rd_report_number(task->report, "center_confidence", found.confidence);
    if (!found.found) {
        rd_report_warn(task->report,
                       "the rotation centre was not found (%s), so the detector's middle was used",
                       found.method);
        return RD_OK;
    }
    if (found.confidence < DOUBTFUL_CONFIDENCE)
        rd_report_warn(task->report,
                       "the rotation centre, %g, is uncertain; compare trial centres with "
                       "centers=A:B:STEP",
                       found.center);
    return rd_scan_use_center(scan, found.center, err);
}
