#include "operators/array/box.h"

#include <stdatomic.h>
#include <string.h>

enum { PIECE_BYTES = 1 << 20, BYTES_PER_THREAD = 2 << 20, MOST_THREADS = 32 };
enum { DECODED_BYTES_PER_THREAD = 256 << 10 };

rd_status rd_box_check(const rd_space *space, const rd_box *box, rd_error *err) {
    const rd_box whole = rd_box_whole(space);
    for (int i = 0; i < 3; i++)
        if (box->count[i] == 0 || box->count[i] > whole.count[i] ||
            box->first[i] > whole.count[i] - box->count[i])
            return rd_fail(err, RD_EINTERNAL, NULL, "a block lies outside the array of %s",
                           rd_space_text(space).text);
    return RD_OK;
}

bool rd_box_intersect(const rd_box *a, const rd_box *b, rd_box *shared) {
    for (int i = 0; i < 3; i++) {
        const size_t first = RD_MAX(a->first[i], b->first[i]);
        const size_t end = RD_MIN(a->first[i] + a->count[i], b->first[i] + b->count[i]);
        if (end <= first)
            return false;
        shared->first[i] = first;
        shared->count[i] = end - first;
    }
    return true;
}

static size_t index_in(const rd_box *box, size_t frame, size_t row, size_t column) {
    return ((frame - box->first[0]) * box->count[1] + row - box->first[1]) * box->count[2] +
           column - box->first[2];
}

void rd_box_copy(void *to, const rd_box *to_box, const void *from, const rd_box *from_box,
                 size_t sample_size) {
    rd_box part;
    if (!rd_box_intersect(to_box, from_box, &part))
        return;
    for (size_t f = part.first[0]; f < part.first[0] + part.count[0]; f++)
        for (size_t r = part.first[1]; r < part.first[1] + part.count[1]; r++)
            memcpy((char *)to + index_in(to_box, f, r, part.first[2]) * sample_size,
                   (const char *)from + index_in(from_box, f, r, part.first[2]) * sample_size,
                   part.count[2] * sample_size);
}

bool rd_box_next(const rd_space *space, size_t bytes, rd_box *box) {
    const rd_space all = rd_space_as_frames(space);
    const size_t rows = RD_MAX(bytes / (all.dim[2] * rd_dtype_size(all.dtype)), (size_t)1);
    size_t frame = box->first[0];
    size_t row = box->first[1] + box->count[1];
    if (row == all.dim[1])
        frame += box->count[0], row = 0;
    if (frame == all.dim[0])
        return false;
    const size_t frames = RD_MIN(RD_MAX(rows / all.dim[1], (size_t)1), all.dim[0] - frame);
    *box = (rd_box){{frame, row, 0}, {frames, RD_MIN(rows, all.dim[1] - row), all.dim[2]}};
    return true;
}

struct runs {
    rd_box whole;
    const rd_box *box;
    size_t length, piece;
    rd_stretch_fn *visit;
    void *context;
};

static rd_status visit_piece(void *context, size_t item, rd_error *err) {
    const struct runs *runs = context;
    const rd_box *box = runs->box;
    const size_t end = RD_MIN((item + 1) * runs->piece, rd_box_count(box));
    for (size_t dense = item * runs->piece; dense < end;) {
        const size_t line = dense / box->count[2];
        const size_t index =
            index_in(&runs->whole, box->first[0] + line / box->count[1],
                     box->first[1] + line % box->count[1], box->first[2] + dense % box->count[2]);
        const size_t count = RD_MIN(runs->length - dense % runs->length, end - dense);
        RD_CHECK(runs->visit(runs->context, index, dense, count, err));
        dense += count;
    }
    return RD_OK;
}

rd_status rd_box_runs(const rd_space *space, const rd_box *box, rd_stretch_fn *visit, void *context,
                      rd_error *err) {
    const size_t size = rd_dtype_size(space->dtype);
    struct runs runs = {rd_box_whole(space), box,   box->count[2],
                        PIECE_BYTES / size,  visit, context};
    for (int i = 2; i > 0 && box->count[i] == runs.whole.count[i]; i--)
        runs.length *= box->count[i - 1];
    const size_t count = rd_box_count(box);
    /* Lanes that copy at once share the threads, as starting more only holds them all up. */
    static atomic_size_t copying;
    const size_t share = count * size / ++copying;
    const rd_status st = rd_spread(rd_ceil_div(count, runs.piece), share, visit_piece, &runs, err);
    copying--;
    return st;
}

static _Thread_local bool spreading;

struct spread {
    rd_item_fn *work;
    void *context;
};

static rd_status work_alone(void *context, size_t item, rd_error *err) {
    const struct spread *spread = context;
    spreading = true;
    const rd_status st = spread->work(spread->context, item, err);
    spreading = false;
    return st;
}

static rd_status spread_over(size_t worth, size_t count, rd_item_fn *work, void *context,
                             rd_error *err) {
    if (spreading || count < 2 || worth < 2)
        return rd_parallel_for(count, 1, work, context, err);
    const size_t cores = rd_host_cores();
    struct spread spread = {work, context};
    return rd_parallel_for(count, RD_MIN(worth, cores), work_alone, &spread, err);
}

rd_status rd_spread(size_t count, size_t bytes, rd_item_fn *work, void *context, rd_error *err) {
    return spread_over(RD_MIN(bytes / BYTES_PER_THREAD, (size_t)MOST_THREADS), count, work, context,
                       err);
}

rd_status rd_spread_decoding(size_t count, size_t bytes, size_t threads, rd_item_fn *work,
                             void *context, rd_error *err) {
    return spread_over(RD_MIN(bytes / DECODED_BYTES_PER_THREAD, threads), count, work, context,
                       err);
}
