/* Each line of the input names a file of a series. */
#include "operators/text/lines.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { MOST_FILES = 32 };
    static const char table[] = "1 2\n";
    rd_source sources[MOST_FILES];
    rd_lines lines = {0};
    rd_dataset *dataset = NULL;
    rd_error err;
    const size_t count =
        rd_lines_read(data, size, &lines, &err) ? 0 : RD_MIN(lines.count, (size_t)MOST_FILES);
    for (size_t i = 0; i < count; i++)
        sources[i] =
            (rd_source){.name = lines.line[i].text, .bytes = table, .size = sizeof table - 1};
    rd_dataset_open(sources, count, &fuzz_limits, NULL, &dataset, &err);
    rd_dataset_close(dataset);
    rd_lines_free(&lines);
    return 0;
}
