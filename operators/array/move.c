/* Permuting, cutting and pasting, each as a copy of one strided block. */
#include "operators/array/box.h"
#include "operators/array/sweep.h"

#include <stdio.h>
#include <string.h>

enum {
    WIDEST_UNIT = 16,
    TILE_SAMPLES = 4096,
    TILE_SIDE = 32,
    TILE_LINES = 4,
    LONG_STRETCH = 32 << 10, /* bytes that are worth a command of their own */
    PAGING_BYTES = 64 << 20
};

/* The kernel's `block`: the fastest axis of the target comes first. */
typedef struct {
    uint64_t count[RD_MAX_RANK], from_stride[RD_MAX_RANK], to_stride[RD_MAX_RANK];
    uint64_t from_offset, to_offset, axes, tile[2];
} block;

/* Adds a slower axis, as part of the last one where it just continues that. */
static void add_axis(block *b, size_t count, size_t from_stride, size_t to_stride) {
    if (b->axes > 0) {
        const size_t last = b->axes - 1;
        if (count == 1 || (from_stride == b->count[last] * b->from_stride[last] &&
                           to_stride == b->count[last] * b->to_stride[last])) {
            b->count[last] *= count;
            return;
        }
    }
    b->count[b->axes] = count;
    b->from_stride[b->axes] = from_stride;
    b->to_stride[b->axes++] = to_stride;
}

static void swap(uint64_t *items, size_t i, size_t j) {
    const uint64_t item = items[i];
    items[i] = items[j];
    items[j] = item;
}

/* A transposition works in square tiles across the fastest axes of both sides. */
static void tile_crosswise(block *b) {
    for (size_t axis = 2; axis < b->axes; axis++)
        if (b->from_stride[axis] == 1) {
            swap(b->count, 1, axis);
            swap(b->from_stride, 1, axis);
            swap(b->to_stride, 1, axis);
        }
    b->tile[0] = b->tile[1] = TILE_SIDE;
}

/* Contiguous lines move in the widest unit that divides everything; gives that unit. */
static size_t tile_lengthwise(block *b, size_t unit) {
    uint64_t all = b->count[0] | b->from_offset | b->to_offset;
    for (size_t axis = 1; axis < b->axes; axis++)
        all |= b->from_stride[axis] | b->to_stride[axis];
    size_t merged = 1;
    while (merged * unit < WIDEST_UNIT && !(all & merged))
        merged *= 2;
    b->count[0] /= merged;
    b->from_offset /= merged;
    b->to_offset /= merged;
    for (size_t axis = 1; axis < b->axes; axis++) {
        b->from_stride[axis] /= merged;
        b->to_stride[axis] /= merged;
    }
    b->tile[0] = RD_MIN(b->count[0], TILE_SAMPLES / TILE_LINES);
    b->tile[1] = TILE_SAMPLES / b->tile[0];
    return merged * unit;
}

static rd_status move(block *b, const rd_array *from, rd_array *to, rd_error *err) {
    size_t unit = rd_dtype_size(to->space.dtype);
    const bool lengthwise = b->from_stride[0] == 1;
    if (lengthwise && b->axes == 1)
        return rd_buffer_copy(to->queue, to->buffer, b->to_offset * unit, from->buffer,
                              b->from_offset * unit, b->count[0] * unit, err);
    if (b->axes == 1)
        b->count[b->axes++] = 1;
    if (lengthwise)
        unit = tile_lengthwise(b, unit);
    else
        tile_crosswise(b);
    size_t tiles = 1;
    for (size_t axis = 0; axis < b->axes; axis++)
        tiles *= rd_ceil_div(b->count[axis], axis < 2 ? b->tile[axis] : 1);
    char kernel[32];
    snprintf(kernel, sizeof kernel, "move_%zu", unit);
    const size_t team = rd_team_size(to->queue);
    return rd_launch(to->queue,
                     &(rd_call){.source = "kernels/vector/move.cl",
                                .kernel = kernel,
                                .global = {tiles * team},
                                .local = {team},
                                RD_ARGS(RD_BITS(*b), rd_array_arg(from), rd_array_arg(to))},
                     err);
}

