#include "operators/custom/model.h"

#include "operators/array/vector.h"
#include "operators/runtime/launch.h"

#include <stdio.h>
#include <string.h>

#define VECTORS_PER_VIEW 7
#define MAX_KERNEL_NAME 128

/* rd_scan of kernels/include/custom.h */
typedef struct {
    int64_t views, rows, bins, depth, height, width, divergent, planar;
    union {
        float narrow;
        double wide;
    } pixel_size;
} device_scan;

typedef struct {
    rd_program *program;
    char kernel[2][MAX_KERNEL_NAME]; /* by rd_direction */
    bool fortran[2];                 /* of each direction's output */
    size_t local[3];
} kernel_pair;

typedef struct {
    rd_op op;
    kernel_pair kernels;
    rd_geometry *geometry;
    rd_buffer *views;
    device_scan scan;
} custom;

static const int reversed_axes[] = {2, 1, 0};

static rd_call call_of(const custom *self, rd_direction direction, const rd_arg args[4]) {
    const size_t *dim = direction == RD_FORWARD ? self->op.range.dim : self->op.domain.dim;
    const size_t *local = self->kernels.local;
    return (rd_call){.program = self->kernels.program,
                     .kernel = self->kernels.kernel[direction],
                     .global = {dim[2], dim[1], dim[0]},
                     .local = {local[0], local[1], local[2]},
                     .fit_local = local[0] != 0,
                     .exact = local[0] == 0,
                     .args = args,
                     .arg_count = 4};
}

static rd_status launch(const custom *self, rd_direction direction, const rd_array *in,
                        rd_array *out, rd_error *err) {
    const rd_arg args[] = {RD_BUF(in->buffer), RD_BUF(out->buffer), RD_BUF(self->views),
                           RD_BITS(self->scan)};
    const rd_call call = call_of(self, direction, args);
    RD_CHECK(rd_buffer_zero(self->op.queue, out->buffer, err));
    return rd_launch(self->op.queue, &call, err);
}

static rd_status apply(const custom *self, rd_direction direction, double alpha, const rd_array *in,
                       double beta, rd_array *out, rd_error *err) {
    const bool forward = direction == RD_FORWARD;
    const rd_array input = {self->op.queue, in->buffer, forward ? self->op.domain : self->op.range};
    rd_space space = forward ? self->op.range : self->op.domain;
    rd_status st = RD_OK;
    rd_array *turned_input = NULL;
    rd_array *result = NULL;
    rd_array *turned_result = NULL;
    if (self->kernels.fortran[!direction])
        RD_TRY(rd_array_permute(&input, reversed_axes, &turned_input, err));
    if (self->kernels.fortran[direction])
        space = rd_space3(space.dtype, space.dim[2], space.dim[1], space.dim[0]);
    RD_TRY(rd_array_new(self->op.queue, &space, "custom kernel's output", &result, err));
    RD_TRY(launch(self, direction, turned_input ? turned_input : &input, result, err));
    if (self->kernels.fortran[direction])
        RD_TRY(rd_array_permute(result, reversed_axes, &turned_result, err));
    RD_TRY(rd_array_axpby(alpha, turned_result ? turned_result : result, beta, out, err));
done:
    rd_array_free(turned_input);
    rd_array_free(result);
    rd_array_free(turned_result);
    return st;
}

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply((custom *)op, RD_FORWARD, alpha, in, beta, out, err);
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    return apply((custom *)op, RD_ADJOINT, alpha, in, beta, out, err);
}

static void destroy(rd_op *op) {
    custom *self = (custom *)op;
    rd_program_release(self->kernels.program);
    rd_buffer_release(self->views);
    rd_geometry_free(self->geometry);
    free(self);
}

/* rd_view of kernels/include/custom.h */
static void pack_view(const rd_geometry *geometry, size_t index, rd_dtype dtype, rd_text *table) {
    const rd_view *view = &geometry->view[index];
    const double *const vectors[] = {view->source, view->origin, view->u, view->v};
    double packed[VECTORS_PER_VIEW][4] = {{0}};
    double matrix[3][4];
    for (size_t i = 0; i < RD_COUNT(vectors); i++)
        memcpy(packed[i], vectors[i], (geometry->planar ? 2 : 3) * sizeof(double));
    rd_geometry_projection(geometry, index, matrix);
    memcpy(packed + RD_COUNT(vectors), matrix, sizeof matrix);
    if (dtype == RD_FLOAT64)
        rd_text_append(table, packed, sizeof packed);
    else
        for (size_t i = 0; i < sizeof packed / sizeof(double); i++)
            rd_text_append(table, &(float){(float)packed[i / 4][i % 4]}, sizeof(float));
}

