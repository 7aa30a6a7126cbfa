#include "operators/io/formats/tiff/tiff_page.h"

#include <string.h>

/* A page that claims to unpack further than this, and to a great size, is not believed. */
enum { BEST_RATIO = 40000, SUSPECT_BYTES = 64 << 20 };

static uint16_t short_tag(TIFF *tiff, uint32_t tag, uint16_t fallback) {
    uint16_t value = fallback;
    TIFFGetField(tiff, tag, &value);
    return value;
}

static uint32_t long_tag(TIFF *tiff, uint32_t tag, uint32_t fallback) {
    uint32_t value = fallback;
    TIFFGetField(tiff, tag, &value);
    return value;
}

static rd_status read_type(TIFF *tiff, rd_tiff_page *page, rd_error *err) {
    const uint16_t format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    const char kind = format <= SAMPLEFORMAT_VOID ? "?uifu"[format] : '?';
    const size_t size = kind == 'u' && page->bits < 16 ? rd_ceil_div(page->bits, 8)
                        : page->bits % 8 == 0          ? page->bits / 8
                                                       : 0;
    if (!rd_dtype_find(kind, size, &page->stored))
        return rd_fail(err, RD_EINVALID, NULL,
                       "the TIFF has %s samples of %d bits, an unsupported type; save it as "
                       "16-bit integers or 32-bit floats",
                       kind == '?' ? "complex" : "real", page->bits);
    if (page->photometric > PHOTOMETRIC_PALETTE ||
        (page->photometric == PHOTOMETRIC_RGB && page->channels < 3) ||
        (page->photometric == PHOTOMETRIC_PALETTE && (kind != 'u' || page->bits > 16)))
        return rd_fail(err, RD_EINVALID, NULL,
                       "the TIFF's colour model (%d) is not supported; save it as grey values",
                       page->photometric);
    page->dtype = !rd_tiff_page_has_colours(page) ? page->stored
                  : size == 8                     ? RD_FLOAT64
                                                  : RD_FLOAT32;
    return RD_OK;
}

static rd_status check_segments(rd_tiff *file, const rd_tiff_page *page, rd_error *err) {
    TIFF *tiff = file->tiff;
    const uint32_t count = page->tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    const double claimed = (double)page->height * page->width * page->channels * page->bits / 8;
    const double ratio = page->compression == COMPRESSION_NONE ? 1 : BEST_RATIO;
    if (claimed > ratio * (double)file->bytes->size && (ratio == 1 || claimed > SUSPECT_BYTES))
        return rd_fail(err, RD_ESYNTAX, NULL,
                       "the file is cut short: its header claims %u x %u samples", page->height,
                       page->width);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t size = TIFFGetStrileByteCount(tiff, i);
        if (size == 0)
            return rd_fail(err, RD_ESYNTAX, NULL,
                           "the TIFF is damaged: a strip or tile is missing");
        RD_CHECK(rd_bytes_check(file->bytes, TIFFGetStrileOffset(tiff, i), size, err));
    }
    return RD_OK;
}

/* tifffile saves a stack of 3 or 4 frames as the planes of a colour image. */
static bool is_stack(TIFF *tiff, const rd_tiff_page *page) {
    const char *description = "";
    TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    const bool by_tifffile = strncmp(description, "{\"shape\"", 8) == 0;
    return page->separate &&
           (page->photometric == PHOTOMETRIC_RGB ? by_tifffile && page->bits > 8
                                                 : by_tifffile || page->channels > 2);
}

