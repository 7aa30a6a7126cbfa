/* One target for each format, chosen by -DFORMAT=rd_format_NAME. */
#include "tests/fuzz/target.h"

#ifndef FORMAT
#define FORMAT rd_format_npy
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const rd_source source = {.name = "input", .bytes = data, .size = size};
    const rd_format *format = NULL;
    rd_dataset *dataset = NULL;
    rd_report *report = NULL;
    double *values = NULL;
    rd_error err;
    if (rd_format_detect(&(rd_bytes){.memory = data, .size = size}, &format, &err) ||
        format != &FORMAT)
        return 0;
    if (rd_report_new(&report, &err) == RD_OK &&
        rd_dataset_open(&source, 1, &fuzz_limits, report, &dataset, &err) == RD_OK)
        rd_frames_values(dataset->data, 8 * fuzz_limits.max_bytes, &values, &err);
    free(values);
    rd_dataset_close(dataset);
    rd_report_free(report);
    return 0;
}
