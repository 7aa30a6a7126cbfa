#include "operators/api/host_array.h"

typedef struct {
    rd_output output;
    char *samples;
} host_output;

static rd_status read_samples(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    (void)err;
    const rd_box whole = rd_box_whole(&frames->space);
    rd_box_copy(host, box, ((rd_host_input *)frames)->samples, &whole,
                rd_dtype_size(frames->space.dtype));
    return RD_OK;
}

rd_status rd_host_input_new(const rd_space *space, const void *samples, rd_host_input **out,
                            rd_error *err) {
    RD_CHECK(RD_ALLOC(*out, 1, err));
    **out = (rd_host_input){{*space, true, .read = read_samples}, samples};
    return RD_OK;
}

typedef struct {
    host_output *to;
    const rd_box *box;
} placing;

static rd_status place(void *context, void *block, rd_error *err) {
    (void)err;
    const placing *p = context;
    const rd_box whole = rd_box_whole(&p->to->output.space);
    rd_box_copy(p->to->samples, &whole, block, p->box, rd_dtype_size(p->to->output.space.dtype));
    return RD_OK;
}

static rd_status put(rd_output *output, const rd_box *box, const rd_array *block, rd_error *err) {
    return rd_buffer_consume(block->queue, block->buffer, rd_space_bytes(&block->space), place,
                             &(placing){(host_output *)output, box}, err);
}

static rd_status commit(rd_output *output, cJSON *metadata, rd_error *err) {
    (void)output, (void)metadata, (void)err;
    return RD_OK;
}

static void close_output(rd_output *output) {
    free(output);
}

rd_status rd_host_output_new(const rd_space *space, void *samples, rd_output **out, rd_error *err) {
    host_output *own = NULL;
    RD_CHECK(RD_ALLOC(own, 1, err));
    *own = (host_output){{*space, put, commit, close_output}, samples};
    *out = &own->output;
    return RD_OK;
}
