/* Arrays that show another array reordered, in part, or in another type. */
#include "operators/io/blocks/frames.h"

#include <string.h>

enum { TILE = 32, CONVERSION_BYTES = 4 << 20 };

struct view {
    rd_frames frames;
    rd_frames *inner;
    rd_scaling scaling;
    int order[3], axis;
    bool borrows;
    bool flips_rows, flips_columns;
    void *object;
    void (*release)(void *);
    size_t indices[];
};

static void close_view(rd_frames *frames) {
    struct view *view = (struct view *)frames;
    if (!view->borrows)
        rd_frames_close(view->inner);
    if (view->release)
        view->release(view->object);
    free(view);
}

static struct view *wrap(rd_frames **frames, rd_frames outer, size_t index_count) {
    struct view *view = calloc(1, sizeof *view + index_count * sizeof(size_t));
    if (view) {
        view->frames = outer;
        view->frames.close = close_view;
        view->frames.decoded_together = (*frames)->decoded_together;
        view->frames.decoding_bytes = (*frames)->decoding_bytes;
        view->inner = *frames;
        *frames = &view->frames;
    }
    return view;
}

static rd_status read_inner(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    rd_frames *inner = ((struct view *)frames)->inner;
    return inner->read(inner, box, host, err);
}

rd_status rd_frames_reshape(rd_frames **frames, const rd_space *space, rd_error *err) {
    const rd_frames outer = {.space = *space, .read = read_inner};
    return rd_space_equal(space, &(*frames)->space) || wrap(frames, outer, 0) ? RD_OK
                                                                              : rd_fail_memory(err);
}

rd_status rd_frames_own(rd_frames **frames, void *object, void (*release)(void *), rd_error *err) {
    struct view *view = wrap(frames, (rd_frames){.space = (*frames)->space, .read = read_inner}, 0);
    if (!view)
        return rd_fail_memory(err);
    view->object = object;
    view->release = release;
    return RD_OK;
}

rd_space rd_space_reversed(const rd_space *space) {
    const rd_space frames = rd_space_as_frames(space);
    return rd_space3(space->dtype, frames.dim[2], frames.dim[1], frames.dim[0]);
}

/* The place of a frame when the axes before the last two run in Fortran order. */
static size_t fortran_frame(const rd_space *space, size_t frame) {
    size_t place = 0;
    for (int axis = space->rank - 3; axis >= 0; axis--) {
        place = place * space->dim[axis] + frame % space->dim[axis];
        frame /= space->dim[axis];
    }
    return place;
}

static inline void gather(char *to, const char *from, size_t stride, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + i * stride * size, size);
}

static rd_status read_reversed(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    rd_frames *inner = ((struct view *)frames)->inner;
    const size_t size = rd_dtype_size(frames->space.dtype);
    rd_box stored = {{box->first[2], box->first[1], box->first[0]},
                     {box->count[2], box->count[1], box->count[0]}};
    if (frames->space.rank > 3)
        stored.first[2] = 0, stored.count[2] = inner->space.dim[2];
    void *samples = NULL;
    RD_CHECK(rd_frames_fetch(inner, &stored, &samples, err));
    const size_t stride = stored.count[1] * stored.count[2];
    for (size_t c = 0; c < box->count[2]; c += TILE)
        for (size_t r = 0; r < box->count[1]; r++)
            for (size_t f = 0; f < box->count[0]; f++) {
                const size_t place =
                    fortran_frame(&frames->space, box->first[0] + f) - stored.first[2];
                char *to = (char *)host + ((f * box->count[1] + r) * box->count[2] + c) * size;
                const char *from =
                    (char *)samples + (c * stride + r * stored.count[2] + place) * size;
                const size_t count = RD_MIN(box->count[2] - c, (size_t)TILE);
                if (size == sizeof(float)) /* lets the usual case be inlined */
                    gather(to, from, stride, count, sizeof(float));
                else
                    gather(to, from, stride, count, size);
            }
    free(samples);
    return RD_OK;
}

rd_status rd_frames_reverse(rd_frames **frames, const rd_space *space, rd_error *err) {
    const rd_frames outer = {.space = *space, .read = read_reversed};
    return wrap(frames, outer, 0) ? RD_OK : rd_fail_memory(err);
}