static rd_status move_to_new(block *b, const rd_array *from, const rd_space *space, rd_array **out,
                             rd_error *err) {
    rd_array *to = NULL;
    RD_CHECK(rd_array_new(from->queue, space, "scratch", &to, err));
    const rd_status st = move(b, from, to, err);
    if (st == RD_OK)
        *out = to;
    else
        rd_array_free(to);
    return st;
}

static size_t stride_of(const rd_space *space, int axis) {
    return rd_sweep_along(space, axis).length;
}

rd_status rd_array_permute(const rd_array *from, const int *order, rd_array **out, rd_error *err) {
    rd_space space = from->space;
    unsigned seen = 0;
    for (int i = 0; i < space.rank; i++) {
        if (order[i] < 0 || order[i] >= space.rank || seen & 1u << order[i])
            return rd_fail(err, RD_EINVALID, NULL, "the order must name each of the %d axes once",
                           space.rank);
        seen |= 1u << order[i];
        space.dim[i] = from->space.dim[order[i]];
    }
    block b = {0};
    for (int i = space.rank - 1; i >= 0; i--)
        if (space.dim[i] > 1)
            add_axis(&b, space.dim[i], stride_of(&from->space, order[i]), stride_of(&space, i));
    if (b.axes == 0)
        add_axis(&b, 1, 1, 1);
    return move_to_new(&b, from, &space, out, err);
}

/* The block that copies a box of `whole` to a dense array, or back. */
static rd_status box_block(const rd_space *whole, const rd_box *box, bool back, block *b,
                           rd_error *err) {
    const rd_space frames = rd_space_as_frames(whole);
    size_t dense = 1;
    *b = (block){0};
    for (int i = 2; i >= 0; i--) {
        if (box->count[i] == 0 || box->count[i] > frames.dim[i] ||
            box->first[i] > frames.dim[i] - box->count[i])
            return rd_fail(err, RD_EINVALID, NULL,
                           "%zu items from %zu on axis %d are not inside an array of %s",
                           box->count[i], box->first[i], i, rd_space_text(&frames).text);
        const size_t stride = stride_of(&frames, i);
        *(back ? &b->to_offset : &b->from_offset) += box->first[i] * stride;
        add_axis(b, box->count[i], back ? dense : stride, back ? stride : dense);
        dense *= box->count[i];
    }
    return RD_OK;
}

static rd_space box_space(rd_dtype dtype, const rd_box *box) {
    return rd_space3(dtype, box->count[0], box->count[1], box->count[2]);
}

typedef struct {
    const rd_array *paged;
    rd_box box;
    bool pastes;
    char *dense;
} exchange;

static rd_status exchange_run(void *context, size_t index, size_t dense, size_t count,
                              rd_error *err) {
    const exchange *e = context;
    const size_t unit = rd_dtype_size(e->paged->space.dtype);
    char *const sides[2] = {e->dense + dense * unit,
                            rd_buffer_pages(e->paged->buffer) + index * unit};
    (void)err;
    memcpy(sides[e->pastes], sides[!e->pastes], count * unit);
    rd_buffer_evict(e->paged->buffer, index * unit, count * unit);
    return RD_OK;
}

static rd_status exchange_part(void *context, void *host, rd_error *err) {
    exchange *e = context;
    e->dense = host;
    return rd_box_runs(&e->paged->space, &e->box, exchange_run, e, err);
}