rd_status rd_tiff_page_read(rd_tiff *file, const rd_read_options *options, rd_tiff_page *page,
                            rd_error *err) {
    TIFF *tiff = file->tiff;
    *page = (rd_tiff_page){.height = long_tag(tiff, TIFFTAG_IMAGELENGTH, 0),
                           .width = long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0),
                           .bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1),
                           .channels = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
                           .photometric = short_tag(tiff, TIFFTAG_PHOTOMETRIC, 1),
                           .compression = short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE),
                           .tiled = TIFFIsTiled(tiff)};
    if (!TIFFIsCODECConfigured(page->compression))
        return rd_fail(err, RD_EINVALID, NULL,
                       "this libtiff lacks the TIFF's compression (%d); use none, LZW or deflate",
                       page->compression);
    if (page->photometric == PHOTOMETRIC_YCBCR && page->compression == COMPRESSION_JPEG) {
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        page->photometric = PHOTOMETRIC_RGB;
    }
    page->separate =
        page->channels > 1 && short_tag(tiff, TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE;
    page->stacked = is_stack(tiff, page);
    const uint32_t strip = long_tag(tiff, TIFFTAG_ROWSPERSTRIP, page->height);
    page->segment_height =
        page->tiled ? long_tag(tiff, TIFFTAG_TILELENGTH, 0) : RD_MIN(strip, page->height);
    page->segment_width = page->tiled ? long_tag(tiff, TIFFTAG_TILEWIDTH, 0) : page->width;
    if (!page->segment_height || !page->segment_width || !page->channels)
        return rd_fail(err, RD_ESYNTAX, NULL, "the TIFF is damaged: it has an empty page");
    if (long_tag(tiff, TIFFTAG_IMAGEDEPTH, 1) != 1)
        return rd_fail(err, RD_EINVALID, NULL, "the TIFF has 3-D tiles; save it as pages");
    if (page->channels > 2 && !page->stacked && page->photometric < PHOTOMETRIC_RGB)
        return rd_fail(err, RD_EINVALID, NULL,
                       "each pixel of the TIFF has %d grey samples; save them as pages",
                       page->channels);
    RD_CHECK(read_type(tiff, page, err));
    RD_CHECK(check_segments(file, page, err));
    RD_CHECK(
        rd_shape_check(&(rd_space){page->dtype, 2, {page->height, page->width}}, options, err));
    if (rd_tiff_page_offset(tiff, page, 0))
        return RD_OK;
    return rd_memory_check((double)page->segment_height * page->segment_width * page->channels *
                               (double)rd_dtype_size(page->stored),
                           options->max_memory, err);
}

