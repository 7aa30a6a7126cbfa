#include "server/task/part.h"

#include "operators/io/input/listing.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"
#include "server/task/volume.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

bool rd_operation_has_parts(const rd_operation *operation) {
    return operation->run == rd_volume_run;
}

/* Sums, so that the order of the files does not matter. */
typedef struct {
    uint64_t bytes, seconds, nanoseconds;
} marks;

static void mark_file(marks *m, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    m->bytes += (uint64_t)status.st_size;
    m->seconds += (uint64_t)status.st_mtim.tv_sec;
    m->nanoseconds += (uint64_t)status.st_mtim.tv_nsec;
}

/* Only the pictures count, for the shards' own files and a scheduler's logs may appear there. */
static void mark_folder(marks *m, const rd_source *folder) {
    rd_listing listing = {0};
    rd_error ignored; /* it has just been read */
    rd_listing_add_folder(&listing, folder, &ignored);
    for (size_t i = 0; i < listing.count; i++) {
        const char *dot = strrchr(listing.files[i].source.name, '.');
        const rd_format_info *format = dot ? rd_output_format_find(dot + 1) : NULL;
        if (format == rd_output_format_find("tiff") || format == rd_output_format_find("png"))
            mark_file(m, listing.files[i].source.path);
    }
    rd_listing_free(&listing);
}

/* Leaves out where the file is, for machines may mount it in different places. */
static void hash_file(rd_hash *hash, const rd_source *file) {
    marks m = {0};
    if (!file->path)
        return;
    if (rd_source_is_folder(file))
        mark_folder(&m, file);
    else
        mark_file(&m, file->path);
    rd_hash_string(hash, rd_base_name(file->path));
    rd_hash_bytes(hash, &m, sizeof m);
}

rd_digest rd_task_fingerprint(rd_task *task) {
    const rd_request *request = task->request;
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_string(&hash, task->operation->name);
    rd_hash_string(&hash, request->preferred_format);
    rd_settings_sort(&task->settings);
    for (size_t i = 0; i < task->settings.count; i++) {
        rd_hash_string(&hash, task->settings.items[i].name);
        rd_hash_string(&hash, task->settings.items[i].value);
    }
    for (size_t i = 0; i < request->input_count; i++) {
        rd_hash_string(&hash, request->inputs[i].role);
        hash_file(&hash, &request->inputs[i].source);
    }
    for (size_t role = 0; role < RD_IN_COUNT; role++)
        hash_file(&hash, &task->named_files[role]);
    return rd_hash_finish(&hash);
}

static rd_status find_center(rd_task *task, rd_scan_input *scan, double *center, rd_error *err) {
    *center = NAN;
    if (scan->centering == RD_CENTER_GIVEN)
        return RD_OK;
    const rd_run_options options = {0};
    rd_result unused = {0};
    task->run = &options;
    task->result = &unused;
    const rd_status st = rd_scan_settle_center(task, scan, err);
    task->run = NULL;
    task->result = NULL;
    *center = scan->raw->center;
    return st;
}

static rd_status lend_arrays(const rd_task *task, cJSON **loans, rd_error *err) {
    if (!(*loans = cJSON_CreateObject()))
        return rd_fail_memory(err);
    for (size_t role = 0; role < RD_IN_COUNT; role++) {
        const char *name = task->stored_names[role];
        cJSON *loan = NULL;
        if (!name)
            continue;
        RD_CHECK(rd_store_flush(task->env->store, name, err));
        RD_CHECK(rd_snapshot_lend(task->inputs[role], &loan, err));
        RD_CHECK(rd_json_set(*loans, name, loan, err));
    }
    return RD_OK;
}

rd_status rd_task_settle(rd_task *task, rd_whole *whole, rd_error *err) {
    rd_volume_task *v = task->state;
    *whole = (rd_whole){.space = v->result.space,
                        .slices = task->estimate.slices,
                        .answer = {rd_output_format_find("npy"), .window = {NAN, NAN}}};
    if (!rd_settings_get(&task->settings, "output"))
        RD_CHECK(rd_answer_write_options(task, &whole->space, &whole->answer, err));
    if (task->env->store)
        RD_CHECK(lend_arrays(task, &whole->loans, err));
    RD_CHECK(find_center(task, &v->scan, &whole->center, err));
    whole->findings = rd_report_json(task->report);
    return whole->findings ? RD_OK : rd_fail_memory(err);
}

void rd_whole_free(rd_whole *whole) {
    cJSON_Delete(whole->findings);
    cJSON_Delete(whole->loans);
    *whole = (rd_whole){0};
}

rd_status rd_task_narrow(rd_task *task, const rd_whole *whole, const rd_part_of *part,
                         rd_error *err) {
    rd_volume_task *v = task->state;
    if (!rd_space_equal(&whole->space, &v->result.space) || whole->slices != task->estimate.slices)
        return rd_fail(err, RD_ECONFLICT, NULL,
                       "the result was planned as %s, but this radond would make it %s",
                       rd_space_text(&whole->space).text, rd_space_text(&v->result.space).text);
    task->part_label = part->label;
    RD_CHECK(rd_settings_set(&task->settings, "format", "h5", err));
    rd_settings_remove(&task->settings, "output");
    if (!part->exported)
        rd_settings_remove(&task->settings, "bits");
    if (!isnan(whole->center))
        RD_CHECK(rd_scan_use_center(&v->scan, whole->center, err));
    if (part->count == whole->slices)
        return RD_OK;
    rd_space space = v->result.space;
    space.dim[space.rank - 3] = part->count;
    v->result = rd_layout_of(&space, NULL);
    v->slices_before = part->first;
    v->slices.first += part->first;
    v->slabs.slices = v->slices.count = part->count;
    return rd_slabs_plan(task, &v->slabs, err);
}

rd_status rd_task_store_joined(rd_task *task, const char *joined, const rd_run_options *options,
                               rd_result *result, rd_error *err) {
    const rd_source file = {.name = rd_base_name(joined), .path = joined};
    const rd_read_options reading = rd_task_read_options(task->env);
    rd_status st = RD_OK;
    rd_dataset *dataset = NULL;
    task->run = options;
    task->result = result;
    RD_TRY(rd_json_merge(task->metadata, result->metadata, err));
    RD_TRY(rd_dataset_open(&file, 1, &reading, NULL, &dataset, err));
    const rd_dataset described = {dataset->data, .format = dataset->format,
                                  .metadata = task->metadata};
    RD_TRY(rd_store_put(task->env->store, rd_settings_get(&task->settings, "output"), &described,
                        false, err));
    RD_TRY(rd_answer_stored(task, &dataset->data->space, err));
done:
    rd_dataset_close(dataset);
    return st;
}