/* Between a box of an array that lies on the host, and a dense array on a device. */
static rd_status page(const rd_array *paged, const rd_box *box, const rd_array *dense, bool pastes,
                      rd_error *err) {
    const rd_space space = box_space(paged->space.dtype, box);
    const rd_space frames = rd_space_as_frames(&paged->space);
    const size_t row = frames.dim[2] * rd_dtype_size(space.dtype), frame = frames.dim[1] * row;
    if (box->count[2] == frames.dim[2] && box->count[1] * row >= LONG_STRETCH)
        return rd_buffer_page(dense->queue, paged->buffer,
                              (rd_stretches){box->first[0] * frame + box->first[1] * row,
                                             box->count[1] * row, box->count[0], frame},
                              dense->buffer, 0, pastes, err);
    size_t offset = 0;
    for (rd_box part = {0}; rd_box_next(&space, PAGING_BYTES, &part);) {
        const size_t bytes = rd_box_count(&part) * rd_dtype_size(space.dtype);
        exchange e = {paged, rd_box_moved(part, box), pastes, NULL};
        RD_CHECK((pastes ? rd_buffer_consume_at : rd_buffer_produce_at)(
            dense->queue, dense->buffer, offset, bytes, exchange_part, &e, err));
        offset += bytes;
    }
    return RD_OK;
}

rd_status rd_array_cut(const rd_array *from, const rd_box *box, rd_array **out, rd_error *err) {
    block b;
    RD_CHECK(box_block(&from->space, box, false, &b, err));
    const rd_space space = box_space(from->space.dtype, box);
    if (!rd_buffer_pages(from->buffer))
        return move_to_new(&b, from, &space, out, err);
    RD_CHECK(rd_array_new(from->queue, &space, "tile", out, err));
    return page(from, box, *out, false, err);
}

rd_status rd_array_paste(rd_array *to, const rd_box *box, const rd_array *from, rd_error *err) {
    block b;
    RD_CHECK(box_block(&to->space, box, true, &b, err));
    const rd_space space = box_space(to->space.dtype, box);
    if (from->space.dtype != space.dtype || rd_space_count(&from->space) != rd_space_count(&space))
        return rd_fail(err, RD_EINVALID, NULL, "cannot paste an array of %s into a box of %s",
                       rd_space_text(&from->space).text, rd_space_text(&space).text);
    return rd_buffer_pages(to->buffer) ? page(to, box, from, true, err) : move(&b, from, to, err);
}

rd_status rd_array_copy_box(rd_array *to, const rd_box *to_box, const rd_array *from,
                            const rd_box *from_box, rd_error *err) {
    const rd_pager *pager = rd_buffer_pager(to->buffer);
    const rd_space space = box_space(to->space.dtype, to_box);
    rd_status st = RD_OK;
    for (rd_box part = {0};
         st == RD_OK && rd_box_next(&space, pager ? pager->tile_room / 4 : PAGING_BYTES, &part);) {
        const rd_box there = rd_box_moved(part, to_box), here = rd_box_moved(part, from_box);
        rd_array *tile = NULL;
        st = rd_array_cut(from, &here, &tile, err);
        st = st ? st : rd_array_paste(to, &there, tile, err);
        rd_array_free(tile);
    }
    return st;
}

static rd_status every_tiled(const rd_array *from, size_t index, size_t count,
                             const rd_space *space, rd_array **out, rd_error *err) {
    const size_t bytes = rd_space_bytes(space) / space->dim[0];
    RD_CHECK(rd_array_like(&(rd_array){from->queue, from->buffer, *space}, out, err));
    for (size_t i = 0; i < space->dim[0]; i++)
        RD_CHECK(rd_buffer_copy(from->queue, (*out)->buffer, i * bytes, from->buffer,
                                (index + i * count) * bytes, bytes, err));
    return RD_OK;
}

rd_status rd_array_every(const rd_array *from, size_t index, size_t count, rd_array **out,
                         rd_error *err) {
    rd_space space = from->space;
    if (index >= count || index >= space.dim[0])
        return rd_fail(err, RD_EINVALID, NULL, "an array of %s has no subset %zu of %zu",
                       rd_space_text(&space).text, index, count);
    const size_t frame = stride_of(&space, 0);
    space.dim[0] = rd_ceil_div(space.dim[0] - index, count);
    if (rd_buffer_pager(from->buffer))
        return every_tiled(from, index, count, &space, out, err);
    block b = {.from_offset = index * frame};
    add_axis(&b, frame, 1, 1);
    add_axis(&b, space.dim[0], count * frame, frame);
    return move_to_new(&b, from, &space, out, err);
}
