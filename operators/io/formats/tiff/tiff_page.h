/* One page of a TIFF: how its samples are stored, and their decoding. */
#pragma once

#include "operators/io/formats/tiff/tiff_file.h"

typedef struct {
    uint32_t height, width;
    uint32_t segment_height, segment_width; /* of a strip or tile */
    uint16_t bits, channels, photometric, compression;
    bool tiled, separate;   /* each channel has segments of its own */
    bool stacked;           /* the channels are really frames */
    rd_dtype stored, dtype; /* before and after colours become one value */
} rd_tiff_page;

/* Describes the current page, or refuses it. */
rd_status rd_tiff_page_read(rd_tiff *file, const rd_read_options *options, rd_tiff_page *page,
                            rd_error *err);
/* Where a plane's samples lie as they would in memory, or 0 if they must be decoded. */
uint64_t rd_tiff_page_offset(TIFF *tiff, const rd_tiff_page *page, uint16_t plane);
/* Decodes the rows and columns of `box` from the current page. Sets *coloured on meeting a pixel
 * that is not grey. */
rd_status rd_tiff_page_decode(rd_tiff *file, const rd_tiff_page *page, uint16_t plane,
                              const rd_box *box, void *host, bool *coloured, rd_error *err);

static inline bool rd_tiff_page_has_colours(const rd_tiff_page *page) {
    return !page->stacked &&
           (page->photometric == PHOTOMETRIC_RGB || page->photometric == PHOTOMETRIC_PALETTE);
}