uint64_t rd_tiff_page_offset(TIFF *tiff, const rd_tiff_page *page, uint16_t plane) {
    if (page->compression != COMPRESSION_NONE || page->tiled || page->bits % 8 != 0 ||
        (page->channels > 1 && !page->stacked) || rd_tiff_page_has_colours(page) ||
        short_tag(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        return 0;
    const uint32_t count = rd_ceil_div(page->height, page->segment_height);
    const uint64_t size = (uint64_t)page->segment_height * page->width * (page->bits / 8);
    const uint64_t first = TIFFGetStrileOffset(tiff, plane * count);
    for (uint32_t i = 1; i < count; i++)
        if (TIFFGetStrileOffset(tiff, plane * count + i) != first + i * size)
            return 0;
    return first;
}

struct decoder {
    rd_tiff *file;
    const rd_tiff_page *page;
    size_t planes, stride; /* planes that are read; samples from one pixel to the next */
    size_t row_bytes, segment_bytes;
    uint8_t *segments; /* one for each plane */
    double *values;    /* one row of each plane */
    uint16_t *palette[3];
    int palette_shift;
    bool coloured;
};

static rd_status load_palette(struct decoder *d, rd_error *err) {
    if (!TIFFGetField(d->file->tiff, TIFFTAG_COLORMAP, &d->palette[0], &d->palette[1],
                      &d->palette[2]))
        return rd_fail(err, RD_ESYNTAX, NULL, "the TIFF is damaged: its palette is missing");
    d->palette_shift = 8; /* undoes the widening of 8-bit colours, if that is what they are */
    for (size_t i = 0; i < (size_t)3 << d->page->bits; i++) {
        const uint16_t entry = d->palette[i % 3][i / 3];
        if (entry % 256 != 0 && entry % 257 != 0)
            d->palette_shift = 0;
    }
    return RD_OK;
}

static void unpack(const rd_tiff_page *page, const uint8_t *row, size_t count, double *values) {
    if (page->bits % 8 == 0) {
        rd_samples_convert(values, RD_FLOAT64, row, page->stored, count, RD_UNSCALED);
        return;
    }
    uint32_t pending = 0;
    int held = 0;
    for (size_t i = 0; i < count; i++) {
        for (; held < page->bits; held += 8)
            pending = pending << 8 | *row++;
        held -= page->bits;
        values[i] = pending >> held & ((1U << page->bits) - 1);
    }
}

/* Leaves one value for each pixel of a segment's row at the start of d->values. */
static void reduce_row(struct decoder *d, size_t row) {
    const size_t width = d->page->segment_width;
    const size_t channel_step = d->planes > 1 ? width : 1;
    for (size_t p = 0; p < d->planes; p++)
        unpack(d->page, d->segments + p * d->segment_bytes + row * d->row_bytes, width * d->stride,
               d->values + p * width);
    for (size_t x = 0; x < width; x++) {
        const double *pixel = d->values + x * d->stride;
        double rgb[3] = {*pixel, *pixel, *pixel};
        for (size_t c = 0; c < 3 && rd_tiff_page_has_colours(d->page); c++)
            rgb[c] = d->palette[c] ? d->palette[c][(size_t)*pixel] >> d->palette_shift
                                   : pixel[c * channel_step];
        const bool coloured =
            rgb[0] < rgb[1] || rgb[0] > rgb[1] || rgb[1] < rgb[2] || rgb[1] > rgb[2];
        d->values[x] = coloured ? rd_luminance(rgb[0], rgb[1], rgb[2]) : rgb[0];
        d->coloured |= coloured;
    }
}

static rd_status decode_segment(struct decoder *d, const rd_box *segment, uint16_t plane,
                                const rd_box *box, char *host, rd_error *err) {
    const rd_tiff_page *page = d->page;
    TIFF *tiff = d->file->tiff;
    const size_t size = rd_dtype_size(page->dtype);
    for (size_t p = 0; p < d->planes; p++) {
        uint8_t *to = d->segments + p * d->segment_bytes;
        const tmsize_t got =
            page->tiled
                ? TIFFReadTile(tiff, to, segment->first[2], segment->first[1], 0, plane + p)
                : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, segment->first[1], plane + p),
                                       to, (tmsize_t)d->segment_bytes);
        if (got < 0)
            return rd_tiff_fail(d->file, err);
    }
    if (d->stride == 1 && page->bits % 8 == 0 && !rd_tiff_page_has_colours(page)) {
        rd_box_copy(host, box, d->segments, segment, size);
        return RD_OK;
    }
    rd_box part = {0};
    rd_box_intersect(segment, box, &part);
    for (size_t y = part.first[1]; y < part.first[1] + part.count[1]; y++) {
        const size_t index = (y - box->first[1]) * box->count[2] + part.first[2] - box->first[2];
        reduce_row(d, y - segment->first[1]);
        rd_samples_convert(host + index * size, page->dtype,
                           d->values + part.first[2] - segment->first[2], RD_FLOAT64, part.count[2],
                           RD_UNSCALED);
    }
    return RD_OK;
}

rd_status rd_tiff_page_decode(rd_tiff *file, const rd_tiff_page *page, uint16_t plane,
                              const rd_box *box, void *host, bool *coloured, rd_error *err) {
    rd_status st = RD_OK;
    const size_t height = page->segment_height;
    const size_t width = page->segment_width;
    const bool colours = rd_tiff_page_has_colours(page);
    struct decoder d = {
        .file = file,
        .page = page,
        .planes = colours && page->separate && page->photometric == PHOTOMETRIC_RGB ? 3 : 1,
        .stride = page->separate ? 1 : page->channels};
    d.row_bytes = rd_ceil_div(width * d.stride * page->bits, 8);
    d.segment_bytes = d.row_bytes * height;
    if ((page->tiled ? TIFFTileSize64 : TIFFStripSize64)(file->tiff) != d.segment_bytes)
        return rd_tiff_fail(file, err);
    if (colours && page->photometric == PHOTOMETRIC_PALETTE)
        RD_CHECK(load_palette(&d, err));
    RD_TRY(RD_ALLOC(d.segments, d.planes * d.segment_bytes, err));
    RD_TRY(RD_ALLOC(d.values, d.planes * d.stride * width, err));
    for (size_t y = box->first[1] / height * height; y < box->first[1] + box->count[1]; y += height)
        for (size_t x = box->first[2] / width * width; x < box->first[2] + box->count[2];
             x += width) {
            const rd_box segment = {{box->first[0], y, x}, {1, height, width}};
            RD_TRY(decode_segment(&d, &segment, plane, box, host, err));
        }
    *coloured |= d.coloured;
done:
    free(d.segments);
    free(d.values);
    return st;
}
