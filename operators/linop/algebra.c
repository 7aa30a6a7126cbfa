/* Operators that are made of other operators. */
#include "operators/linop/algebra.h"

#include <string.h>

typedef struct composite composite;
typedef rd_status composite_fn(const composite *self, rd_direction direction, double alpha,
                               const rd_array *in, double beta, rd_array *out, rd_error *err);

struct composite {
    rd_op base;
    composite_fn *apply;
    double factor;
    size_t count;
    rd_op *parts[];
};

static rd_status forward(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    const composite *self = (const composite *)op;
    return self->apply(self, RD_FORWARD, alpha * self->factor, in, beta, out, err);
}

static rd_status adjoint(rd_op *op, double alpha, const rd_array *in, double beta, rd_array *out,
                         rd_error *err) {
    const composite *self = (const composite *)op;
    return self->apply(self, RD_ADJOINT, alpha * self->factor, in, beta, out, err);
}

static void destroy(rd_op *op) {
    composite *self = (composite *)op;
    for (size_t i = 0; i < self->count; i++)
        rd_op_release(self->parts[i]);
    free(self);
}

static rd_status compose(const char *name, composite_fn *apply, rd_op *const *parts, size_t count,
                         const rd_space *domain, const rd_space *range, rd_op **out,
                         rd_error *err) {
    static const rd_op_vtable vtable = {.forward = forward, .adjoint = adjoint, .destroy = destroy};
    composite *self = malloc(sizeof *self + count * sizeof(rd_op *));
    if (!self)
        return rd_fail_memory(err);
    *self = (composite){{&vtable, name, parts[0]->queue, *domain, *range, 1}, apply, 1, count};
    for (size_t i = 0; i < count; i++)
        self->parts[i] = rd_op_retain(parts[i]);
    *out = &self->base;
    return RD_OK;
}

static const rd_space *input_of(const rd_op *op, rd_direction direction) {
    return direction == RD_FORWARD ? &op->domain : &op->range;
}

static const rd_space *output_of(const rd_op *op, rd_direction direction) {
    return direction == RD_FORWARD ? &op->range : &op->domain;
}

static rd_status apply_adjoint(const composite *self, rd_direction direction, double alpha,
                               const rd_array *in, double beta, rd_array *out, rd_error *err) {
    return rd_op_apply(self->parts[0], direction == RD_FORWARD ? RD_ADJOINT : RD_FORWARD, alpha, in,
                       beta, out, err);
}

rd_status rd_op_adjoint(rd_op *op, rd_op **out, rd_error *err) {
    return compose("an adjoint", apply_adjoint, &op, 1, &op->range, &op->domain, out, err);
}

static rd_status apply_reshaped(const composite *self, rd_direction direction, double alpha,
                                const rd_array *in, double beta, rd_array *out, rd_error *err) {
    rd_op *op = self->parts[0];
    const rd_array from = {in->queue, in->buffer, *input_of(op, direction)};
    rd_array to = {out->queue, out->buffer, *output_of(op, direction)};
    return rd_op_apply(op, direction, alpha, &from, beta, &to, err);
}

static rd_status check_reshape(const rd_op *op, const char *verb, const rd_space *own,
                               const rd_space *other, rd_error *err) {
    if (own->dtype == other->dtype && rd_space_count(own) == rd_space_count(other))
        return RD_OK;
    return rd_fail(err, RD_EINVALID, NULL, "%s %s %s, not %s", op->name, verb,
                   rd_space_text(own).text, rd_space_text(other).text);
}

rd_status rd_op_reshape(rd_op *op, const rd_space *domain, const rd_space *range, rd_op **out,
                        rd_error *err) {
    RD_CHECK(check_reshape(op, "takes", &op->domain, domain, err));
    RD_CHECK(check_reshape(op, "gives", &op->range, range, err));
    return compose(op->name, apply_reshaped, &op, 1, domain, range, out, err);
}

static rd_status apply_sum(const composite *self, rd_direction direction, double alpha,
                           const rd_array *in, double beta, rd_array *out, rd_error *err) {
    for (size_t i = 0; i < self->count; i++)
        RD_CHECK(rd_op_apply(self->parts[i], direction, alpha, in, i ? 1 : beta, out, err));
    return RD_OK;
}

rd_status rd_op_scale(double factor, rd_op *op, rd_op **out, rd_error *err) {
    RD_CHECK(compose("a multiple", apply_sum, &op, 1, &op->domain, &op->range, out, err));
    ((composite *)*out)->factor = factor;
    return RD_OK;
}

