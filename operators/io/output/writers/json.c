/* The record, with the array as nested lists in "data". */
#include "operators/io/output/writer.h"
#include "operators/io/output/writers/printing.h"

/* How many lists start with this row, and so end just before it. */
static int lists_starting(const rd_space *space, size_t row) {
    int count = 1;
    for (int axis = space->rank - 2; axis >= 0 && row % space->dim[axis] == 0; axis--, count++)
        row /= space->dim[axis];
    return count;
}

static void print_row(rd_text *text, const rd_space *space, size_t row, const void *samples) {
    rd_text_append(text, ",", row > 0);
    rd_text_append(text, "[[[[[[[[", (size_t)lists_starting(space, row));
    rd_samples_print(text, samples, space->dtype, rd_space_as_frames(space).dim[2], "null");
    rd_text_append(text, "]]]]]]]]", (size_t)lists_starting(space, row + 1));
}

static rd_status encode(rd_writing *writing, rd_frames *samples, rd_error *err) {
    rd_status st = RD_OK;
    rd_text text = {0};
    rd_json_print(&text, writing->document);
    RD_TRY(rd_text_check(&text, err));
    text.size--; /* the closing brace */
    if (!rd_json_get(writing->document, "geometry"))
        rd_text_puts(&text, ",\"geometry\":{}");
    if (!rd_json_get(writing->document, "info"))
        rd_text_puts(&text, ",\"info\":{}");
    rd_text_puts(&text, ",\"data\":");
    RD_TRY(rd_sink_drain(writing->sink, &text, err));
    RD_TRY(rd_print_rows(samples, print_row, writing->sink, err));
    rd_text_puts(&text, "}\n");
    RD_TRY(rd_sink_drain(writing->sink, &text, err));
done:
    rd_text_free(&text);
    return st;
}

const rd_writer rd_writer_json = {.info = {"json", "application/json", "json"}, .encode = encode};