rd_status rd_frames_to_fortran(rd_frames **frames, rd_error *err) {
    const rd_space space = (*frames)->space;
    const rd_space reversed = rd_space_reversed(&space);
    size_t *order = NULL;
    RD_CHECK(RD_ALLOC(order, reversed.dim[2], err));
    for (size_t frame = 0; frame < reversed.dim[2]; frame++)
        order[fortran_frame(&space, frame)] = frame;
    const rd_status st = rd_frames_select(frames, order, reversed.dim[2], err);
    free(order);
    return st == RD_OK ? rd_frames_reverse(frames, &reversed, err) : st;
}

static rd_status read_permuted(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const struct view *view = (struct view *)frames;
    const int *order = view->order;
    const size_t size = rd_dtype_size(frames->space.dtype);
    rd_box stored = {0};
    for (int i = 0; i < 3; i++) {
        stored.first[order[i]] = box->first[i];
        stored.count[order[i]] = box->count[i];
    }
    const size_t stride[3] = {stored.count[1] * stored.count[2], stored.count[2], 1};
    void *samples = NULL;
    RD_CHECK(rd_frames_fetch(view->inner, &stored, &samples, err));
    for (size_t f = 0; f < box->count[0]; f++)
        for (size_t r = 0; r < box->count[1]; r++)
            gather((char *)host + (f * box->count[1] + r) * box->count[2] * size,
                   (char *)samples + (f * stride[order[0]] + r * stride[order[1]]) * size,
                   stride[order[2]], box->count[2], size);
    free(samples);
    return RD_OK;
}

rd_status rd_frames_permute(rd_frames **frames, const int order[3], rd_error *err) {
    if (order[0] == 0 && order[1] == 1)
        return RD_OK;
    const rd_space stored = rd_space_as_frames(&(*frames)->space);
    const rd_space space =
        rd_space3(stored.dtype, stored.dim[order[0]], stored.dim[order[1]], stored.dim[order[2]]);
    struct view *view = wrap(frames, (rd_frames){.space = space, .read = read_permuted}, 0);
    if (!view)
        return rd_fail_memory(err);
    memcpy(view->order, order, sizeof view->order);
    if (order[0] != 0 && view->frames.decoded_together > 0) /* each stored frame has a part */
        view->frames.decoded_together = space.dim[0];
    return RD_OK;
}

/* Reverses the order of `count` items of `size` bytes. */
static void reverse_items(char *items, size_t count, size_t size) {
    for (char *low = items, *high = items + (count - 1) * size; low < high;
         low += size, high -= size)
        for (size_t i = 0; i < size; i++) {
            const char byte = low[i];
            low[i] = high[i];
            high[i] = byte;
        }
}

static rd_status read_flipped(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const struct view *view = (struct view *)frames;
    const rd_box whole = rd_box_whole(&frames->space);
    const size_t size = rd_dtype_size(frames->space.dtype);
    const size_t row_bytes = box->count[2] * size;
    rd_box stored = *box;
    if (view->flips_rows)
        stored.first[1] = whole.count[1] - box->first[1] - box->count[1];
    if (view->flips_columns)
        stored.first[2] = whole.count[2] - box->first[2] - box->count[2];
    RD_CHECK(view->inner->read(view->inner, &stored, host, err));
    for (size_t f = 0; view->flips_rows && f < box->count[0]; f++)
        reverse_items((char *)host + f * box->count[1] * row_bytes, box->count[1], row_bytes);
    for (size_t r = 0; view->flips_columns && r < box->count[0] * box->count[1]; r++)
        reverse_items((char *)host + r * row_bytes, box->count[2], size);
    return RD_OK;
}

rd_status rd_frames_flip(rd_frames **frames, bool rows, bool columns, rd_error *err) {
    if (!rows && !columns)
        return RD_OK;
    const rd_frames outer = {.space = (*frames)->space, .read = read_flipped};
    struct view *view = wrap(frames, outer, 0);
    if (!view)
        return rd_fail_memory(err);
    view->flips_rows = rows;
    view->flips_columns = columns;
    return RD_OK;
}

static rd_status read_selected(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const struct view *view = (struct view *)frames;
    const size_t *indices = view->indices + box->first[0];
    const size_t bytes = box->count[1] * box->count[2] * rd_dtype_size(frames->space.dtype);
    rd_box run = *box;
    for (size_t done = 0; done < box->count[0]; done += run.count[0]) {
        run.first[0] = indices[done];
        run.count[0] = 1;
        while (done + run.count[0] < box->count[0] &&
               indices[done + run.count[0]] == run.first[0] + run.count[0])
            run.count[0]++;
        RD_CHECK(view->inner->read(view->inner, &run, (char *)host + done * bytes, err));
    }
    return RD_OK;
}

