#include "operators/solvers/checkpoint.h"
#include "operators/base/file.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT = 1, ROW_WORDS = 1024, FILE_PIECE_BYTES = 16 << 20 };

typedef struct {
    char kernels[48]; /* names the solver */
    uint32_t version, iterations;
    uint64_t bytes;
    double energy; /* of the data */
} header;

/* Where the parts go, or come from: a buffer, or else a file. With neither they are counted. */
typedef struct {
    bool saves, is_image_alone;
    const rd_owned *end; /* of the run's parts that are taken */
    rd_buffer *buffer;
    const int *fd;
    uint64_t offset;
    size_t piece;
} passage;

static rd_status pass_piece(void *context, void *host, rd_error *err) {
    const passage *p = context;
    return p->saves ? rd_file_pwrite(*p->fd, host, p->piece, p->offset, err)
                    : rd_file_pread(*p->fd, host, p->piece, p->offset, err);
}

static rd_status pass_part(rd_queue *queue, passage *p, rd_buffer *part, size_t size,
                           rd_error *err) {
    if (p->buffer)
        RD_CHECK(p->saves ? rd_buffer_copy(queue, p->buffer, p->offset, part, 0, size, err)
                          : rd_buffer_copy(queue, part, 0, p->buffer, p->offset, size, err));
    for (size_t at = 0; at < size; at += p->piece, p->offset += p->piece) {
        p->piece = RD_MIN(size - at, (size_t)FILE_PIECE_BYTES);
        if (p->fd)
            RD_CHECK((p->saves ? rd_buffer_consume_at : rd_buffer_produce_at)(
                queue, part, at, p->piece, pass_piece, p, err));
    }
    return RD_OK;
}

static rd_status pass_parts(rd_run *run, passage *p, rd_error *err) {
    const rd_owned image = {run->image, .next = run->owned};
    for (const rd_owned *item = &image; item && item != p->end; item = item->next)
        if (item->buffer)
            RD_CHECK(
                pass_part(run->op->queue, p, item->buffer, rd_buffer_bytes(item->buffer), err));
        else if (item->array && (item == &image || !p->is_image_alone))
            RD_CHECK(pass_part(run->op->queue, p, item->array->buffer,
                               rd_space_bytes(&item->array->space), err));
    return RD_OK;
}

static rd_status describe(rd_run *run, passage counting, header *h, rd_error *err) {
    RD_CHECK(pass_parts(run, &counting, err));
    *h = (header){
        .version = FORMAT, .iterations = (uint32_t)run->iterations, .bytes = counting.offset};
    snprintf(h->kernels, sizeof h->kernels, "%s", run->kernels);
    return rd_array_dot(run->data, run->data, &h->energy, err);
}

static bool is_same_solver(const header *saved, const header *own) {
    return saved->version == FORMAT && saved->bytes == own->bytes &&
           saved->iterations <= INT32_MAX / 2 &&
           memcmp(saved->kernels, own->kernels, sizeof own->kernels) == 0;
}

static bool is_same_data(const header *saved, const header *own) {
    return fabs(saved->energy - own->energy) <= 1e-5 * own->energy;
}

static rd_space words_for(const header *h) {
    return rd_space3(RD_UINT32, 1, rd_ceil_div(h->bytes, sizeof(uint32_t) * ROW_WORDS), ROW_WORDS);
}

static rd_status put_row(void *context, void *host, rd_error *err) {
    (void)err;
    memset(host, 0, ROW_WORDS * sizeof(uint32_t));
    if (context)
        memcpy(host, context, sizeof(header));
    return RD_OK;
}

static rd_status get_header(void *context, void *host, rd_error *err) {
    (void)err;
    memcpy(context, host, sizeof(header));
    return RD_OK;
}

