#include "operators/custom/operator.h"

#include "operators/array/vector.h"

typedef struct {
    rd_op op;
    rd_kernel_pair kernels;
    rd_geometry *geometry;
    rd_geometry_args given;
} custom;

static rd_space as_stored(rd_space space, const int *order) {
    return order ? rd_space3(space.dtype, space.dim[order[0]], space.dim[order[1]],
                             space.dim[order[2]])
                 : space;
}

static rd_call call_of(const custom *self, rd_direction direction, rd_buffer *in, rd_buffer *out,
                       rd_arg *args) {
    const rd_kernel_pair *k = &self->kernels;
    const rd_space grid = as_stored(direction == RD_FORWARD ? self->op.range : self->op.domain,
                                    k->is_gratopys ? k->orders[direction] : NULL);
    size_t count = 2;
    args[k->is_gratopys] = RD_BUF(in);
    args[!k->is_gratopys] = RD_BUF(out);
    for (size_t i = 0; i < RD_MOST_GEOMETRY_ARGS && self->given.tables[i]; i++)
        args[count++] = RD_BUF(self->given.tables[i]);
    if (self->given.value.size)
        args[count++] =
            (rd_arg){RD_ARG_VALUE, .value = self->given.value.data, .size = self->given.value.size};
    return (rd_call){.program = k->program,
                     .kernel = k->names[direction].text,
                     .global = {grid.dim[2], grid.dim[1], grid.dim[0]},
                     .local = {k->local[0], k->local[1], k->local[2]},
                     .fit_local = k->local[0] != 0,
                     .exact = k->local[0] == 0,
                     .args = args,
                     .arg_count = count};
}

static rd_status apply(const custom *self, rd_direction direction, double alpha, const rd_array *in,
                       double beta, rd_array *out, rd_error *err) {
    const int *const *orders = self->kernels.orders;
    const rd_space space = as_stored(out->space, orders[direction]);
    rd_status st = RD_OK;
    rd_arg args[3 + RD_MOST_GEOMETRY_ARGS];
    rd_array *turned_input = NULL, *result = NULL, *turned_result = NULL;
    if (orders[!direction])
        RD_TRY(rd_array_permute(&(rd_array){self->op.queue, in->buffer, in->space},
                                orders[!direction], &turned_input, err));
    RD_TRY(rd_array_new(self->op.queue, &space, "custom kernel's output", &result, err));
    RD_TRY(rd_buffer_zero(self->op.queue, result->buffer, err));
    const rd_call call =
        call_of(self, direction, (turned_input ? turned_input : in)->buffer, result->buffer, args);
    RD_TRY(rd_launch(self->op.queue, &call, err));
    if (orders[direction])
        RD_TRY(rd_array_permute(result, orders[direction], &turned_result, err));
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

static rd_status subset(rd_op *op, size_t index, size_t count, rd_op **part, rd_error *err) {
    const custom *self = (custom *)op;
    rd_geometry *views = NULL;
    RD_CHECK(rd_geometry_subset(self->geometry, index, count, &views, err));
    const rd_status st =
        rd_custom_operator_new(&self->kernels, op->queue, views, op->domain.dtype, part, err);
    rd_geometry_free(views);
    return st;
}

static void destroy(rd_op *op) {
    custom *self = (custom *)op;
    rd_program_release(self->kernels.program);
    for (size_t i = 0; i < RD_MOST_GEOMETRY_ARGS; i++)
        rd_buffer_release(self->given.tables[i]);
    rd_text_free(&self->given.value);
    rd_geometry_free(self->geometry);
    free(self);
}

rd_status rd_custom_operator_new(const rd_kernel_pair *kernels, rd_queue *queue,
                                 const rd_geometry *geometry, rd_dtype dtype, rd_op **out,
                                 rd_error *err) {
    static const rd_op_vtable vtable = {forward, adjoint, subset, destroy};
    rd_status st = RD_OK;
    custom *self = NULL;
    RD_CHECK(RD_ALLOC(self, 1, err));
    *self = (custom){{&vtable, "custom projection", queue, rd_geometry_volume(geometry, dtype),
                      rd_geometry_projections(geometry, dtype), 1},
                     .kernels = *kernels};
    rd_program_retain(kernels->program);
    RD_TRY(rd_geometry_copy(geometry, &self->geometry, err));
    RD_TRY(kernels->describe(geometry, queue, dtype, &self->given, err));
    for (rd_direction direction = RD_FORWARD; direction <= RD_ADJOINT; direction++) {
        rd_arg args[3 + RD_MOST_GEOMETRY_ARGS];
        const rd_call call = call_of(self, direction, NULL, NULL, args);
        RD_TRY(rd_call_check_arguments(&call, err));
    }
    *out = &self->op;
done:
    if (st != RD_OK)
        destroy(&self->op);
    return st;
}