/* All parts take the same space; with RD_ADJOINT, they give the same. */
static rd_status check_alike(rd_op *const *parts, size_t count, rd_direction direction,
                             rd_error *err) {
    const char *verb = direction == RD_FORWARD ? "takes" : "gives";
    const rd_space *first = input_of(parts[0], direction);
    for (size_t i = 1; i < count; i++) {
        const rd_space *other = input_of(parts[i], direction);
        if (!rd_space_equal(first, other))
            return rd_fail(err, RD_EINVALID, NULL, "item 0 (%s) %s %s, but item %zu (%s) %s %s",
                           parts[0]->name, verb, rd_space_text(first).text, i, parts[i]->name, verb,
                           rd_space_text(other).text);
    }
    return RD_OK;
}

rd_status rd_op_sum(rd_op *const *terms, size_t count, rd_op **out, rd_error *err) {
    RD_CHECK(check_alike(terms, count, RD_FORWARD, err));
    RD_CHECK(check_alike(terms, count, RD_ADJOINT, err));
    return compose("a sum", apply_sum, terms, count, &terms[0]->domain, &terms[0]->range, out, err);
}

static rd_status apply_product(const composite *self, rd_direction direction, double alpha,
                               const rd_array *in, double beta, rd_array *out, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *last = NULL, *next = NULL;
    for (size_t turn = 0; turn < self->count; turn++) {
        rd_op *op = self->parts[direction == RD_FORWARD ? self->count - 1 - turn : turn];
        const bool ends = turn + 1 == self->count;
        if (!ends)
            RD_TRY(rd_array_new(op->queue, output_of(op, direction), "scratch", &next, err));
        RD_TRY(rd_op_apply(op, direction, ends ? alpha : 1, last ? last : in, ends ? beta : 0,
                           ends ? out : next, err));
        rd_array_free(last);
        last = next;
        next = NULL;
    }
done:
    rd_array_free(next);
    rd_array_free(last);
    return st;
}

rd_status rd_op_product(rd_op *const *factors, size_t count, rd_op **out, rd_error *err) {
    for (size_t i = 1; i < count; i++) {
        const rd_op *left = factors[i - 1], *right = factors[i];
        if (!rd_space_equal(&left->domain, &right->range))
            return rd_fail(err, RD_EINVALID, NULL,
                           "item %zu (%s) takes %s, but item %zu (%s) gives %s", i - 1, left->name,
                           rd_space_text(&left->domain).text, i, right->name,
                           rd_space_text(&right->range).text);
    }
    return compose("a product", apply_product, factors, count, &factors[count - 1]->domain,
                   &factors[0]->range, out, err);
}

/* Applies one part of a stack, whose share of the stacked array starts at byte `offset`. */
static rd_status apply_share(rd_op *op, size_t offset, rd_direction direction, double alpha,
                             const rd_array *in, double beta, rd_array *out, rd_error *err) {
    rd_status st = RD_OK;
    const size_t bytes = rd_space_bytes(&op->range);
    rd_array *share = NULL;
    RD_CHECK(rd_array_new(op->queue, &op->range, "scratch", &share, err));
    if (direction == RD_ADJOINT) {
        RD_TRY(rd_buffer_copy(op->queue, share->buffer, 0, in->buffer, offset, bytes, err));
        RD_TRY(rd_op_apply(op, RD_ADJOINT, alpha, share, offset ? 1 : beta, out, err));
    } else {
        if (beta != 0)
            RD_TRY(rd_buffer_copy(op->queue, share->buffer, 0, out->buffer, offset, bytes, err));
        RD_TRY(rd_op_apply(op, RD_FORWARD, alpha, in, beta, share, err));
        RD_TRY(rd_buffer_copy(op->queue, out->buffer, offset, share->buffer, 0, bytes, err));
    }
done:
    rd_array_free(share);
    return st;
}

static rd_status apply_stack(const composite *self, rd_direction direction, double alpha,
                             const rd_array *in, double beta, rd_array *out, rd_error *err) {
    size_t offset = 0;
    for (size_t i = 0; i < self->count; i++) {
        RD_CHECK(apply_share(self->parts[i], offset, direction, alpha, in, beta, out, err));
        offset += rd_space_bytes(&self->parts[i]->range);
    }
    return RD_OK;
}

rd_status rd_op_stack(rd_op *const *parts, size_t count, rd_op **out, rd_error *err) {
    RD_CHECK(check_alike(parts, count, RD_FORWARD, err));
    const rd_space *first = &parts[0]->range;
    rd_space range = {first->dtype, 1, {0}};
    bool one_shape = first->rank < RD_MAX_RANK;
    for (size_t i = 0; i < count; i++) {
        one_shape = one_shape && rd_space_equal(first, &parts[i]->range);
        range.dim[0] += rd_space_count(&parts[i]->range);
        RD_CHECK(rd_space_check(&range, err));
    }
    if (one_shape) {
        range = (rd_space){first->dtype, first->rank + 1, {count}};
        memcpy(range.dim + 1, first->dim, (size_t)first->rank * sizeof *range.dim);
    }
    return compose("a stack", apply_stack, parts, count, &parts[0]->domain, &range, out, err);
}