rd_status rd_checkpoint_make(rd_run *run, rd_array **out, rd_error *err) {
    const size_t row = ROW_WORDS * sizeof(uint32_t);
    rd_queue *queue = run->op->queue;
    passage p = {true, .end = run->drivers, .offset = sizeof(header)};
    header h;
    RD_CHECK(describe(run, p, &h, err));
    const rd_space space = words_for(&h);
    RD_CHECK(rd_array_like(&(rd_array){queue, run->image->buffer, space}, out, err));
    p.buffer = (*out)->buffer;
    RD_CHECK(rd_buffer_produce_at(queue, p.buffer, rd_space_bytes(&space) - row, row, put_row, NULL,
                                  err));
    RD_CHECK(rd_buffer_produce(queue, p.buffer, row, put_row, &h, err));
    return pass_parts(run, &p, err);
}

rd_status rd_checkpoint_restore(rd_run *run, const rd_array *checkpoint, rd_error *err) {
    passage p = {false, .end = run->drivers, .offset = sizeof(header)};
    header own, saved = {0};
    RD_CHECK(describe(run, p, &own, err));
    const rd_space space = words_for(&own);
    if (rd_space_equal(&space, &checkpoint->space))
        RD_CHECK(rd_buffer_consume(run->op->queue, checkpoint->buffer, sizeof saved, get_header,
                                   &saved, err));
    if (!is_same_solver(&saved, &own))
        return rd_fail(err, RD_EINVALID, "resume",
                       "resume is no checkpoint of this method, with these options and sizes, on "
                       "this kind of device; start= takes an image instead");
    if (!is_same_data(&saved, &own))
        return rd_fail(err, RD_EINVALID, "resume",
                       "the checkpoint was made from other data, or with another preparation");
    run->iterations = (int)saved.iterations;
    p.buffer = checkpoint->buffer;
    return pass_parts(run, &p, err);
}

static passage through_file(const rd_state_file *file, bool saves, bool has_ended) {
    return (passage){saves, has_ended, .offset = sizeof(header) + file->record_bytes};
}

void rd_state_file_save(rd_state_file *file, rd_run *run) {
    const rd_resumption *place = file->place;
    passage p = through_file(file, true, *(bool *)file->record);
    rd_error err;
    header h;
    char *temporary = NULL;
    int fd = -1;
    if (describe(run, p, &h, &err))
        return;
    /* The old state stays until the new one is whole. */
    file->is_booked =
        file->is_booked || place->has_room(place->context, (p.is_image_alone ? 1 : 2) * h.bytes);
    if (!file->is_booked || rd_file_temporary(place->path, &temporary, &fd, &err))
        return;
    p.fd = &fd;
    if (rd_file_pwrite(fd, &h, sizeof h, 0, &err) ||
        rd_file_pwrite(fd, file->record, file->record_bytes, sizeof h, &err) ||
        pass_parts(run, &p, &err) || rd_file_commit(temporary, place->path, true, &err))
        unlink(temporary);
    close(fd);
    free(temporary);
}

rd_status rd_state_file_restore(const rd_state_file *file, rd_run *run, rd_error *err) {
    rd_status st = RD_OK;
    header own, saved;
    unsigned char has_ended = 0;
    const int fd = open(file->place->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return RD_OK;
    if (rd_file_pread(fd, &saved, sizeof saved, 0, err) ||
        rd_file_pread(fd, &has_ended, 1, sizeof saved, err))
        goto done;
    passage p = through_file(file, false, has_ended);
    RD_TRY(describe(run, p, &own, err));
    if (!is_same_solver(&saved, &own) || !is_same_data(&saved, &own) ||
        lseek(fd, 0, SEEK_END) != (off_t)own.bytes)
        goto done;
    p.fd = &fd;
    run->iterations = (int)saved.iterations;
    RD_TRY(rd_file_pread(fd, file->record, file->record_bytes, sizeof saved, err));
    RD_TRY(pass_parts(run, &p, err));
    rd_report_max(run->report, "resumed_at", run->iterations);
done:
    close(fd);
    return st;
}
