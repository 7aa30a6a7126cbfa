/* NumPy's NPY. The record follows the samples, where numpy.load does not look. */
#include "operators/io/output/writer.h"

#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, ALIGNMENT = 64 };

static rd_status begin(rd_writing *writing, rd_error *err) {
    const rd_space *space = &writing->space;
    const size_t size = rd_dtype_size(space->dtype);
    rd_text header = {0};
    rd_text_append(&header, magic, MAGIC_SIZE);
    rd_text_append(&header, "\1\0\0\0", 4);
    rd_text_printf(&header, "{'descr': '%c%c%zu', 'fortran_order': %s, 'shape': (",
                   size == 1 ? '|' : '<', rd_dtype_kind(space->dtype), size,
                   writing->options->fortran_order ? "True" : "False");
    for (int i = 0; i < space->rank; i++)
        rd_text_printf(&header, "%s%zu", i ? ", " : "", space->dim[i]);
    rd_text_puts(&header, space->rank == 1 ? ",), }" : "), }");
    writing->data_offset = rd_round_up(header.size + 1, ALIGNMENT);
    rd_text_printf(&header, "%*s", (int)(writing->data_offset - header.size), "\n");
    const uint16_t length = writing->data_offset - MAGIC_SIZE - 4;
    if (!header.failed)
        memcpy(header.data + MAGIC_SIZE + 2, &length, sizeof length);
    const rd_status st = rd_sink_drain(writing->sink, &header, err);
    rd_text_free(&header);
    return st;
}

static rd_status finish(rd_writing *writing, rd_error *err) {
    rd_text text = {0};
    rd_json_print(&text, writing->document);
    const rd_status st = rd_sink_drain(writing->sink, &text, err);
    rd_text_free(&text);
    return st;
}

const rd_writer rd_writer_npy = {.info = {"npy", "application/x-npy", "npy"},
                                 .aliases = "application/npy application/x-numpy",
                                 .has_fortran_order = true,
                                 .begin = begin,
                                 .finish = finish};
