#include "operators/projectors/projector.h"

#include "operators/projectors/coarse.h"
#include "operators/projectors/planar/cpu.h"
#include "operators/projectors/planar/gpu.h"
#include "operators/projectors/trial.h"

#include <string.h>

typedef struct {
    rd_op op;
    rd_geometry *geometry;
    rd_projection projection;
    const rd_backend *backend;
    void *state;
    bool untried[2]; /* in each direction: whether the variant has yet to pass its trial */
} projector;

static rd_status open_backend(projector *self, rd_error *err) {
    const rd_projection *projection = &self->projection;
    self->backend = projection->geometry->planar ? rd_planar_backend(projection)
                                                 : rd_spatial_backend(projection);
    return self->backend->open(projection, &self->state, err);
}

static void close_backend(projector *self) {
    if (self->state)
        self->backend->close(self->state);
    self->state = NULL;
}

/* A trial builds kernels, so a direction has its own only when it is first used. */
static rd_status settle_variant(projector *self, rd_direction direction, rd_error *err) {
    rd_variant trusted;
    RD_CHECK(rd_variant_trusted(&self->projection, direction, &trusted, err));
    if (trusted != self->projection.variant || !self->state) {
        close_backend(self);
        self->projection.variant = trusted;
        self->untried[RD_FORWARD] = self->untried[RD_ADJOINT] = true;
        if (open_backend(self, err) != RD_OK) {
            close_backend(self);
            return rd_error_status(err);
        }
    }
    self->untried[direction] = false;
    return RD_OK;
}

static rd_status apply(projector *self, rd_direction direction, double alpha, const rd_array *in,
                       double beta, rd_array *out, rd_error *err) {
    if (self->untried[direction])
        RD_CHECK(settle_variant(self, direction, err));
    return self->backend->apply(self->state, direction, alpha, in, beta, out, err);
}

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    projector *self = (projector *)op;
    if (self->projection.weights == RD_WEIGHTS_FBP && self->backend != &rd_planar_plain)
        return rd_fail(err, RD_EINTERNAL, NULL, "the backprojection of FBP has no forward");
    return apply(self, RD_FORWARD, alpha, in, beta, out, err);
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply((projector *)op, RD_ADJOINT, alpha, in, beta, out, err);
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err) {
    const projector *whole = (projector *)op;
    rd_projection projection = whole->projection;
    rd_geometry *views = NULL;
    RD_CHECK(rd_geometry_subset(projection.geometry, index, count, &views, err));
    projection.geometry = views;
    const rd_status st = rd_projector_new(&projection, part, err);
    if (st == RD_OK)
        memcpy(((projector *)*part)->untried, whole->untried, sizeof whole->untried);
    rd_geometry_free(views);
    return st;
}

static void destroy(rd_op *op) {
    projector *self = (projector *)op;
    close_backend(self);
    rd_geometry_free(self->geometry);
    free(self);
}

rd_status rd_projector_new(const rd_projection *projection, rd_op **out, rd_error *err) {
    static const rd_op_vtable vtable = {forward, adjoint, subset, destroy};
    rd_status st = RD_OK;
    projector *self = NULL;
    if (projection->dtype == RD_FLOAT64 && !rd_queue_info(projection->queue)->has_float64)
        return rd_fail(err, RD_EINVALID, "dtype", "%s has no float64: use dtype=float32",
                       rd_queue_info(projection->queue)->name);
    RD_CHECK(RD_ALLOC(self, 1, err));
    self->op = (rd_op){.vtable = &vtable,
                       .name = "projection",
                       .queue = projection->queue,
                       .domain = rd_geometry_volume(projection->geometry, projection->dtype),
                       .range = rd_geometry_projections(projection->geometry, projection->dtype),
                       .refs = 1};
    RD_TRY(rd_geometry_copy(projection->geometry, &self->geometry, err));
    self->projection = *projection;
    self->projection.geometry = self->geometry;
    RD_TRY(open_backend(self, err));
    *out = &self->op;
done:
    if (st != RD_OK)
        destroy(&self->op);
    return st;
}

static rd_status create(rd_weights weights, rd_queue *queue, const rd_geometry *geometry,
                        rd_dtype dtype, rd_op **out, rd_error *err) {
    rd_projection projection = {
        .queue = queue, .geometry = geometry, .dtype = dtype, .weights = weights};
    RD_CHECK(rd_variant_choose(queue, &projection.variant, err));
    if (projection.variant == RD_VARIANT_GPU && rd_queue_mixes_precision(queue) &&
        rd_gpu_matrix_suits(&projection))
        projection.variant = RD_VARIANT_MATRIX;
    RD_CHECK(rd_projector_new(&projection, out, err));
    projector *self = (projector *)*out;
    self->untried[RD_FORWARD] = self->untried[RD_ADJOINT] = true;
    return RD_OK;
}

typedef struct {
    rd_model model;
    rd_weights weights;
} built_in_model;

static rd_status create_built_in(const rd_model *model, rd_queue *queue,
                                 const rd_geometry *geometry, rd_dtype dtype, rd_op **out,
                                 rd_error *err) {
    const rd_weights weights = ((const built_in_model *)model)->weights;
    if (weights == RD_WEIGHTS_PIXEL && rd_pixels_outgrow_bins(geometry))
        return rd_coarse_projector_new(model, queue, geometry, dtype, out, err);
    return create(weights, queue, geometry, dtype, out, err);
}

static const built_in_model joseph = {
    {"joseph", "Ray-driven: each ray interpolates between the pixels that it passes",
     create_built_in},
    RD_WEIGHTS_JOSEPH};
static const built_in_model pixel = {
    {"pixel", "Pixel-driven: each pixel is shared among the bins around where it lands",
     create_built_in},
    RD_WEIGHTS_PIXEL};

const rd_model *const rd_models[] = {&joseph.model, &pixel.model, NULL};

const rd_model *rd_model_find(const char *name) {
    for (const rd_model *const *model = rd_models; *model; model++)
        if (strcmp((*model)->name, name) == 0)
            return *model;
    return NULL;
}

rd_status rd_backproject(const rd_geometry *geometry, const rd_array *projections, rd_array *volume,
                         rd_error *err) {
    rd_op *op = NULL;
    RD_CHECK(create(RD_WEIGHTS_FBP, volume->queue, geometry, volume->space.dtype, &op, err));
    const rd_status st = rd_op_apply(op, RD_ADJOINT, 1, projections, 0, volume, err);
    rd_op_release(op);
    return st;
}

rd_status rd_backproject_transposed(const rd_geometry *geometry, const rd_array *volume,
                                    rd_array *projections, rd_error *err) {
    rd_op *op = NULL;
    RD_CHECK(rd_projector_new(&(rd_projection){.queue = volume->queue,
                                               .geometry = geometry,
                                               .dtype = volume->space.dtype,
                                               .weights = RD_WEIGHTS_FBP,
                                               .variant = RD_VARIANT_PLAIN},
                              &op, err));
    const rd_status st = rd_op_apply(op, RD_FORWARD, 1, volume, 0, projections, err);
    rd_op_release(op);
    return st;
}

size_t rd_projector_best_depth(const rd_device_info *device, const rd_geometry *geometry,
                               rd_dtype dtype, bool mixes_precision) {
    if (mixes_precision && device->has_matrix_units && geometry->planar)
        return RD_MATRIX_SLICES;
    if (!geometry->planar)
        return device->is_gpu ? 32 : 16; /* the deepest tile; the widest vector */
    return (device->is_gpu ? RD_GPU_STACK_BYTES : RD_CPU_DEEP_BYTES) / rd_dtype_size(dtype);
}
