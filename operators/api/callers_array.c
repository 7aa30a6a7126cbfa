#include "operators/api/callers_array.h"

#include "operators/runtime/sharing.h"

static rd_status borrow(rd_queue *queue, const radond_array *array, const rd_space *space,
                        rd_array **out, rd_error *err) {
    rd_buffer *buffer = NULL;
    RD_CHECK(rd_buffer_borrow(rd_queue_device(queue), array->buffer, rd_space_bytes(space), &buffer,
                              err));
    const rd_status st = rd_array_over(queue, buffer, space, out, err);
    rd_buffer_release(buffer);
    return st;
}

/* Turns C order into Fortran's, and back. */
static rd_status reverse_axes(const rd_array *array, rd_array **out, rd_error *err) {
    int order[RD_MAX_RANK];
    for (int i = 0; i < array->space.rank; i++)
        order[i] = array->space.rank - 1 - i;
    return rd_array_permute(array, order, out, err);
}

static rd_status give_buffer(rd_frames *frames, rd_queue *queue, rd_array **out, rd_error *err) {
    const radond_array *array = &((rd_callers_input *)frames)->array;
    const rd_space reversed = rd_space_reversed(&frames->space);
    rd_array *stored = NULL;
    if (!array->buffer)
        return RD_OK;
    if (!array->fortran_order)
        return borrow(queue, array, &frames->space, out, err);
    RD_CHECK(borrow(queue, array, &reversed, &stored, err));
    const rd_status st = reverse_axes(stored, out, err);
    rd_array_free(stored);
    return st;
}

/* Of a buffer, only what examines a scan reads on the host. */
static rd_status read_samples(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const rd_callers_input *own = (rd_callers_input *)frames;
    const rd_box whole = rd_box_whole(&frames->space);
    if (!own->array.buffer) {
        rd_box_copy(host, box, own->array.samples, &whole, rd_dtype_size(frames->space.dtype));
        return RD_OK;
    }
    rd_status st = RD_OK;
    rd_queue *queue = NULL;
    rd_array *all = NULL, *part = NULL;
    RD_TRY(rd_queue_open(own->device, &queue, err));
    RD_TRY(give_buffer(frames, queue, &all, err));
    RD_TRY(rd_array_cut(all, box, &part, err));
    RD_TRY(rd_array_read(part, host, err));
done:
    rd_array_free(part);
    rd_array_free(all);
    rd_queue_close(queue);
    return st;
}

rd_status rd_callers_input_new(rd_device *device, const rd_space *space, const radond_array *array,
                               rd_callers_input **out, rd_error *err) {
    RD_CHECK(RD_ALLOC(*out, 1, err));
    **out = (rd_callers_input){
        {*space, true, .read = read_samples, .resident = give_buffer}, device, *array};
    return RD_OK;
}

typedef struct {
    rd_output output;
    char *samples;
    rd_array *theirs;     /* NULL for host memory */
    rd_array *in_c_order; /* where the blocks wait when theirs is in Fortran order */
} callers_output;

typedef struct {
    callers_output *to;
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
    callers_output *own = (callers_output *)output;
    if (!own->theirs)
        return rd_buffer_consume(block->queue, block->buffer, rd_space_bytes(&block->space), place,
                                 &(placing){own, box}, err);
    rd_buffer *whole = (own->in_c_order ? own->in_c_order : own->theirs)->buffer;
    return rd_array_paste(&(rd_array){block->queue, whole, output->space}, box, block, err);
}

static rd_status commit(rd_output *output, cJSON *metadata, rd_error *err) {
    (void)metadata;
    const callers_output *own = (callers_output *)output;
    rd_array *turned = NULL;
    if (!own->in_c_order)
        return RD_OK;
    RD_CHECK(reverse_axes(own->in_c_order, &turned, err));
    const rd_status st = rd_array_copy(own->theirs, turned, err);
    rd_array_free(turned);
    return st ? st : rd_queue_finish(own->theirs->queue, err);
}

static void close_output(rd_output *output) {
    rd_array_free(((callers_output *)output)->theirs);
    rd_array_free(((callers_output *)output)->in_c_order);
    free(output);
}

rd_status rd_callers_output_new(rd_queue *queue, const rd_space *space, const radond_array *array,
                                rd_output **out, rd_error *err) {
    rd_status st = RD_OK;
    callers_output *own = NULL;
    RD_CHECK(RD_ALLOC(own, 1, err));
    *own = (callers_output){{*space, put, commit, close_output}, .samples = array->samples};
    if (array->buffer)
        RD_TRY(borrow(queue, array, space, &own->theirs, err));
    if (array->buffer && array->fortran_order)
        RD_TRY(rd_array_like(own->theirs, &own->in_c_order, err));
    *out = &own->output;
done:
    if (st != RD_OK)
        close_output(&own->output);
    return st;
}
