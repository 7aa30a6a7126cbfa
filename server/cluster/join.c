#include "server/cluster/join.h"

#include "operators/base/parallel.h"
#include "operators/io/blocks/frames.h"
#include "operators/io/output/h5_join.h"
#include "operators/operations/record.h"
#include "operators/text/json.h"
#include "server/cluster/shard.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* One stream seldom fills the link to a shared file system. */
enum { STREAMS = 8 };

typedef struct {
    const rd_shard_plan *plan;
    const rd_monitor *monitor;
    rd_output *output; /* NULL for a virtual dataset */
    atomic_size_t copied;
    char **paths;
    cJSON **metadata;
} joining;

typedef struct {
    joining *join;
    size_t first;
} placing;

static rd_status check_all_done(const rd_shard_plan *plan, rd_error *err) {
    rd_status st = RD_OK;
    rd_text missing = {0};
    rd_shard_state *states = NULL;
    RD_TRY(RD_ALLOC(states, plan->shards, err));
    RD_TRY(rd_shards_survey(plan, states, err));
    for (size_t i = 0; i < plan->shards; i++)
        if (!states[i].done)
            rd_text_printf(&missing, "%s%zu", missing.size ? "," : "", i);
    if (missing.size || missing.failed)
        st = rd_fail(err, RD_ECONFLICT, NULL,
                     "of the %zu shards, these are not done; run them, and join again: %s",
                     plan->shards, rd_text_string(&missing));
done:
    rd_text_free(&missing);
    free(states);
    return st;
}

static rd_status check_shard(const rd_shard_plan *plan, size_t shard, const rd_dataset *dataset,
                             rd_error *err) {
    rd_space wanted = rd_space_as_frames(&plan->whole.space);
    const rd_space found = rd_space_as_frames(&dataset->data->space);
    if (plan->shards > 1)
        wanted.dim[0] = rd_shard_plan_part(plan, shard).count;
    wanted.dtype = found.dtype;
    const char *label = rd_part_label(rd_json_get(dataset->metadata, "info"));
    if (strcmp(label, rd_shard_plan_part(plan, shard).label.text) != 0 ||
        !rd_space_equal(&found, &wanted))
        return rd_fail(err, RD_ESYNTAX, NULL, "it is not this shard of this plan");
    return RD_OK;
}

static rd_status place_block(void *context, const rd_box *box, const void *samples, rd_error *err) {
    const placing *p = context;
    joining *j = p->join;
    rd_box place = *box;
    place.first[0] += p->first;
    RD_CHECK(rd_output_put_host(j->output, &place, samples, err));
    const size_t copied = atomic_fetch_add(&j->copied, rd_box_count(box)) + rd_box_count(box);
    return rd_monitor_step(j->monitor, (double)copied / (double)rd_space_count(&j->output->space),
                           err);
}

static rd_status copy_shard(joining *j, size_t shard, rd_frames **samples, rd_error *err) {
    placing place = {j, rd_shard_plan_part(j->plan, shard).first};
    RD_CHECK(rd_frames_convert(samples, j->output->space.dtype, RD_UNSCALED, err));
    return rd_frames_scan(*samples, place_block, &place, err);
}

static rd_status take_shard(void *context, size_t shard, rd_error *err) {
    joining *j = context;
    RD_CHECK(rd_string_printf(&j->paths[shard], err, "%s",
                              rd_shard_path(j->plan, shard, RD_SHARD_DATA).text));
    const rd_source file = {.name = rd_base_name(j->paths[shard]), .path = j->paths[shard]};
    rd_status st = RD_OK;
    rd_dataset *dataset = NULL;
    if (rd_dataset_open(&file, 1, &(rd_read_options){.max_bytes = SIZE_MAX}, NULL, &dataset, err) ||
        check_shard(j->plan, shard, dataset, err))
        RD_TRY(rd_error_within(err, "remove %s, and run shard %zu again", file.path, shard));
    if (j->output)
        RD_TRY(copy_shard(j, shard, &dataset->data, err));
    j->metadata[shard] = dataset->metadata;
    dataset->metadata = NULL;
done:
    rd_dataset_close(dataset);
    return st;
}

