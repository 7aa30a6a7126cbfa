#include "server/cluster/plan.h"

#include "operators/base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static rd_path path_in(const char *folder, const char *file) {
    rd_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, file);
    return path;
}

rd_path rd_shard_plan_folder(const char *output) {
    int length = (int)strlen(output);
    while (length > 1 && output[length - 1] == '/')
        length--;
    rd_path path;
    snprintf(path.text, sizeof path.text, "%.*s.shards", length, output);
    return path;
}

rd_path rd_shard_plan_path(const rd_shard_plan *plan, const char *file) {
    return path_in(plan->folder, file);
}

rd_path rd_shard_path(const rd_shard_plan *plan, size_t shard, const char *extension) {
    char file[64];
    snprintf(file, sizeof file, "%zu.%s", shard, extension);
    return rd_shard_plan_path(plan, file);
}

bool rd_is_shard_file(const rd_shard_plan *plan, const char *file, const char *extension,
                      size_t *shard) {
    char *end = NULL;
    *shard = strtoull(file, &end, 10);
    return isdigit((unsigned char)*file) && *shard < plan->shards && *end == '.' &&
           strcmp(end + 1, extension) == 0;
}

rd_part_of rd_shard_plan_part(const rd_shard_plan *plan, size_t shard) {
    const size_t first = shard * plan->whole.slices / plan->shards;
    const size_t end = (shard + 1) * plan->whole.slices / plan->shards;
    rd_part_of part = {first, end - first, .exported = plan->is_virtual};
    snprintf(part.label.text, sizeof part.label.text, "%s/%zu", plan->id, shard);
    return part;
}

static rd_status make(const char *folder, rd_computation *computation, size_t shards,
                      const char *output, rd_error *err) {
    rd_status st = RD_OK;
    rd_shard_plan plan = {.fingerprint = rd_computation_fingerprint(computation), .shards = shards};
    rd_write_options *answer = &plan.whole.answer;
    RD_TRY(rd_random_hex(plan.id, sizeof plan.id, err));
    RD_TRY(rd_computation_settle(computation, output, &plan.whole, err));
    if (rd_computation_inputs(computation)->named)
        RD_TRY(rd_inputs_lend(rd_computation_inputs(computation), &plan.loans, err));
    answer->path = output;
    RD_TRY(rd_output_check(&plan.whole.space, answer, err));
    /* A window that was left out is the whole result's range, which only the join can know. */
    plan.is_virtual = output && answer->format == rd_output_format_find("h5") &&
                      plan.whole.space.rank == 3 && !(answer->bits && isnan(answer->window[0]));
    plan.is_series = output && *output && output[strlen(output) - 1] == '/';
    RD_TRY(rd_shard_plan_publish(&plan, folder, err));
done:
    rd_shard_plan_free(&plan);
    return st;
}

/* The lock only saves the others from finding the centre too, so a file system may lack locks. */
static rd_status make_once(const char *folder, rd_computation *computation, size_t shards,
                           const char *output, rd_error *err) {
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return rd_fail_errno(err, "cannot create the folder %s", folder);
    const rd_path lock_path = path_in(folder, "plan.lock");
    const int lock = open(lock_path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    const rd_status st = access(path_in(folder, RD_PLAN_FILE).text, F_OK) == 0
                             ? RD_OK
                             : make(folder, computation, shards, output, err);
    unlink(lock_path.text);
    if (lock >= 0)
        close(lock);
    if (st != RD_OK)
        rmdir(folder); /* if it is empty */
    return st;
}

rd_status rd_shard_plan_settle(const char *folder, rd_computation *computation, size_t shards,
                               const char *output, rd_shard_plan *plan, rd_error *err) {
    const rd_estimate estimate = rd_computation_estimate(computation);
    *plan = (rd_shard_plan){0};
    if (!estimate.portable)
        return rd_fail(err, RD_EINVALID, NULL,
                       "a capture or a profile is of one process, so it cannot be made in shards");
    if (estimate.slices == 1 && shards > 1)
        return rd_fail(err, RD_EINVALID, "shard",
                       "this job cannot be split: it has one slice, several scans, or a method "
                       "that solves for all slices together; use one shard");
    if (shards > estimate.slices)
        return rd_fail(err, RD_EINVALID, "shard", "%zu slices cannot make %zu shards; use fewer",
                       estimate.slices, shards);
    if (access(path_in(folder, RD_PLAN_FILE).text, F_OK) != 0)
        RD_CHECK(make_once(folder, computation, shards, output, err));
    RD_CHECK(rd_shard_plan_load(folder, plan, err));
    return rd_shard_plan_check(plan, computation, err);
}

rd_status rd_shard_plan_check(const rd_shard_plan *plan, rd_computation *computation,
                              rd_error *err) {
    const rd_digest own = plan->version == 1 ? rd_version1_fingerprint(computation)
                                             : rd_computation_fingerprint(computation);
    if (strcmp(plan->fingerprint.hex, own.hex) == 0)
        return RD_OK;
    return rd_fail(err, RD_ECONFLICT, NULL,
                   "the shards in %s have other parameters, or their input has changed; remove "
                   "that folder to start anew, or write to another name",
                   rd_base_name(plan->folder));
}

void rd_shard_plan_free(rd_shard_plan *plan) {
    free(plan->folder);
    cJSON_Delete(plan->loans);
    rd_whole_free(&plan->whole);
    *plan = (rd_shard_plan){0};
}
