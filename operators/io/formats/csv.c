/* A matrix as text. */
#include "operators/io/formats/document.h"
#include "operators/text/table.h"

#include <ctype.h>
#include <string.h>

static bool probe(const char *head, size_t size) {
    rd_lines lines = {0};
    rd_error ignored;
    bool numeric = false;
    bool plain = rd_lines_read(head, size, &lines, &ignored) == RD_OK;
    for (size_t i = 0; plain && i < lines.count; i++) {
        for (const char *c = lines.line[i].text; *c; c++)
            plain &= *c == '\t' || !iscntrl((unsigned char)*c);
        numeric = numeric || rd_line_is_numeric(lines.line[i].text);
    }
    /* The headings of a wide table can fill all that was seen. */
    numeric |= size == RD_HEAD_BYTES && lines.count > 0 && lines.count < 4 &&
               strpbrk(lines.line[lines.count - 1].text, ",;\t");
    rd_lines_free(&lines);
    return plain && numeric;
}

static rd_status open_csv(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    const size_t max_memory = reading->options->max_memory;
    rd_status st = RD_OK;
    rd_text text = {0};
    rd_lines lines = {0};
    rd_table table = {0};
    RD_TRY(rd_bytes_load(&reading->bytes, 0, reading->bytes.size, max_memory, &text, err));
    RD_TRY(rd_lines_read(text.data, text.size, &lines, err));
    rd_text_free(&text);
    if (lines.count > 0 && strncmp(lines.line[0].text, "# ", 2) == 0)
        RD_TRY(rd_document_parse(lines.line[0].text + 2, strlen(lines.line[0].text + 2),
                                 dataset->metadata, err));
    RD_TRY(rd_table_read(&lines, max_memory, reading->report, &table, err));
    const rd_space space = {RD_FLOAT64, 2, {table.rows, table.columns}};
    RD_TRY(rd_frames_in_memory(&space, table.values, &dataset->data, err));
    rd_dtype dtype = RD_FLOAT64;
    const char *name = cJSON_GetStringValue(rd_json_get(dataset->metadata, "dtype"));
    if (name && rd_dtype_parse(name, &dtype) && rd_dtype_kind(dtype) == 'u')
        RD_TRY(rd_frames_convert(&dataset->data, dtype, RD_UNSCALED, err));
    dataset->data->decoded_together = reading->in_series; /* a series opens it for each read */
done:
    rd_lines_free(&lines);
    rd_text_free(&text);
    return st;
}

const rd_format rd_format_csv = {.name = "csv", .probe = probe, .open = open_csv};