rd_status rd_frames_select(rd_frames **frames, const size_t *indices, size_t count, rd_error *err) {
    rd_frames outer = {.space = rd_space_as_frames(&(*frames)->space), .read = read_selected};
    outer.space.dim[0] = count;
    struct view *view = wrap(frames, outer, count);
    if (!view)
        return rd_fail_memory(err);
    memcpy(view->indices, indices, count * sizeof *indices);
    return RD_OK;
}

static rd_status read_picked(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const struct view *view = (struct view *)frames;
    const int axis = view->axis;
    const size_t *indices = view->indices + box->first[axis];
    const size_t bytes = (axis == 1 ? box->count[2] : 1) * rd_dtype_size(frames->space.dtype);
    rd_box covering = *box;
    covering.first[axis] = indices[0];
    covering.count[axis] = indices[box->count[axis] - 1] + 1 - indices[0];
    void *samples = NULL;
    RD_CHECK(rd_frames_fetch(view->inner, &covering, &samples, err));
    for (size_t outer = 0; outer < box->count[0] * (axis == 1 ? 1 : box->count[1]); outer++)
        for (size_t i = 0; i < box->count[axis]; i++)
            memcpy((char *)host + (outer * box->count[axis] + i) * bytes,
                   (char *)samples +
                       (outer * covering.count[axis] + indices[i] - indices[0]) * bytes,
                   bytes);
    free(samples);
    return RD_OK;
}

rd_status rd_frames_pick(rd_frames *from, int axis, const size_t *indices, size_t count,
                         rd_frames **out, rd_error *err) {
    rd_frames outer = {.space = rd_space_as_frames(&from->space),
                       .read = axis ? read_picked : read_selected};
    outer.space.dim[axis] = count;
    struct view *view = wrap(&from, outer, count);
    if (!view)
        return rd_fail_memory(err);
    view->axis = axis;
    view->borrows = true;
    memcpy(view->indices, indices, count * sizeof *indices);
    *out = from;
    return RD_OK;
}

struct conversion {
    const struct view *view;
    const rd_box *box;
    char *host;
    size_t step; /* frames at a time */
};

static rd_status convert_frames(void *context, size_t item, rd_error *err) {
    const struct conversion *job = context;
    const rd_dtype dtype = job->view->frames.space.dtype;
    rd_frames *inner = job->view->inner;
    const size_t first = item * job->step;
    rd_box part = *job->box;
    part.first[0] += first;
    part.count[0] = RD_MIN(job->step, part.count[0] - first);
    void *stored = NULL;
    RD_CHECK(rd_frames_fetch(inner, &part, &stored, err));
    rd_samples_convert(job->host + first * part.count[1] * part.count[2] * rd_dtype_size(dtype),
                       dtype, stored, inner->space.dtype, rd_box_count(&part), job->view->scaling);
    free(stored);
    return RD_OK;
}

static rd_status read_converted(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const size_t bytes = box->count[1] * box->count[2] * rd_dtype_size(frames->space.dtype);
    struct conversion job = {(struct view *)frames, box, host,
                             rd_ceil_div(CONVERSION_BYTES, bytes)};
    if (frames->decoding_bytes > 0) /* the decoder has its own threads, and its own limit on them */
        job.step = box->count[0];
    return rd_spread(rd_ceil_div(box->count[0], job.step), box->count[0] * bytes, convert_frames,
                     &job, err);
}

rd_status rd_frames_convert(rd_frames **frames, rd_dtype dtype, rd_scaling scaling, rd_error *err) {
    rd_frames outer = {.space = (*frames)->space, .read = read_converted};
    if (outer.space.dtype == dtype && scaling.scale == 1 && scaling.offset == 0)
        return RD_OK;
    outer.space.dtype = dtype;
    struct view *view = wrap(frames, outer, 0);
    if (!view)
        return rd_fail_memory(err);
    view->scaling = scaling;
    return RD_OK;
}

rd_status rd_frames_scale(rd_frames **frames, rd_scaling scaling, rd_error *err) {
    if (scaling.scale == 1 && scaling.offset == 0)
        return RD_OK;
    const bool wide = rd_dtype_size((*frames)->space.dtype) == 8;
    return rd_frames_convert(frames, wide ? RD_FLOAT64 : RD_FLOAT32, scaling, err);
}
