/* Uncompressed BMP, as scanners save it: 8 bits with a palette, or 24 or 32 bits of colour. */
#include "operators/io/formats/format.h"

#include <string.h>

struct __attribute__((packed)) header {
    char mark[2];
    uint32_t file_size, reserved, offset, info_size;
    int32_t width, height; /* negative when the top row comes first */
    uint16_t planes, bits;
    uint32_t compression, unused[3], colours, important_colours;
};

static bool probe(const char *head, size_t size) {
    return size >= sizeof(struct header) && memcmp(head, "BM", 2) == 0 &&
           memcmp(head + offsetof(struct header, planes), "\1\0", 2) == 0;
}

static rd_status read_rows(const rd_reading *reading, const struct header *h, const rd_space *space,
                           size_t row_bytes, uint8_t *greys, rd_error *err) {
    uint8_t palette[256][4] = {{0}}, *row = NULL;
    bool coloured = false;
    rd_status st = RD_OK;
    if (h->bits == 8)
        RD_CHECK(rd_bytes_read(
            &reading->bytes, offsetof(struct header, info_size) + (uint64_t)h->info_size,
            sizeof *palette * (h->colours ? RD_MIN(h->colours, 256U) : 256), palette, err));
    RD_CHECK(RD_ALLOC(row, row_bytes, err));
    for (size_t y = 0; y < space->dim[0]; y++) {
        RD_TRY(rd_bytes_read(&reading->bytes,
                             h->offset + (h->height < 0 ? y : space->dim[0] - 1 - y) * row_bytes,
                             row_bytes, row, err));
        for (size_t x = 0; x < space->dim[1]; x++) {
            const uint8_t *bgr = h->bits == 8 ? palette[row[x]] : row + x * h->bits / 8;
            coloured |= bgr[0] != bgr[1] || bgr[1] != bgr[2];
            *greys++ = (uint8_t)(rd_luminance(bgr[2], bgr[1], bgr[0]) + 0.5);
        }
    }
    if (coloured)
        rd_warn_of_colour(reading);
done:
    free(row);
    return st;
}

static rd_status open_bmp(rd_reading *reading, rd_dataset *dataset, rd_error *err) {
    struct header h;
    uint8_t *greys = NULL;
    RD_CHECK(rd_bytes_read(&reading->bytes, 0, sizeof h, &h, err));
    if (h.compression != 0 || h.width <= 0 || (h.bits != 8 && h.bits != 24 && h.bits != 32))
        return rd_fail(err, RD_EINVALID, NULL,
                       "only uncompressed BMP of 8, 24 or 32 bits is read; save it as TIFF");
    const rd_space space = {RD_UINT8, 2, {(size_t)llabs((long long)h.height), (size_t)h.width}};
    const size_t row_bytes = rd_round_up(space.dim[1] * h.bits / 8, 4);
    RD_CHECK(rd_shape_check(&space, reading->options, err));
    RD_CHECK(rd_memory_check((double)rd_space_bytes(&space), reading->options->max_memory, err));
    RD_CHECK(rd_bytes_check(&reading->bytes, h.offset, row_bytes * space.dim[0], err));
    RD_CHECK(RD_ALLOC(greys, rd_space_bytes(&space), err));
    RD_CHECK(rd_frames_in_memory(&space, greys, &dataset->data, err));
    dataset->data->decoded_together = reading->in_series;
    return reading->shape_only ? RD_OK : read_rows(reading, &h, &space, row_bytes, greys, err);
}

const rd_format rd_format_bmp = {.name = "bmp", .probe = probe, .open = open_bmp};
