#include "operators/io/blocks/transfer.h"

/* A piece stays in its lane's cache. One slice alone goes whole, and is copied by several cores. */
enum { PIECE_BYTES = 4 << 20, LARGEST_WHOLE = 16 << 20 };

typedef struct {
    rd_frames *from; /* NULL for a download */
    rd_block_fn *visit;
    void *context;
    rd_box box;
} piece;

static rd_status visit_piece(void *context, void *host, rd_error *err) {
    const piece *p = context;
    return p->from ? rd_blame_input(NULL, p->from->read(p->from, &p->box, host, err), err)
                   : p->visit(p->context, &p->box, host, err);
}

static rd_status transfer(rd_queue *queue, rd_buffer *buffer, rd_dtype dtype, const rd_box *box,
                          piece p, rd_error *err) {
    const rd_space space = rd_space3(dtype, box->count[0], box->count[1], box->count[2]);
    const bool whole = rd_space_bytes(&space) <= LARGEST_WHOLE ||
                       rd_queue_info(queue)->shares_host_memory || (p.from && !p.from->is_plain);
    const size_t most = whole ? rd_space_bytes(&space) : PIECE_BYTES;
    size_t offset = 0;
    for (rd_box part = {0}; rd_box_next(&space, most, &part);) {
        const size_t bytes = rd_box_count(&part) * rd_dtype_size(dtype);
        p.box = rd_box_moved(part, box);
        RD_CHECK((p.from ? rd_buffer_produce_at : rd_buffer_consume_at)(
            queue, buffer, offset, bytes, visit_piece, &p, err));
        offset += bytes;
    }
    return RD_OK;
}

rd_status rd_block_upload(rd_frames *frames, const rd_box *box, rd_queue *queue, rd_buffer *buffer,
                          rd_error *err) {
    return transfer(queue, buffer, frames->space.dtype, box, (piece){.from = frames}, err);
}

rd_status rd_block_download(const rd_array *block, const rd_box *box, rd_block_fn *visit,
                            void *context, rd_error *err) {
    return transfer(block->queue, block->buffer, block->space.dtype, box,
                    (piece){.visit = visit, .context = context}, err);
}
