#include "operators/io/output/writers/printing.h"

/* Printing a byte takes about as long as copying this many. */
enum { PARTS = 32, PRINTING_COST = 32 };

typedef struct {
    const rd_space *space;
    rd_print_row_fn *print;
    rd_sink *sink;
    const char *samples;
    size_t first_row, rows, row_bytes;
    rd_text parts[PARTS];
} printing;

static rd_status print_part(void *context, size_t part, rd_error *err) {
    printing *p = context;
    rd_text text = p->parts[part]; /* a copy, as the parts share cache lines */
    for (size_t i = p->rows * part / PARTS; i < p->rows * (part + 1) / PARTS; i++)
        p->print(&text, p->space, p->first_row + i, p->samples + i * p->row_bytes);
    p->parts[part] = text;
    return rd_text_check(&text, err);
}

static rd_status print_block(void *context, const rd_box *box, const void *samples, rd_error *err) {
    printing *p = context;
    p->samples = samples;
    p->rows = box->count[0] * box->count[1];
    p->row_bytes = box->count[2] * rd_dtype_size(p->space->dtype);
    RD_CHECK(rd_spread(PARTS, p->rows * p->row_bytes * PRINTING_COST, print_part, p, err));
    p->first_row += p->rows;
    for (size_t i = 0; i < PARTS; i++)
        RD_CHECK(rd_sink_drain(p->sink, &p->parts[i], err));
    return RD_OK;
}

rd_status rd_print_rows(rd_frames *frames, rd_print_row_fn *print, rd_sink *sink, rd_error *err) {
    printing p = {.space = &frames->space, .print = print, .sink = sink};
    const rd_status st = rd_frames_scan(frames, print_block, &p, err);
    for (size_t i = 0; i < PARTS; i++)
        rd_text_free(&p.parts[i]);
    return st;
}
