/* A matrix as bare numbers, which any reader takes. Only a window, without which they would mean
 * nothing, gets a comment line. */
#include "operators/io/output/writer.h"
#include "operators/io/output/writers/printing.h"

static void print_row(rd_text *text, const rd_space *space, size_t row, const void *samples) {
    (void)row;
    rd_samples_print(text, samples, space->dtype, rd_space_as_frames(space).dim[2], NULL);
    rd_text_puts(text, "\n");
}

static rd_status encode(rd_writing *writing, rd_frames *samples, rd_error *err) {
    rd_text title = {0};
    double window[2];
    if (rd_document_window(writing->document, window))
        rd_text_printf(
            &title, "# " RD_DOCUMENT_MARK "%d,\"dtype\":\"%s\",\"window\":[%.17g,%.17g]}\n",
            RD_DOCUMENT_VERSION, rd_dtype_name(writing->space.dtype), window[0], window[1]);
    const rd_status st = rd_sink_drain(writing->sink, &title, err);
    rd_text_free(&title);
    return st == RD_OK ? rd_print_rows(samples, print_row, writing->sink, err) : st;
}

const rd_writer rd_writer_csv = {
    .info = {"csv", "text/csv", "csv"}, .aliases = "txt", .one_frame = true, .encode = encode};
