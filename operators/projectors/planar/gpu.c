/* Shares out the slices of a stack among the GPU kernels. */
#include "operators/projectors/planar/gpu.h"

#include <stdio.h>
#include <string.h>

enum {
    LOCAL_BYTES = 36 << 10,
    GROUPS_PER_UNIT = 3,
    MAX_STACKS = 65535 /* in one launch: the grid's limit on some devices */
};

typedef struct {
    const rd_projection *projection;
    rd_planar_survey survey;
    rd_buffer *views;
    rd_gpu_bundles bundles, matrix_bundles;
} gpu;

rd_label rd_gpu_options(const rd_gpu_job *job, size_t room, const char *more) {
    const rd_projection *projection = job->projection;
    const rd_device_info *device = rd_queue_info(projection->queue);
    rd_label options;
    snprintf(options.text, sizeof options.text,
             "-DWEIGHTS=%d -DDIVERGENT=%d -DSTACKED=%d -DSIDE=%zu -DROOM=%zu -DCOORD=%s -DPTX=%d "
             "%.40s",
             (int)projection->weights, projection->geometry->divergent, job->together > 1,
             job->side, room, device->has_float64 ? "double" : "float",
             strstr(device->platform, "NVIDIA") != NULL, more);
    return options;
}

size_t rd_gpu_local_bytes(const rd_projection *projection) {
    return RD_MIN(rd_queue_info(projection->queue)->local_memory_bytes, LOCAL_BYTES);
}

size_t rd_gpu_groups_wanted(const rd_projection *projection) {
    return GROUPS_PER_UNIT * rd_queue_info(projection->queue)->compute_units;
}

double rd_gpu_work(const rd_gpu_job *job) {
    const rd_geometry *g = job->projection->geometry;
    return rd_geometry_updates(g) / (double)g->depth * (double)(job->stacks * job->together);
}

static rd_status open_gpu(const rd_projection *projection, void **state, rd_error *err) {
    gpu *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *state = self;
    self->projection = projection;
    self->survey = rd_planar_survey_of(projection->geometry, 1);
    return rd_planar_upload_views(projection, &self->views, err);
}

/* Runs stacks of `together` slices up to slice `end`. */
static rd_status run(gpu *self, rd_gpu_job *job, rd_direction direction, size_t together,
                     size_t end, rd_error *err) {
    job->together = together;
    for (; job->first < end; job->first += job->stacks * together) {
        job->stacks = RD_MIN(rd_ceil_div(end - job->first, together), MAX_STACKS);
        RD_CHECK(direction == RD_FORWARD ? rd_gpu_forward(job, &self->bundles, err)
                                         : rd_gpu_adjoint(job, err));
    }
    return RD_OK;
}

static rd_status apply_gpu(void *state, rd_direction direction, double alpha, const rd_array *in,
                           double beta, rd_array *out, rd_error *err) {
    gpu *self = state;
    const rd_projection *projection = self->projection;
    const size_t largest_group = rd_queue_info(projection->queue)->max_group_size;
    const size_t stack = RD_GPU_STACK_BYTES / rd_dtype_size(projection->dtype);
    rd_gpu_job job = {.projection = projection,
                      .survey = &self->survey,
                      .views = self->views,
                      .in = in->buffer,
                      .out = out->buffer,
                      .alpha = alpha * rd_planar_unit(projection),
                      .beta = beta,
                      .side = largest_group >= 256 ? 16 : 8,
                      .together = stack};
    bool mixes = projection->variant == RD_VARIANT_MATRIX && self->survey.is_regular &&
                 rd_gpu_matrix_suits(projection);
    if (mixes && direction == RD_FORWARD)
        RD_CHECK(rd_gpu_matrix_plan_forward(&job, &self->matrix_bundles, &mixes, err));
    if (mixes && direction == RD_FORWARD)
        return rd_gpu_matrix_forward(&job, &self->matrix_bundles, err);
    if (mixes && rd_gpu_matrix_adjoint_suits(&job))
        return rd_gpu_matrix_adjoint(&job, err);
    if (!self->survey.is_regular || job.side * job.side > largest_group ||
        !(direction == RD_FORWARD ? rd_gpu_forward_suits : rd_gpu_adjoint_suits)(&job))
        return rd_planar_run_plain(projection, self->views, direction, alpha, in, beta, out, err);

    /* Half a stack costs about as much as its slices one by one. */
    const size_t depth = projection->geometry->depth;
    const size_t lone = 2 * (depth % stack) < stack ? depth % stack : 0;
    RD_CHECK(run(self, &job, direction, stack, depth - lone, err));
    return run(self, &job, direction, 1, depth, err);
}

static void close_gpu(void *state) {
    gpu *self = state;
    rd_buffer_release(self->bundles.bundles);
    rd_buffer_release(self->bundles.order);
    rd_buffer_release(self->matrix_bundles.bundles);
    rd_buffer_release(self->matrix_bundles.order);
    rd_buffer_release(self->views);
    free(self);
}

const rd_backend rd_planar_gpu = {open_gpu, apply_gpu, close_gpu};
