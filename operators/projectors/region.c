#include "operators/projectors/region.h"

#include "operators/array/sweep.h"
#include "operators/projectors/coarse.h"

enum {
    FACTOR = 4,
    BORDER = 24, /* of fine pixels around the region, which take up what the coarse ones miss */
    LEAST_SIDE = 256
};

typedef struct {
    rd_op op;
    rd_box hole;
    rd_op *fine, *coarse;
} region;

/* The region and its border, in whole coarse pixels. */
static rd_box hole_of(const rd_geometry *g, const rd_box *wanted) {
    rd_box hole = {{0}, {g->depth, g->height, g->width}};
    for (int axis = 1; axis < 3; axis++) {
        const size_t end = rd_round_up(wanted->first[axis] + wanted->count[axis] + BORDER, FACTOR);
        hole.first[axis] =
            (wanted->first[axis] - RD_MIN(wanted->first[axis], (size_t)BORDER)) / FACTOR * FACTOR;
        hole.count[axis] = RD_MIN(end, hole.count[axis]) - hole.first[axis];
    }
    return hole;
}

double rd_region_cost(const rd_geometry *geometry, const rd_box *wanted) {
    const rd_box hole = hole_of(geometry, wanted);
    const double share =
        (double)(hole.count[1] * hole.count[2]) / (double)(geometry->height * geometry->width);
    return share < 0.25 && geometry->width >= LEAST_SIDE ? share + 1.0 / (FACTOR * FACTOR) : 1;
}

static rd_status resample(const region *self, double alpha, const rd_array *in, double beta,
                          rd_array *out, const rd_array *fine, rd_error *err) {
    const rd_dtype dtype = out->space.dtype;
    const size_t *narrow = self->op.domain.dim, *wide = self->coarse->domain.dim,
                 *dim = out->space.dim;
    const uint64_t sizes[4] = {narrow[1], narrow[2], wide[1], wide[2]},
                   hole[4] = {self->hole.first[1], self->hole.first[2], self->hole.count[1],
                              self->hole.count[2]};
    rd_call call = {"kernels/linop/surroundings.cl", dtype, .kernel = fine ? "spread" : "shrink",
                    .global = {dim[2], dim[1], dim[0]},
                    RD_ARGS(rd_array_arg(in), rd_array_arg(out), RD_U64(dim[0]), RD_BITS(sizes),
                            RD_U64(FACTOR), RD_BITS(hole), RD_REAL(dtype, alpha),
                            RD_REAL(dtype, beta), rd_array_arg(fine))};
    call.arg_count -= !fine;
    return rd_launch(out->queue, &call, err);
}

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    const region *self = (region *)op;
    rd_status st = RD_OK;
    rd_array *fine = NULL, *coarse = NULL;
    RD_TRY(rd_array_new(op->queue, &self->coarse->domain, "surroundings", &coarse, err));
    RD_TRY(resample(self, 1, in, 0, coarse, NULL, err));
    RD_TRY(rd_op_apply(self->coarse, RD_FORWARD, alpha, coarse, beta, out, err));
    RD_TRY(rd_array_cut(in, &self->hole, &fine, err));
    RD_TRY(rd_op_apply(self->fine, RD_FORWARD, alpha, fine, 1, out, err));
done:
    rd_array_free(coarse);
    rd_array_free(fine);
    return st;
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    const region *self = (region *)op;
    rd_status st = RD_OK;
    rd_array *fine = NULL, *coarse = NULL;
    RD_TRY(rd_array_new(op->queue, &self->coarse->domain, "surroundings", &coarse, err));
    RD_TRY(rd_array_new(op->queue, &self->fine->domain, "region", &fine, err));
    RD_TRY(rd_op_apply(self->coarse, RD_ADJOINT, 1, in, 0, coarse, err));
    RD_TRY(rd_op_apply(self->fine, RD_ADJOINT, 1, in, 0, fine, err));
    RD_TRY(resample(self, alpha, coarse, beta, out, fine, err));
done:
    rd_array_free(coarse);
    rd_array_free(fine);
    return st;
}

static void destroy(rd_op *op) {
    rd_op_release(((region *)op)->fine);
    rd_op_release(((region *)op)->coarse);
    free(op);
}

static rd_status finish(region *self, rd_status st, rd_op **out) {
    if (st == RD_OK) {
        self->op.range = self->fine->range;
        *out = &self->op;
    } else {
        destroy(&self->op);
    }
    return st;
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err) {
    const region *whole = (region *)op;
    region *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *self = (region){*op, .hole = whole->hole};
    self->op.refs = 1;
    const rd_status st = whole->fine->vtable->subset(whole->fine, index, count, &self->fine, err);
    return finish(
        self,
        st ? st : whole->coarse->vtable->subset(whole->coarse, index, count, &self->coarse, err),
        part);
}

rd_status rd_region_projector_new(const rd_model *model, rd_queue *queue,
                                  const rd_geometry *geometry, const rd_box *wanted, rd_dtype dtype,
                                  rd_op **out, rd_error *err) {
    static const rd_op_vtable vtable = {forward, adjoint, subset, destroy};
    rd_status st = RD_OK;
    rd_geometry *fine = NULL, *coarse = NULL;
    region *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *self = (region){{&vtable, "projection", queue, rd_geometry_volume(geometry, dtype), .refs = 1},
                     .hole = hole_of(geometry, wanted)};
    const rd_box *hole = &self->hole;
    RD_TRY(rd_geometry_regrid(geometry, (double[]){(double)hole->first[1], (double)hole->first[2]},
                              hole->count + 1, 1, &fine, err));
    RD_TRY(rd_geometry_regrid(
        geometry, (double[]){0, 0},
        (size_t[]){rd_ceil_div(geometry->height, FACTOR), rd_ceil_div(geometry->width, FACTOR)},
        FACTOR, &coarse, err));
    RD_TRY(model->create(model, queue, fine, dtype, &self->fine, err));
    RD_TRY(rd_pixels_outgrow_bins(coarse)
               ? rd_coarse_projector_new(model, queue, coarse, dtype, &self->coarse, err)
               : model->create(model, queue, coarse, dtype, &self->coarse, err));
done:
    rd_geometry_free(coarse);
    rd_geometry_free(fine);
    return finish(self, st, out);
}
