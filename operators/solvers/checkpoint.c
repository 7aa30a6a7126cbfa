#include "operators/solvers/checkpoint.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FORMAT = 1, ROW_WORDS = 1024 };

typedef struct {
    char kernels[48]; /* names the solver */
    uint32_t version, iterations;
    uint64_t bytes;
    double energy; /* of the data */
} header;

typedef enum { COUNT, SAVE, RESTORE } action;

/* Gives the number of bytes that the header and the parts take. */
static rd_status move_parts(rd_run *run, action what, rd_buffer *whole, uint64_t *bytes,
                            rd_error *err) {
    const rd_owned image = {run->image, .next = run->owned};
    *bytes = sizeof(header);
    for (const rd_owned *item = &image; item != run->drivers; item = item->next) {
        rd_buffer *part = item->array ? item->array->buffer : item->buffer;
        if (!part)
            continue;
        const size_t size =
            item->array ? rd_space_bytes(&item->array->space) : rd_buffer_bytes(part);
        if (what != COUNT)
            RD_CHECK(what == SAVE
                         ? rd_buffer_copy(run->op->queue, whole, *bytes, part, 0, size, err)
                         : rd_buffer_copy(run->op->queue, part, 0, whole, *bytes, size, err));
        *bytes += size;
    }
    return RD_OK;
}

static rd_status describe(rd_run *run, header *h, rd_space *space, rd_error *err) {
    *h = (header){.version = FORMAT, .iterations = (uint32_t)run->iterations};
    snprintf(h->kernels, sizeof h->kernels, "%s", run->kernels);
    RD_CHECK(move_parts(run, COUNT, NULL, &h->bytes, err));
    *space =
        rd_space3(RD_UINT32, 1, rd_ceil_div(h->bytes, sizeof(uint32_t) * ROW_WORDS), ROW_WORDS);
    return rd_array_dot(run->data, run->data, &h->energy, err);
}

rd_status rd_checkpoint_make(rd_run *run, rd_array **out, rd_error *err) {
    header h;
    rd_space space;
    RD_CHECK(describe(run, &h, &space, err));
    RD_CHECK(rd_array_new(run->op->queue, &space, "checkpoint", out, err));
    RD_CHECK(rd_buffer_zero(run->op->queue, (*out)->buffer, err));
    RD_CHECK(rd_buffer_write(run->op->queue, (*out)->buffer, 0, sizeof h, &h, err));
    return move_parts(run, SAVE, (*out)->buffer, &h.bytes, err);
}

rd_status rd_checkpoint_restore(rd_run *run, const rd_array *checkpoint, rd_error *err) {
    header own, saved = {0};
    rd_space space;
    RD_CHECK(describe(run, &own, &space, err));
    if (rd_space_equal(&space, &checkpoint->space))
        RD_CHECK(rd_buffer_read(run->op->queue, checkpoint->buffer, 0, sizeof saved, &saved, err));
    if (saved.version != FORMAT || saved.bytes != own.bytes || saved.iterations > INT32_MAX / 2 ||
        memcmp(saved.kernels, own.kernels, sizeof own.kernels) != 0)
        return rd_fail(err, RD_EINVALID, "resume",
                       "resume is no checkpoint of this method, with these options and sizes, on "
                       "this kind of device; start= takes an image instead");
    if (fabs(saved.energy - own.energy) > 1e-5 * own.energy)
        return rd_fail(err, RD_EINVALID, "resume",
                       "the checkpoint was made from other data, or with another preparation");
    run->iterations = (int)saved.iterations;
    return move_parts(run, RESTORE, checkpoint->buffer, &own.bytes, err);
}
