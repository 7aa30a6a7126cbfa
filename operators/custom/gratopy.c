/* In gratopy's Fortran order, an image is radond's volume, and a sinogram is [slice][view][bin]. */
#include "operators/custom/gratopy.h"

#include "operators/array/vector.h"
#include "operators/custom/model.h"
#include "operators/runtime/launch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { VIEW_NUMBERS = 8 };

typedef struct {
    rd_op op;
    rd_program *program;
    rd_label kernels[2]; /* by rd_direction */
    rd_geometry *geometry;
    rd_buffer *views, *sizes;
} projector;

static rd_status apply(const projector *self, rd_direction direction, double alpha,
                       const rd_array *in, double beta, rd_array *out, rd_error *err) {
    static const int swapped[] = {1, 0, 2};
    const bool forward = direction == RD_FORWARD;
    const size_t *rays = self->op.range.dim;
    const rd_space space =
        forward ? rd_space3(out->space.dtype, rays[1], rays[0], rays[2]) : self->op.domain;
    rd_status st = RD_OK;
    rd_array *turned = NULL, *result = NULL;
    if (!forward)
        RD_TRY(rd_array_permute(&(rd_array){self->op.queue, in->buffer, self->op.range}, swapped,
                                &turned, err));
    RD_TRY(rd_array_new(self->op.queue, &space, "custom kernel's output", &result, err));
    RD_TRY(rd_launch(
        self->op.queue,
        &(rd_call){.program = self->program,
                   .kernel = self->kernels[direction].text,
                   .global = {space.dim[2], space.dim[1], space.dim[0]},
                   .exact = true,
                   RD_ARGS(RD_BUF(result->buffer), RD_BUF((forward ? in : turned)->buffer),
                           RD_BUF(self->views), RD_BUF(self->sizes))},
        err));
    if (forward)
        RD_TRY(rd_array_permute(result, swapped, &turned, err));
    RD_TRY(rd_array_axpby(alpha, forward ? turned : result, beta, out, err));
done:
    rd_array_free(turned);
    rd_array_free(result);
    return st;
}

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply((projector *)op, RD_FORWARD, alpha, in, beta, out, err);
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply((projector *)op, RD_ADJOINT, alpha, in, beta, out, err);
}

static void destroy(rd_op *op) {
    projector *self = (projector *)op;
    rd_program_release(self->program);
    rd_buffer_release(self->views);
    rd_buffer_release(self->sizes);
    rd_geometry_free(self->geometry);
    free(self);
}

/* A view is: the bins that a step along each axis moves by; the first pixel's bin; one over the
 * larger step; the view's weight, here that of the exact transpose; and whether y's step is larger.
 */
static rd_status upload_geometry(projector *self, rd_error *err) {
    const rd_geometry *g = self->geometry;
    const double sizes[] = {g->pixel_size,     g->detector_spacing, (double)g->width,
                            (double)g->height, (double)g->bins,     (double)g->views};
    double(*views)[VIEW_NUMBERS] = NULL;
    RD_CHECK(RD_ALLOC(views, g->views, err));
    for (size_t i = 0; i < g->views; i++) {
        double m[3][4];
        rd_geometry_projection(g, i, m);
        const bool steep = fabs(m[0][0]) < fabs(m[0][1]);
        const double view[VIEW_NUMBERS] = {
            m[0][0], m[0][1], m[0][3], 1 / m[0][steep], sizes[0] * sizes[0] / sizes[1], steep};
        memcpy(views[i], view, sizeof view);
    }
    const rd_dtype dtype = self->op.domain.dtype;
    const rd_status st = rd_table_of_reals(self->op.queue, dtype, views[0], VIEW_NUMBERS * g->views,
                                           "views", &self->views, err);
    free(views);
    return st ? st
              : rd_table_of_reals(self->op.queue, dtype, sizes, RD_COUNT(sizes), "sizes",
                                  &self->sizes, err);
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err);

/* An operator with the kernels of `like`, for views index, index + count, ... */
static rd_status make(const projector *like, const rd_geometry *geometry, size_t index,
                      size_t count, rd_op **out, rd_error *err) {
    static const rd_op_vtable vtable = {forward, adjoint, subset, destroy};
    const rd_dtype dtype = like->op.domain.dtype;
    rd_status st = RD_OK;
    projector *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    rd_program_retain(self->program = like->program);
    memcpy(self->kernels, like->kernels, sizeof self->kernels);
    RD_TRY(rd_geometry_subset(geometry, index, count, &self->geometry, err));
    self->op = (rd_op){&vtable,
                       "custom projection",
                       like->op.queue,
                       rd_geometry_volume(self->geometry, dtype),
                       rd_geometry_projections(self->geometry, dtype),
                       1};
    RD_TRY(upload_geometry(self, err));
    *out = &self->op;
done:
    if (st != RD_OK)
        destroy(&self->op);
    return st;
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err) {
    return make((projector *)op, ((projector *)op)->geometry, index, count, part, err);
}

static void fill_placeholders(const char *source, const char *type, rd_text *to) {
    const char *const values[][2] = {
        {"\\my_variable_type", type}, {"\\order1", "f"}, {"\\order2", "f"}};
    while (*source) {
        size_t i = 0;
        while (i < RD_COUNT(values) && strncmp(source, values[i][0], strlen(values[i][0])) != 0)
            i++;
        if (i < RD_COUNT(values))
            rd_text_puts(to, values[i][1]);
        else
            rd_text_append(to, source, 1);
        source += i < RD_COUNT(values) ? strlen(values[i][0]) : 1;
    }
}

rd_status rd_gratopy_create(const rd_model *model, rd_queue *queue, const rd_geometry *geometry,
                            rd_dtype dtype, rd_op **out, rd_error *err) {
    const rd_custom_model *spec = (const rd_custom_model *)model;
    const char *type = dtype == RD_FLOAT64 ? "double" : "float";
    if (geometry->divergent || !geometry->planar || !geometry->angles)
        return rd_fail(err, RD_EINVALID, "model", "the model %s is for type=parallel", model->name);
    rd_status st = RD_OK;
    rd_text text = {0};
    rd_recipe recipe = spec->recipe;
    projector like = {.op = {.queue = queue, .domain.dtype = dtype}};
    fill_placeholders(recipe.sources->text, type, &text);
    RD_TRY(rd_text_check(&text, err));
    const rd_source_file filled = {recipe.sources->name, rd_text_string(&text)};
    recipe.sources = &filled;
    RD_TRY(rd_program_build(queue, &recipe, &like.program, err));
    for (rd_direction d = RD_FORWARD; d <= RD_ADJOINT; d++) {
        snprintf(like.kernels[d].text, sizeof like.kernels[d].text, "%.100s%s_%s_ff",
                 spec->base_name, d == RD_ADJOINT ? "_ad" : "", type);
        RD_TRY(rd_call_check_arguments(
            &(rd_call){.program = like.program,
                       .kernel = like.kernels[d].text,
                       RD_ARGS(RD_BUF(NULL), RD_BUF(NULL), RD_BUF(NULL), RD_BUF(NULL))},
            err));
    }
    RD_TRY(make(&like, geometry, 0, 1, out, err));
done:
    rd_program_release(like.program);
    rd_text_free(&text);
    return st;
}
