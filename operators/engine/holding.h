/* Keeps a whole array between two passes: on the device, else in host memory, else in a scratch
 * file. Blocks go in along one axis and come out along another, from several threads at once. */
#pragma once

#include "operators/engine/engine.h"
#include "operators/io/files/sink.h"

typedef enum { RD_ON_DEVICE, RD_IN_MEMORY, RD_IN_SCRATCH } rd_place;

/* Start it with the first three members. */
typedef struct {
    rd_box box; /* what it holds, in the indices of its blocks */
    rd_dtype dtype;
    rd_place place;
    rd_buffer *buffer;
    rd_sink sink;
    rd_frames *frames;
} rd_holding;

rd_status rd_holding_open(rd_holding *holding, const rd_context *context, rd_error *err);
rd_status rd_holding_put(rd_holding *holding, const rd_box *box, const rd_array *block,
                         rd_error *err);
rd_status rd_holding_load(const rd_holding *holding, const rd_box *box, rd_queue *queue,
                          rd_array **out, rd_error *err);
/* It can be opened again. */
void rd_holding_close(rd_holding *holding);
