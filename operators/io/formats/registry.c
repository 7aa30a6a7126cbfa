#include "operators/io/formats/format.h"
#include "operators/io/formats/raw.h"

static const rd_format *const formats[] = {
#define RD_FORMAT(name) &rd_format_##name,
#include "operators/io/formats/formats.def"
#undef RD_FORMAT
};

rd_status rd_format_detect(const rd_bytes *bytes, const rd_format **format, rd_error *err) {
    char head[RD_HEAD_BYTES + 1] = "";
    const size_t size = RD_MIN(bytes->size, (uint64_t)RD_HEAD_BYTES);
    RD_CHECK(rd_bytes_read(bytes, 0, size, head, err));
    *format = NULL;
    for (size_t i = 0; i < RD_COUNT(formats) && !*format; i++)
        if (formats[i]->probe(head, size))
            *format = formats[i];
    return RD_OK;
}

rd_status rd_format_detect_for(const rd_read_options *options, const rd_bytes *bytes,
                               const rd_format **format, rd_error *err) {
    RD_CHECK(rd_format_detect(bytes, format, err));
    if (options->raw.space.rank > 0 && (!*format || rd_raw_frames_in(&options->raw, bytes->size)))
        *format = &rd_format_raw;
    return RD_OK;
}
