/* Angle lists, scanner settings and geometry in JSON. */
#include "operators/io/formats/angle_file.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const rd_source source = {.name = "input", .bytes = data, .size = size};
    const rd_format *format = NULL;
    cJSON *geometry = NULL;
    rd_error err;
    if (rd_format_detect(&(rd_bytes){.memory = data, .size = size}, &format, &err) == RD_OK &&
        format == &rd_format_h5) /* see run.sh */
        return 0;
    if (rd_geometry_file_describe(&source, &fuzz_limits, NULL, &geometry, &err) == RD_OK)
        rd_angles_fit(cJSON_GetObjectItem(geometry, "geometry"), 3, NULL);
    cJSON_Delete(geometry);
    return 0;
}
