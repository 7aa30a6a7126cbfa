#include "operators/io/blocks/frames.h"

#include "operators/io/blocks/transfer.h"

#include <string.h>

struct raw {
    rd_frames frames;
    rd_bytes bytes;
    bool big_endian;
    size_t extent; /* samples that follow each other from an offset */
    uint64_t *offsets;
};

struct raw_read {
    const struct raw *raw;
    char *host;
};

static rd_status read_run(void *context, size_t index, size_t dense, size_t count, rd_error *err) {
    const struct raw_read *job = context;
    const struct raw *raw = job->raw;
    const size_t size = rd_dtype_size(raw->frames.space.dtype);
    for (size_t done = 0; done < count;) {
        const size_t within = (index + done) % raw->extent;
        const size_t part = RD_MIN(count - done, raw->extent - within);
        const uint64_t offset = raw->offsets[(index + done) / raw->extent] + within * size;
        RD_CHECK(rd_bytes_read(&raw->bytes, offset, part * size, job->host + (dense + done) * size,
                               err));
        done += part;
    }
    if (raw->big_endian)
        rd_samples_swap(job->host + dense * size, size, count);
    return RD_OK;
}

static rd_status read_raw(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    struct raw_read job = {(struct raw *)frames, host};
    return rd_box_runs(&frames->space, box, read_run, &job, err);
}

static void close_raw(rd_frames *frames) {
    struct raw *raw = (struct raw *)frames;
    rd_bytes_close(&raw->bytes);
    free(raw->offsets);
    free(raw);
}

rd_status rd_frames_raw(rd_bytes *bytes, const rd_raw_layout *layout, rd_frames **out,
                        rd_error *err) {
    RD_CHECK(rd_space_check(&layout->space, err));
    const uint64_t *offsets = layout->frame_offsets ? layout->frame_offsets : &layout->offset;
    const size_t count = layout->frame_offsets ? rd_space_as_frames(&layout->space).dim[0] : 1;
    for (size_t i = 0; i < count; i++)
        if (rd_bytes_check(bytes, offsets[i], rd_space_bytes(&layout->space) / count, err))
            return rd_error_within(err, "its header claims %s", rd_space_text(&layout->space).text);
    struct raw *raw = NULL;
    RD_CHECK(RD_ALLOC(raw, 1, err));
    if (RD_ALLOC(raw->offsets, count, err)) {
        free(raw);
        return rd_error_status(err);
    }
    memcpy(raw->offsets, offsets, count * sizeof *offsets);
    raw->frames =
        (rd_frames){.space = layout->space, .is_plain = true, .read = read_raw, .close = close_raw};
    raw->big_endian = layout->big_endian;
    raw->extent = rd_space_count(&layout->space) / count;
    raw->bytes = *bytes;
    bytes->owned = false;
    *out = &raw->frames;
    return RD_OK;
}

rd_status rd_frames_in_memory(const rd_space *space, void *samples, rd_frames **out,
                              rd_error *err) {
    rd_bytes bytes = {.memory = samples, .size = rd_space_bytes(space), .owned = true};
    const rd_status st = rd_frames_raw(&bytes, &(rd_raw_layout){.space = *space}, out, err);
    rd_bytes_close(&bytes);
    return st;
}

rd_status rd_frames_fetch(rd_frames *frames, const rd_box *box, void **samples, rd_error *err) {
    void *memory = malloc(rd_box_count(box) * rd_dtype_size(frames->space.dtype));
    const rd_status st = memory ? frames->read(frames, box, memory, err) : rd_fail_memory(err);
    if (st == RD_OK)
        *samples = memory;
    else
        free(memory);
    return st;
}

rd_status rd_frames_values(rd_frames *frames, size_t max_memory, double **values, rd_error *err) {
    const rd_box whole = rd_box_whole(&frames->space);
    const size_t count = rd_box_count(&whole);
    void *stored = NULL;
    RD_CHECK(rd_memory_check((double)count * sizeof(double), max_memory, err));
    RD_CHECK(rd_frames_fetch(frames, &whole, &stored, err));
    const rd_status st = RD_ALLOC(*values, count, err);
    if (st == RD_OK)
        rd_samples_convert(*values, RD_FLOAT64, stored, frames->space.dtype, count, RD_UNSCALED);
    free(stored);
    return st;
}

rd_status rd_frames_scan(rd_frames *frames, rd_block_fn *visit, void *context, rd_error *err) {
    rd_status st = RD_OK;
    void *samples = NULL; /* the first block is the largest */
    for (rd_box box = {0}; rd_box_next(&frames->space, 8 << 20, &box);) {
        RD_TRY(samples ? frames->read(frames, &box, samples, err)
                       : rd_frames_fetch(frames, &box, &samples, err));
        RD_TRY(visit(context, &box, samples, err));
    }
done:
    free(samples);
    return st;
}

rd_status rd_frames_load(rd_frames *frames, const rd_box *box, rd_queue *queue, const char *label,
                         rd_array **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *array = NULL;
    const rd_space space =
        rd_space3(frames->space.dtype, box->count[0], box->count[1], box->count[2]);
    RD_CHECK(rd_box_check(&frames->space, box, err));
    if (frames->resident)
        RD_CHECK(frames->resident(frames, queue, &array, err));
    if (array) {
        RD_TRY(rd_box_count(box) == rd_space_count(&frames->space)
                   ? rd_array_over(queue, array->buffer, &space, out, err)
                   : rd_array_cut(array, box, out, err));
    } else {
        RD_TRY(rd_array_new(queue, &space, label, &array, err));
        RD_TRY(rd_block_upload(frames, box, queue, array->buffer, err));
        *out = array;
        array = NULL;
    }
done:
    rd_array_free(array);
    return st;
}