/* The shards' documents differ only in their shapes and reports. */
static rd_status describe(const joining *j, rd_result *result, rd_error *err) {
    static const char *const common[] = {"content", "geometry",  "voxel",  "origin", "parameters",
                                         "given",   "not_given", "inputs", "version"};
    rd_part_report_merge(result->report, j->plan->whole.report);
    for (size_t i = 0; i < j->plan->shards; i++)
        rd_part_report_merge(result->report, rd_json_get(j->metadata[i], "info"));
    rd_report_number(result->report, "shards", (double)j->plan->shards);
    result->metadata = cJSON_CreateObject();
    for (size_t i = 0; i < RD_COUNT(common); i++) {
        const cJSON *member = rd_json_get(j->metadata[0], common[i]);
        if (member)
            RD_CHECK(rd_json_set(result->metadata, common[i], cJSON_Duplicate(member, true), err));
    }
    return rd_record_report(result->report, result->metadata, err);
}

static bool copies(const rd_shard_plan *plan, const rd_join_options *options) {
    return options->copy || !plan->is_virtual;
}

static rd_status open_output(joining *j, const rd_join_options *options, rd_report *report,
                             rd_error *err) {
    char *path = NULL;
    RD_CHECK(rd_string_printf(&path, err, "%s%s", options->path, j->plan->is_series ? "/" : ""));
    rd_write_options writing = j->plan->whole.answer;
    writing.path = path;
    writing.scratch_dir = options->scratch_dir;
    writing.durable = true;
    writing.report = report;
    const rd_status st = rd_output_open(&j->plan->whole.space, &writing, &j->output, err);
    free(path);
    return st;
}

rd_status rd_join(const rd_shard_plan *plan, const rd_join_options *options, rd_result *result,
                  rd_error *err) {
    rd_status st = RD_OK;
    joining j = {.plan = plan, .monitor = options->monitor};
    RD_TRY(check_all_done(plan, err));
    RD_TRY(rd_report_new(&result->report, err));
    if (!(j.paths = calloc(plan->shards, sizeof(char *))) ||
        !(j.metadata = calloc(plan->shards, sizeof(cJSON *))))
        RD_TRY(rd_fail_memory(err));
    if (copies(plan, options))
        RD_TRY(open_output(&j, options, result->report, err));
    RD_TRY(rd_parallel_for(plan->shards, STREAMS, take_shard, &j, err));
    RD_TRY(describe(&j, result, err));
    RD_TRY(j.output ? j.output->commit(j.output, result->metadata, err)
                    : rd_slabs_join((const char *const *)j.paths, plan->shards, result->metadata,
                                    options->path, true, err));
    result->media_type = plan->whole.answer.format->media_type;
    result->extension = plan->whole.answer.format->extension;
done:
    if (j.output)
        j.output->close(j.output);
    for (size_t i = 0; j.metadata && i < plan->shards; i++) {
        free(j.paths[i]);
        cJSON_Delete(j.metadata[i]);
    }
    free(j.metadata);
    free(j.paths);
    return st;
}

/* The folder may be a link to one of the user's, so only what radond writes there is removed. */
static bool outlasts_copy(void *unused, const char *file) {
    static const char *const patterns[] = {"+([0-9]).@(h5|log|progress)?(.*.part)", "plan.json.*",
                                           "plan.lock", "last-iteration",
                                           "@(request.json|job.sh|stop)?(.*.part)"};
    (void)unused;
    for (size_t i = 0; i < RD_COUNT(patterns); i++)
        if (fnmatch(patterns[i], file, FNM_EXTMATCH) == 0)
            return false;
    return true;
}

static bool outlasts_virtual_join(void *plan, const char *file) {
    size_t shard = 0;
    return outlasts_copy(NULL, file) || rd_is_shard_file(plan, file, RD_SHARD_DATA, &shard);
}

void rd_join_tidy(const rd_shard_plan *plan, const rd_join_options *options) {
    const bool copied = copies(plan, options);
    rd_folder_sweep(plan->folder, copied ? outlasts_copy : outlasts_virtual_join, (void *)plan);
    if (copied && unlink(rd_shard_plan_path(plan, RD_PLAN_FILE).text) == 0)
        rmdir(plan->folder);
}
