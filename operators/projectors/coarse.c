#include "operators/projectors/coarse.h"

#include "operators/array/sweep.h"
#include "operators/geometry/vec3.h"

static const double WIDEST_PIXEL = 1.5; /* in bins */

typedef struct {
    rd_op op;
    rd_op *projector;
    rd_array *rays;
    double ratio[2]; /* true rows to a coarse one, and bins */
} coarse;

bool rd_pixels_outgrow_bins(const rd_geometry *geometry) {
    return rd_geometry_bins_per_pixel(geometry) > WIDEST_PIXEL;
}

static rd_status resample(const coarse *self, const char *kernel, double alpha, const rd_array *in,
                          double beta, rd_array *out, rd_error *err) {
    const rd_dtype dtype = out->space.dtype;
    const size_t *fine = self->op.range.dim, *wide = self->rays->space.dim;
    const uint64_t sizes[4] = {fine[1], fine[2], wide[1], wide[2]};
    return rd_launch(
        out->queue,
        &(rd_call){"kernels/linop/resample.cl", dtype, .kernel = kernel,
                   .global = {rd_space_count(&out->space)},
                   RD_ARGS(rd_array_arg(in), rd_array_arg(out), RD_U64(fine[0]), RD_BITS(sizes),
                           RD_REAL(dtype, self->ratio[0]), RD_REAL(dtype, self->ratio[1]),
                           RD_REAL(dtype, alpha), RD_REAL(dtype, beta))},
        err);
}

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    const coarse *self = (coarse *)op;
    RD_CHECK(rd_op_apply(self->projector, RD_FORWARD, 1, in, 0, self->rays, err));
    return resample(self, "interpolate", alpha, self->rays, beta, out, err);
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    const coarse *self = (coarse *)op;
    RD_CHECK(resample(self, "collect", 1, in, 0, self->rays, err));
    return rd_op_apply(self->projector, RD_ADJOINT, alpha, self->rays, beta, out, err);
}

static void destroy(rd_op *op) {
    coarse *self = (coarse *)op;
    rd_op_release(self->projector);
    rd_array_free(self->rays);
    free(self);
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err);

/* Takes over the projector. */
static rd_status wrap(rd_op *projector, rd_space range, const double ratio[2], rd_op **out,
                      rd_error *err) {
    static const rd_op_vtable vtable = {forward, adjoint, subset, destroy};
    coarse *self = malloc(sizeof *self);
    if (!self) {
        rd_op_release(projector);
        return rd_fail_memory(err);
    }
    range.dim[0] = projector->range.dim[0];
    *self = (coarse){{&vtable, projector->name, projector->queue, projector->domain, range, 1},
                     projector,
                     NULL,
                     {ratio[0], ratio[1]}};
    const rd_status st =
        rd_array_new(projector->queue, &projector->range, "coarse projections", &self->rays, err);
    if (st == RD_OK)
        *out = &self->op;
    else
        destroy(&self->op);
    return st;
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err) {
    const coarse *self = (coarse *)op;
    rd_op *views = NULL;
    RD_CHECK(self->projector->vtable->subset(self->projector, index, count, &views, err));
    return wrap(views, op->range, self->ratio, part, err);
}

rd_status rd_coarse_projector_new(const rd_model *model, rd_queue *queue,
                                  const rd_geometry *geometry, rd_dtype dtype, rd_op **out,
                                  rd_error *err) {
    const double across = rd_geometry_bins_per_pixel(geometry);
    const double up = geometry->planar
                          ? 1
                          : across * geometry->slice_thickness / geometry->pixel_size *
                                rd_length3(geometry->view->u) / rd_length3(geometry->view->v);
    const double ratio[2] = {fmax(up, 1), across};
    rd_geometry *g = NULL;
    rd_op *projector = NULL;
    RD_CHECK(rd_geometry_copy(geometry, &g, err));
    g->rows = (size_t)ceil((double)(g->rows - 1) / ratio[0]) + 1;
    g->bins = (size_t)ceil((double)(g->bins - 1) / ratio[1]) + 1;
    g->detector_spacing *= across;
    for (rd_view *view = g->view; view < g->view + g->views; view++)
        for (int k = 0; k < 3; k++) {
            view->v[k] *= ratio[0];
            view->u[k] *= ratio[1];
        }
    const rd_status st = model->create(model, queue, g, dtype, &projector, err);
    rd_geometry_free(g);
    return st ? st : wrap(projector, rd_geometry_projections(geometry, dtype), ratio, out, err);
}
