#include "server/cluster/executor.h"

#include "server/cluster/supervise.h"

#include <pthread.h>

typedef struct {
    double slurm_threshold;
} executor_options;

static const rd_param params[] = {
    {RD_DOUBLE(executor_options, slurm_threshold), .fallback = "1e12", RD_RANGE(0, 1e30),
     .unit = "voxel updates",
     .help = "A job with fewer voxels x views x passes than this runs here, not on the cluster"},
    {0}};

const rd_param_group rd_slurm_executor_params = {"which jobs go to the cluster", params,
                                                 sizeof(executor_options)};

typedef struct {
    rd_executor front;
    executor_options options;
    rd_slurm slurm;
    rd_directory *directory;
    pthread_mutex_t planning; /* finding a centre takes memory that nobody has admitted */
} slurm_executor;

static bool accepts(const rd_executor *executor, const rd_estimate *estimate) {
    const slurm_executor *self = (const slurm_executor *)executor;
    return estimate->portable && estimate->updates >= self->options.slurm_threshold;
}

static rd_status settle(slurm_executor *self, const rd_execution *job, rd_shard_plan *plan,
                        rd_error *err) {
    const rd_estimate estimate = rd_computation_estimate(job->computation);
    const size_t shards = rd_slurm_shard_count(&self->slurm, &estimate);
    pthread_mutex_lock(&self->planning);
    const rd_status st =
        rd_shard_plan_settle(job->folder, job->computation, shards, NULL, plan, err);
    pthread_mutex_unlock(&self->planning);
    return st;
}

static rd_status compute(slurm_executor *self, const rd_execution *job, rd_result *result,
                         rd_error *err) {
    const bool stored = rd_settings_get(rd_computation_settings(job->computation), "output");
    rd_status st = RD_OK;
    rd_shard_plan plan = {0};
    rd_dataset *dataset = NULL;
    RD_TRY(settle(self, job, &plan, err));
    const rd_path joined = rd_shard_plan_path(&plan, "joined");
    const rd_source file = {.name = "the joined shards", .path = joined.text};
    const rd_supervision options = {.join = {.path = stored ? joined.text : job->result_path,
                                             .scratch_dir = self->directory->scratch,
                                             .monitor = job->monitor},
                                    .resumed = job->resumed,
                                    .started = job->started,
                                    .interrupted = job->interrupted};
    RD_TRY(rd_supervise(&self->slurm, &plan, &options, result, err));
    const rd_run_options answer = {.path = job->result_path, .durable = true};
    if (stored) {
        RD_TRY(rd_dataset_open(&file, 1, NULL, NULL, &dataset, err));
        RD_TRY(rd_computation_keep_joined(job->computation, &plan.whole, dataset->data, &answer,
                                          result, err));
    }
done:
    rd_dataset_close(dataset);
    rd_shard_plan_free(&plan);
    return st;
}

/* The shards take as much room as the result. After a restart, they have been counted already. */
static rd_status run(rd_executor *executor, const rd_execution *job, rd_result *result,
                     rd_error *err) {
    slurm_executor *self = (slurm_executor *)executor;
    const size_t bytes = job->resumed ? 0 : rd_computation_estimate(job->computation).result_bytes;
    RD_CHECK(rd_directory_reserve(self->directory, bytes, err));
    const rd_status st = compute(self, job, result, err);
    rd_directory_release(self->directory, bytes);
    return st;
}

rd_status rd_slurm_executor_new(const rd_settings *settings, rd_directory *directory,
                                rd_executor **out, rd_error *err) {
    rd_status st = RD_OK;
    slurm_executor *self = NULL;
    *out = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *self = (slurm_executor){{accepts, run}, .directory = directory};
    pthread_mutex_init(&self->planning, NULL);
    RD_TRY(rd_params_read(&rd_slurm_executor_params, settings, &self->options, err));
    RD_TRY(rd_slurm_open(settings, &self->slurm, err));
    if (self->slurm.options.executor == RD_EXECUTOR_SLURM)
        *out = &self->front;
done:
    if (!*out)
        rd_slurm_executor_free(&self->front);
    return st;
}

void rd_slurm_executor_free(rd_executor *executor) {
    slurm_executor *self = (slurm_executor *)executor;
    if (!self)
        return;
    rd_slurm_close(&self->slurm);
    pthread_mutex_destroy(&self->planning);
    free(self);
}