static rd_status upload_geometry(custom *self, rd_dtype dtype, rd_error *err) {
    const rd_geometry *g = self->geometry;
    rd_text table = {0};
    self->scan = (device_scan){(int64_t)g->views, (int64_t)g->rows,   (int64_t)g->bins,
                               (int64_t)g->depth, (int64_t)g->height, (int64_t)g->width,
                               g->divergent,      g->planar,          {.wide = 0}};
    if (dtype == RD_FLOAT64)
        self->scan.pixel_size.wide = g->pixel_size;
    else
        self->scan.pixel_size.narrow = (float)g->pixel_size;
    for (size_t i = 0; i < g->views; i++)
        pack_view(g, i, dtype, &table);
    rd_status st = rd_text_check(&table, err);
    if (st == RD_OK)
        st =
            rd_buffer_new_table(self->op.queue, table.data, table.size, "views", &self->views, err);
    rd_text_free(&table);
    return st;
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err);

/* An operator for views index, index + count, ... */
static rd_status make(const kernel_pair *kernels, rd_queue *queue, const rd_geometry *geometry,
                      size_t index, size_t count, rd_dtype dtype, rd_op **out, rd_error *err) {
    static const rd_op_vtable vtable = {forward, adjoint, subset, destroy};
    rd_status st = RD_OK;
    custom *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    self->kernels = *kernels;
    rd_program_retain(kernels->program);
    RD_TRY(rd_geometry_subset(geometry, index, count, &self->geometry, err));
    self->op = (rd_op){.vtable = &vtable,
                       .name = "custom projection",
                       .queue = queue,
                       .domain = rd_geometry_volume(self->geometry, dtype),
                       .range = rd_geometry_projections(self->geometry, dtype),
                       .refs = 1};
    RD_TRY(upload_geometry(self, dtype, err));
    *out = &self->op;
done:
    if (st != RD_OK)
        destroy(&self->op);
    return st;
}

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err) {
    const custom *self = (custom *)op;
    return make(&self->kernels, op->queue, self->geometry, index, count, op->domain.dtype, part,
                err);
}

static rd_status build(const rd_custom_model *model, rd_queue *queue, rd_dtype dtype,
                       rd_program **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_recipe recipe = model->recipe;
    rd_text options = {0};
    RD_TRY(rd_program_prelude_options(rd_queue_device(queue), dtype, &options, err));
    rd_text_printf(&options, " -DRD_FORTRAN_VOLUME=%d -DRD_FORTRAN_PROJECTIONS=%d %s",
                   model->fortran_volume, model->fortran_projections,
                   recipe.options ? recipe.options : "");
    RD_TRY(rd_text_check(&options, err));
    recipe.options = options.data;
    RD_TRY(rd_program_build(queue, &recipe, out, err));
done:
    rd_text_free(&options);
    return st;
}

static rd_status name_kernel(const rd_custom_model *model, rd_direction direction,
                             kernel_pair *kernels, rd_error *err) {
    char *name = kernels->kernel[direction];
    snprintf(name, MAX_KERNEL_NAME, "%s_%s", model->base_name,
             direction == RD_FORWARD ? "forward" : "adjoint");
    const rd_call shape = {.program = kernels->program,
                           .kernel = name,
                           RD_ARGS(RD_BUF(NULL), RD_BUF(NULL), RD_BUF(NULL), RD_I32(0))};
    return rd_call_check_arguments(&shape, err);
}

rd_status rd_custom_create(const rd_model *model, rd_queue *queue, const rd_geometry *geometry,
                           rd_dtype dtype, rd_op **out, rd_error *err) {
    const rd_custom_model *spec = (const rd_custom_model *)model;
    rd_status st = RD_OK;
    kernel_pair kernels = {
        .fortran = {[RD_FORWARD] = spec->fortran_projections, [RD_ADJOINT] = spec->fortran_volume}};
    memcpy(kernels.local, spec->local, sizeof kernels.local);
    if (spec->planar_only && !geometry->planar)
        return rd_fail(err, RD_EINVALID, "model",
                       "the model %s takes only scans in which each detector row sees one slice; "
                       "choose another model",
                       model->name);
    RD_TRY(build(spec, queue, dtype, &kernels.program, err));
    RD_TRY(name_kernel(spec, RD_FORWARD, &kernels, err));
    RD_TRY(name_kernel(spec, RD_ADJOINT, &kernels, err));
    RD_TRY(make(&kernels, queue, geometry, 0, 1, dtype, out, err));
done:
    if (st == RD_EINVALID && strcmp(err->parameter, "dtype") != 0)
        rd_error_set(err, st, "model", "model %s: %s", model->name, err->detail);
    rd_program_release(kernels.program);
    return st;
}
