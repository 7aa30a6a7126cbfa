#include "operators/linop/op.h"

#include "operators/runtime/tiles.h"

enum { FOLLOWER_FRAMES = 64 }; /* the least room that is of use */

static rd_status check_side(const rd_op *op, rd_direction direction, const char *verb,
                            const rd_space *expected, const rd_array *array, rd_error *err) {
    if (rd_space_equal(expected, &array->space))
        return RD_OK;
    return rd_fail(err, RD_EINVALID, NULL, "%s%s %s %s, but the array is %s",
                   direction == RD_ADJOINT ? "the adjoint of " : "", op->name, verb,
                   rd_space_text(expected).text, rd_space_text(&array->space).text);
}

rd_status rd_op_apply(rd_op *op, rd_direction direction, double alpha, const rd_array *in,
                      double beta, rd_array *out, rd_error *err) {
    const bool forward = direction == RD_FORWARD;
    RD_CHECK(check_side(op, direction, "takes", forward ? &op->domain : &op->range, in, err));
    RD_CHECK(check_side(op, direction, "gives", forward ? &op->range : &op->domain, out, err));
    if (in->buffer == out->buffer)
        return rd_fail(err, RD_EINVALID, NULL, "%s cannot write over its own input", op->name);
    return (forward ? op->vtable->forward : op->vtable->adjoint)(op, alpha, in, beta, out, err);
}

rd_status rd_op_apply_then(rd_op *op, rd_direction direction, const rd_array *in, rd_array *out,
                           rd_status (*then)(void *context, rd_error *err), void *context,
                           rd_error *err) {
    const size_t frame = rd_space_bytes(&op->domain) / op->domain.dim[0];
    rd_pager *pager = rd_buffer_pager(out->buffer);
    rd_follower follower = {out->buffer, then, .context = context};
    if (pager && pager->tile_room / RD_FOLLOWER_SHARE >= FOLLOWER_FRAMES * frame)
        pager->follower = &follower;
    const rd_status st = rd_op_apply(op, direction, 1, in, 0, out, err);
    if (pager)
        pager->follower = NULL;
    return st || follower.ahead ? st : then(context, err);
}

rd_op *rd_op_retain(rd_op *op) {
    op->refs++;
    return op;
}

void rd_op_release(rd_op *op) {
    if (op && --op->refs == 0)
        op->vtable->destroy(op);
}
