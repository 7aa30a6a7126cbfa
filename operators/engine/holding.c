#include "operators/engine/holding.h"

#include "operators/io/blocks/transfer.h"

static rd_space space_of(const rd_holding *holding) {
    return rd_space3(holding->dtype, holding->box.count[0], holding->box.count[1],
                     holding->box.count[2]);
}

static rd_box within(const rd_holding *holding, rd_box box) {
    for (int axis = 0; axis < 3; axis++)
        box.first[axis] -= holding->box.first[axis];
    return box;
}

rd_status rd_holding_open(rd_holding *holding, const rd_context *context, rd_error *err) {
    const rd_space space = space_of(holding);
    if (holding->place == RD_ON_DEVICE) {
        rd_queue *queue = NULL;
        RD_CHECK(rd_context_queue(context, 0, &queue, err));
        const rd_status st =
            rd_buffer_new(queue, rd_space_bytes(&space), "prepared", &holding->buffer, err);
        rd_queue_close(queue);
        return st;
    }
    RD_CHECK(holding->place == RD_IN_MEMORY
                 ? rd_sink_share(&holding->sink, rd_space_bytes(&space), err)
                 : rd_sink_scratch(&holding->sink, context->engine->options.scratch_dir,
                                   rd_space_bytes(&space), err));
    rd_bytes bytes = rd_sink_bytes(&holding->sink);
    return rd_frames_raw(&bytes, &(rd_raw_layout){.space = space}, &holding->frames, err);
}

typedef struct {
    rd_holding *holding;
    const char *samples;
} placing;

static rd_status place_run(void *context, size_t index, size_t dense, size_t count, rd_error *err) {
    const placing *p = context;
    const size_t size = rd_dtype_size(p->holding->dtype);
    return rd_sink_write(&p->holding->sink, index * size, p->samples + dense * size, count * size,
                         err);
}

static rd_status place_block(void *context, const rd_box *box, const void *samples, rd_error *err) {
    rd_holding *holding = context;
    return rd_box_runs(&holding->frames->space, box, place_run, &(placing){holding, samples}, err);
}

rd_status rd_holding_put(rd_holding *holding, const rd_box *box, const rd_array *block,
                         rd_error *err) {
    const rd_box place = within(holding, *box);
    return holding->buffer
               ? rd_array_paste(&(rd_array){block->queue, holding->buffer, space_of(holding)},
                                &place, block, err)
               : rd_block_download(block, &place, place_block, holding, err);
}

rd_status rd_holding_load(const rd_holding *holding, const rd_box *box, rd_queue *queue,
                          rd_array **out, rd_error *err) {
    const rd_box place = within(holding, *box);
    const rd_space space = space_of(holding);
    if (!holding->buffer)
        return rd_frames_load(holding->frames, &place, queue, "prepared", out, err);
    return rd_box_count(box) == rd_box_count(&holding->box)
               ? rd_array_over(queue, holding->buffer, &space, out, err)
               : rd_array_cut(&(rd_array){queue, holding->buffer, space}, &place, out, err);
}

void rd_holding_close(rd_holding *holding) {
    rd_buffer_release(holding->buffer);
    rd_frames_close(holding->frames);
    rd_sink_close(&holding->sink);
    holding->buffer = NULL;
    holding->frames = NULL;
}
